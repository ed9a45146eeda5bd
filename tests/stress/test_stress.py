"""Hard, bounded loads. After each: a clean kernel log, and nothing of lockstat's left loaded."""

import itertools
import os
import random
import re
import signal
import time
from pathlib import Path

from tests.live.support import (
    GUEST,
    MUTEX,
    LiveCase,
    bpf_objects,
    count,
    kernel_complaints,
    mutex_rows,
    rows,
    wait_until_unloaded,
)
from tests.support import TIMEOUT

SECONDS = 6


def resident_kib(pid):
    """Its own memory. The tables are mapped from the kernel, and their size is fixed."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0])


def lockdep_is_on():
    """It turns itself off at its first finding, or when it runs out of room."""
    return bool(re.search(r"debug_locks:\s+1", Path("/proc/lockdep_stats").read_text()))


class StressCase(LiveCase):
    def setUp(self):
        super().setUp()
        complaints, objects = kernel_complaints(), bpf_objects()
        self.addCleanup(lambda: self.assertEqual(kernel_complaints(), complaints))
        self.addCleanup(lambda: self.assertEqual(wait_until_unloaded(bpf_objects() - objects), set()))
        if GUEST == "lockdep":
            self.addCleanup(lambda: self.assertEqual((lockdep_is_on(), kernel_complaints()), (True, [])))

    def stress_ng(self, *loads, seconds=SECONDS):
        words = [word for load in loads for word in (f"--{load}", 4)]
        return ["stress-ng", "-q", "--temp-path", self.tmp, "-t", seconds, *words]


class Stress(StressCase):
    def assert_little_lost(self, name, profile):
        lost, waits = profile["lost"], profile["totals"]["contended"]
        print(f"    {name}: {waits} waits in {len(profile['entries'])} rows, {lost['total']} lost")
        self.assert_consistent(profile)
        self.assertGreater(waits, 0)
        self.assertLess(lost["total"], (waits + lost["slot"]) / 1000)

    def test_stress_ng_with_two_lockstats_at_once(self):
        for load in ("fork", "mmap", "pipe", "futex", "dentry"):
            with self.subTest(load):
                watcher = self.tracer("-a", "caller,task,addr", "--self-check")
                inner = self.profile("-a", "caller", "--", *self.stress_ng(load))
                outer = watcher.stop()
                self.assert_little_lost(f"{load} by caller", inner)
                self.assert_little_lost(f"{load} by caller, task and address", outer)
                self.assertEqual(outer["meta"]["kernel_stacks"]["wrong"], 0)

    def test_two_lockstats_count_alike(self):
        tracers = self.tracers(*([*keys, "--comm", "waiter", "-Y", MUTEX] for keys in ([], ["-t"])))
        self.workload("mutex-storm", "--seconds", SECONDS).process.wait(TIMEOUT)
        first, second = (tracer.stop()["totals"]["contended"] for tracer in tracers)
        self.assertEqual(first, second)

    def test_ten_thousand_short_lived_threads(self):
        profile, timed = self.trace(
            ["-a", "caller,task"], "mutex", "--waiters", 20, "--rounds", 500, "--hold", 0
        )
        found = mutex_rows(profile)
        self.assertEqual(sorted(e["tid"] for e in found), sorted(wait["tid"] for wait in timed))
        self.assertEqual((count(found), profile["lost"]["total"]), (10000, 0))

    def test_two_thousand_waiters_at_once(self):
        profile, _ = self.trace(["-a", "caller,task", "-Y", MUTEX], "mutex", "--waiters", 2000)
        self.assertEqual((count(rows(profile, "pipe_ioctl")), profile["lost"]["total"]), (2000, 0))

    def test_more_waiters_than_slots_are_counted_lost(self):
        profile, _ = self.trace(["-Y", MUTEX, "-S", "pipe_ioctl"], "mutex", "--waiters", 17000)
        counted, lost = profile["totals"]["contended"], profile["lost"]["slot"]
        self.assertGreater(counted, 8192)
        # A wait with no slot has no stack either, so the few for other mutexes count as lost too.
        # With lockdep every mutex_lock() is one, and the holder takes two to look at each waiter.
        least = 3 * 17000 if GUEST == "lockdep" else 17000
        self.assertIn(counted + lost, range(least, least + 50))
        self.assertGreater(lost, 0)
        self.assertIn("raise -M", self.stderr)

    def test_starts_stops_and_kills_under_an_allocation_storm(self):
        load = self.spawn(*self.stress_ng("mmap", "dentry", seconds=TIMEOUT))
        self.addCleanup(load.wait)
        self.addCleanup(load.terminate)
        chance = random.Random(1)
        for _, keys in zip(range(200), itertools.cycle(["caller", "task", "addr,cgroup"])):
            self.assert_consistent(self.profile("-a", keys, "-M", 256, "-d", "20ms"))
        for _ in range(50):
            process = self.spawn(self.program, "contention", "-a", "caller,addr")
            time.sleep(chance.uniform(0, 1))
            process.kill()
            process.wait(TIMEOUT)

    def test_a_stopped_lockstat_stops_nobody_and_loses_nothing_silently(self):
        stopped, running = self.tracers(*[["-a", "caller,task", "-M", 64, "-S", "pipe_ioctl"]] * 2)
        stopped.process.send_signal(signal.SIGSTOP)
        self.workload("mutex", "--waiters", 20, "--rounds", 100, "--hold", 0).finish()
        stopped.process.send_signal(signal.SIGCONT)
        profiles = stopped.stop(), running.stop()
        waits = [count(e for e in p["entries"] if e["type"] == MUTEX) for p in profiles]
        self.assertEqual(waits, [2000, 2000])
        # Each waiter is a new thread, and -M gives room for 16 times as many rows.
        self.assertGreaterEqual(profiles[0]["lost"]["table"], 2000 - 16 * 64)

    def test_a_closed_stdout(self):
        reader, writer = os.pipe()
        process = self.spawn(self.program, "con", "-v", "--", *self.stress_ng("fork", seconds=2), stdout=writer)
        os.close(reader)
        os.close(writer)
        self.assertEqual(process.wait(TIMEOUT), 3)

    def test_memory_is_flat(self):
        # Memory follows the number of different stacks and rows, so the small table is to fill.
        tracers = self.tracers(["-a", "type"], ["-a", "caller,task", "-M", 16], [])
        load = self.spawn(*self.stress_ng("fork", "mmap", "pipe", seconds=50))
        time.sleep(25)
        early = [resident_kib(tracer.process.pid) for tracer in tracers]
        load.wait(TIMEOUT)
        late = [resident_kib(tracer.process.pid) for tracer in tracers]
        print(f"    {early} KiB after 25 s, {late} KiB after 50 s")
        self.assertLess(late[0], early[0] * 1.02)
        self.assertLess(late[1], early[1] * 1.02)
        self.assert_little_lost("fork, mmap and pipe together", tracers[2].stop())
