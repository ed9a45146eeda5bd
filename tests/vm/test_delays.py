"""-J, which makes a kernel busy-wait with a lock held, and so runs in guests alone."""

import signal
import subprocess
import time
from pathlib import Path

from tests.live.support import MS, count, eventually
from tests.live.user_support import WAITS
from tests.vm.support import GuestCase, in_thread


def loaded_programs():
    return subprocess.run(["bpftool", "prog", "show"], capture_output=True, text=True, check=True).stdout


class Delays(GuestCase):
    def queue_up(self, number, *options):
        """So many threads sleep behind one holder, and then get the mutex one after another."""
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: None))
        tracer = self.tracer("-L", "known_mutex", "-a", "addr", *options)
        holder = in_thread("keep mutex", 0, "holder")
        waiters = [in_thread("wait mutex", 1, "waiter") for _ in range(number)]
        try:
            eventually(lambda: all("known_take_mutex" in Path(f"/proc/{w.native_id}/stack").read_text() for w in waiters))
            self.programs = loaded_programs()
        finally:
            start = time.monotonic_ns()
            signal.pthread_kill(holder.ident, signal.SIGUSR1)
        for thread in (holder, *waiters):
            thread.join()
        self.took = time.monotonic_ns() - start
        return tracer.stop()

    def test_each_waiter_keeps_the_lock_longer(self):
        profile = self.queue_up(40, "-J", "10ms@known_mutex")
        self.assertEqual(profile["meta"]["delays"], {"asked": ["10000000ns@known_mutex"], "made": 40, "skipped": 0})
        self.assertIn("slowed on purpose", profile["meta"]["notes"][0])
        self.assertEqual(count(profile["entries"]), 40)
        self.assertGreaterEqual(self.took, 400 * MS)
        self.assertIn("ls_delay", self.programs)
        eventually(lambda: "ls_delay" not in loaded_programs())

    def test_other_locks_are_left_alone(self):
        delays = self.queue_up(8, "-J", "1ms@known_rwsem")["meta"]["delays"]
        self.assertEqual((delays["made"], delays["skipped"]), (0, 0))

    def test_tasks_outside_the_scope_are_left_alone(self):
        self.assertEqual(self.queue_up(3, "-J", "1ms@known_mutex", "--comm", "nobody")["meta"]["delays"]["made"], 0)

    def test_no_other_run_loads_it(self):
        self.assertNotIn("delays", self.queue_up(1)["meta"])
        self.assertNotIn("ls_delay", self.programs)

    def test_mmap_lock_is_the_commands_own_and_even_a_quiet_run_warns(self):
        result = self.lockstat("con", "-q", "-J", "5us@mmap_lock", "--save", self.tmp / "saved", "--", WAITS, "mmap")
        self.assertIn("-J slows the workload on purpose", result.stderr)
        self.assertRegex(self.lockstat("con", "-i", self.tmp / "saved").stdout, r"slowed on purpose[^$]*Delays made: [1-9]")

    def test_a_lock_that_is_not_one(self):
        for lock in ("no_such_lock", "0x1000", "schedule"):
            self.refused(["con", "-J", f"1ms@{lock}", "--", "true"], 2, f"no kernel lock '{lock}'")
        self.refused(["con", "-J", "1ms@known_mutex,2ms@known_mutex", "--", "true"], 2, "twice")
