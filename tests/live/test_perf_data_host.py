"""Recordings in each of perf's forms, against the workloads' clocks and perf's own reading."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from tests.cli import perf_data as built
from tests.live.support import (
    ANY_KERNEL,
    BY_THE_CLOCK,
    CPUS,
    KINDS,
    MS,
    MUTEX,
    WORKLOAD,
    Workload,
    after_mounting,
    function,
    host_only,
    rows,
    timed_waits,
)
from tests.live.test_against_perf import pair
from tests.live.test_perf_data import EVENTS, PERFS, RecordingCase
from tests.live.user_support import functions
from tests.support import TIMEOUT

BY_BOTH = ["-a", "caller,task"]
PLAIN = ("record", "-N", "-B")
TRACEFS = "/sys/kernel/tracing"
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


@host_only(ANY_KERNEL)
class Forms(RecordingCase):
    def test_a_file_agrees_with_the_workload_and_with_perf(self):
        for perf in PERFS:
            with self.subTest(perf):
                timed = timed_waits(self.record([], "rwsem-write", "--rounds", 2, "--hold", 200, perf=perf))
                self.assert_known_waits(self.profile("-i", self.data, *BY_BOTH), "rwsem-write", timed, 200)

                words = self.perf("lock", "contention", "-i", self.data, "-t", perf=perf)
                report = subprocess.check_output(words, stderr=subprocess.STDOUT, text=True)
                ours = {e["tid"]: e for e in self.profile("-i", self.data, "-t")["entries"]}
                for tid in (wait["tid"] for wait in timed):
                    row = re.search(rf"(\d+) +([\d.]+) (\w+) .* {tid} +waiter", report)
                    count, total = int(row[1]), float(row[2]) * UNITS[row[3]]
                    # perf counts a wait for the rwsem's own spinlock as another.
                    self.assertIn(count - ours[tid]["contended"], (0, 1), report)
                    self.assertAlmostEqual(ours[tid]["wait_total_ns"], total, delta=MS / 10)

    def test_a_pipe_plain_and_compressed(self):
        for perf in PERFS:
            for options in ([], ["-z"]):
                words = self.perf("lock", "record", "--no-bpf-event", *options, "-o", "-", perf=perf)
                with self.subTest(perf, options=options):
                    recorder = self.spawn(*words, "--", WORKLOAD, "mutex", "--waiters", 4, "--hold", 200)
                    profile = self.profile("-i", "-", *BY_BOTH, stdin=recorder.stdout)
                    self.assert_known_waits(profile, "mutex", timed_waits(recorder.stderr.read()), 200)
                    self.assertFalse(profile["meta"]["perf_data"]["cut_short"])

    def test_the_whole_machine_with_cgroups_and_another_event(self):
        options = ["-a", "--all-cgroups", "-g", "--kernel-callchains", "-m", "32M", *EVENTS]
        options += ["-e", "cpu-clock/freq=200,call-graph=no/"]
        for perf in PERFS:
            with self.subTest(perf):
                timed = timed_waits(self.record(options, "mutex", "--hold", 200, command=PLAIN, perf=perf))
                profile = self.profile("-i", self.data, "-a", "caller,task,cgroup", "--tid", timed[0]["tid"])
                self.assert_known_waits(profile, "mutex", timed, 200)
                own = re.search("^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
                self.assertEqual({entry["cgroup"] for entry in profile["entries"]}, {own})

    def test_a_compressed_storm_against_perf_script(self):
        for perf in PERFS:
            with self.subTest(perf):
                options = ["-z", "-m", "64M", *EVENTS]
                self.record(options, "mutex-storm", "--operations", 30000, command=PLAIN, perf=perf)
                script = self.run_perf("script", "-i", self.data, "-F", "trace:tid,event,trace", perf=perf)
                entries = self.profile("-i", self.data, "-a", "addr,task", "-Y", MUTEX)["entries"]
                self.assertTrue(entries, "the storm's threads never met")
                address = max(entries, key=lambda entry: entry["contended"])["addr"]
                ours = {e["tid"]: e["contended"] for e in entries if e["addr"] == address}
                self.assertEqual(ours, dict(pair(script, int(address, 16))))

    def test_spinning_and_killed_waiters(self):
        lock_type, caller = KINDS["spinlock"]
        timed = timed_waits(self.record(["-B"], "spinlock", "--rounds", 4, "--hold", 25))
        profile = self.profile("-i", self.data, *BY_BOTH, "--comm", "waiter", "-Y", lock_type)
        entry = self.only(rows(profile, caller))
        waited = [wait["ns"] for wait in timed if wait["ns"] > MS]
        self.assertEqual(entry["contended"], len(waited))
        self.assert_as_timed(entry["wait_total_ns"], sum(waited), 0)

        lock_type, caller = KINDS["rwsem-read"]
        self.record(["-B"], "rwsem-read", "--kill")
        entry = self.only(rows(self.profile("-i", self.data, "-Y", lock_type), caller))
        self.assertEqual((entry["contended"], entry["aborted"], entry["unfinished"]), (1, 1, 0))

    def test_user_stacks_from_copies(self):
        for perf in PERFS:
            with self.subTest(perf):
                options = ["--call-graph", "dwarf", *EVENTS]
                self.record(options, "mutex", command=("record", "-N"), perf=perf)
                result = self.lockstat(
                    *("contention", "-i", self.data, "-a", "ucaller,caller", "--lines"),
                    *("--min-wait", "90ms", "--format", "json"),
                )
                self.assertEqual(result.stderr, "")
                entry = self.only(json.loads(result.stdout)["entries"])
                self.assertEqual(function(entry), "pipe_ioctl")
                self.assertRegex(entry["ucaller"], "^count_pipe_bytes")
                frames = self.only(entry["stacks"])["frames"]
                self.assertEqual(Path(frames[functions(frames).index("play")]["file"]).name, "sleeping.c")


@host_only(ANY_KERNEL)
class Gaps(RecordingCase):
    def paused(self, options, *workload):
        """Starts perf on a workload, and returns the workload. Its process is perf's."""
        words = self.perf("lock", "record", "-N", "-B", "--no-bpf-event", "-o", self.data, *options)
        return Workload(self.spawn(*words, "--", WORKLOAD, *workload))

    @host_only(BY_THE_CLOCK)
    def test_records_that_perf_lost(self):
        storm = self.paused(["-m", 8], "mutex-storm", "--seconds", 0.5, "--pause", "start,done")
        storm.reach("start")
        storm.process.send_signal(signal.SIGSTOP)
        storm.resume()
        storm.reach("done")
        storm.process.send_signal(signal.SIGCONT)
        storm.process.communicate(timeout=TIMEOUT)

        result = self.lockstat("contention", "-i", self.data, "-t", "--format", "json")
        self.assertIn("with -m", result.stderr)
        dump = self.run_perf("report", "-D", "-i", self.data)
        patterns = r"RECORD_LOST: .*lost:(\d+)", r"RECORD_LOST_SAMPLES: .*lost samples :(\d+)"
        told = [sum(map(int, re.findall(pattern, dump))) for pattern in patterns]
        profile = json.loads(result.stdout)
        self.assertEqual(profile["lost"]["input"], max(told))
        self.assertGreater(profile["totals"]["contended"], 0)

    def test_some_cpus(self):
        options = ["-B", "-C", CPUS[0], "--kernel-callchains"]
        wait = self.only(timed_waits(self.record(options, "mutex", "--cpu", 0, "--hold", 50)))
        result = self.lockstat("contention", "-i", self.data, "--tid", wait["tid"])
        self.assertIn("covers 1 of", result.stderr)
        self.assertIn("pipe_ioctl", result.stdout)

    def test_a_file_whose_perf_was_killed(self):
        # With the smallest buffer, which is a page, perf is woken to write before it is killed.
        rounds = 12 * os.sysconf("SC_PAGE_SIZE") // 4096
        workload = self.paused(["-m", 1], "mutex", "--rounds", rounds, "--hold", 10, "--pause", "done")
        timed = []
        for _ in range(rounds - 1):
            timed += workload.reach("done")["waiters"]
            workload.resume()
        workload.reach("done")
        deadline = time.monotonic() + 30
        while self.data.stat().st_size < 4096 and time.monotonic() < deadline:
            time.sleep(0.01)
        workload.process.kill()
        workload.process.communicate(timeout=TIMEOUT)

        arguments = ["contention", "-i", self.data, *BY_BOTH, "--format", "json"]
        mounted = after_mounting(f"{{ [ -d {TRACEFS}/events ] || mount -t tracefs none {TRACEFS}; }}")
        result = self.lockstat(*arguments, prefix=mounted)
        self.assertIn("cut short", result.stderr)
        profile = json.loads(result.stdout)
        self.assertTrue(profile["meta"]["perf_data"]["cut_short"])
        found = {e["tid"]: e["wait_total_ns"] for e in rows(profile, "pipe_ioctl")}
        self.assertIn(found[timed[0]["tid"]], range(10 * MS, timed[0]["ns"]))

        hidden = after_mounting(f"mount -t tmpfs none {TRACEFS} && {{ [ ! -d /sys/kernel/debug ] || mount -t tmpfs none /sys/kernel/debug; }}")
        self.refused(arguments, 3, "cut short", "mount -t tracefs", prefix=hidden)
        elsewhere = built.Recording()
        elsewhere.wait(0, 100)
        self.data.write_bytes(elsewhere.file(killed=True))
        self.refused(arguments, 3, "cut short", "kernel that it was recorded on", prefix=mounted)


@host_only(ANY_KERNEL)
class Symbols(RecordingCase):
    def test_perfs_cache_serves_a_reader_who_cannot_see_kallsyms(self):
        self.record([], "mutex", command=("lock", "record"))
        arguments = ["-i", self.data, "--min-wait", "90ms"]
        # A guest has a copy mounted over it, which hides nothing.
        uncovered = after_mounting("{ ! mountpoint -q /proc/kallsyms || umount /proc/kallsyms; }")
        without_syslog = [*uncovered, "setpriv", "--bounding-set=-syslog"]
        entry = self.only(self.profile(*arguments, prefix=without_syslog)["entries"])
        self.assertEqual(function(entry), "pipe_ioctl")

        self.only(list(self.tmp.glob(".debug/?kernel.kallsyms?/*/kallsyms"))).unlink()
        self.assertRegex(self.only(self.profile(*arguments, prefix=without_syslog)["entries"])["name"], "^0x")
        self.assertEqual(function(self.only(self.profile(*arguments)["entries"])), "pipe_ioctl")

    def test_the_running_kernels_names_are_only_for_its_own_build(self):
        symbols = {fields[2]: int(fields[0], 16) for fields in map(str.split, Path("/proc/kallsyms").read_text().splitlines())}
        start = "_text" if "_text" in symbols else "_stext"
        text, length = symbols[start], symbols["_etext"] - symbols[start]
        release = os.uname().release
        for case, recorded, build_id, size, shift, named in (
            ("this boot", release, None, length, 0, True),
            ("another boot", release, None, length, 0x200000, True),
            ("another build id", release, built.BUILD_ID, length, 0, False),
            ("another release", built.RELEASE, None, length, 0, False),
            ("another length", release, None, length + 0x1000, 0, False),
        ):
            recording = built.Recording(kernel_mapped=False)
            recording.release, recording.arch = recorded, os.uname().machine
            recording.build_ids = {"[kernel.kallsyms]": build_id} if build_id else {}
            recording.map_kernel(text + shift, size, start=start)
            frames = [symbols[name] + shift + 0x10 for name in ("__sched_text_start", "pipe_ioctl")]
            recording.wait(0, 100, frames=frames)
            with self.subTest(case):
                result = self.lockstat("contention", "-i", "-", "--format", "json", input=recording.file())
                entry = self.only(json.loads(result.stdout)["entries"])
                self.assertEqual(entry["caller"], "pipe_ioctl+0x10" if named else hex(frames[1]))
                self.assertEqual(result.stderr.count("showing addresses instead of names"), int(not named))
