"""What differs between architectures, and between the programs that one of them can run."""

import json
import os
import subprocess

from tests.live.support import IS_ARM64, MS
from tests.live.user_support import PROGRAMS, WAITS, UserCase, bare
from tests.support import words

NARROW = PROGRAMS / "narrow"


class Narrow(UserCase):
    """A 32-bit program's own locks are not seen, and every kind of report must say so."""

    def setUp(self):
        super().setUp()
        try:
            subprocess.run([NARROW], check=True)
        except OSError:
            self.skipTest("this machine runs no 32-bit programs")

    def test_the_profile_has_its_sleep_and_a_note(self):
        profile, _ = self.trace_command(["-u", "-q"], NARROW)
        (sleep,) = (sleep for sleep in profile["meta"]["sleeps"] if sleep["call"] == "[32-bit program]")
        self.assertGreaterEqual(sleep["total_ns"], 290 * MS)
        self.assertIn("32-bit program", self.only(profile["meta"]["notes"]))
        self.assertIn("32-bit programs slept for", self.stderr)
        (self.tmp / "saved").write_text(json.dumps(profile))
        again = self.lockstat("contention", "-i", self.tmp / "saved", "--format", "csv", "--fail-on-loss", status=1)
        self.assertIn("32-bit programs slept for", again.stderr)

    def test_explain_does_not_clear_the_locks(self):
        said = words(self.lockstat("explain", "--", NARROW).stdout)
        self.assertIn("A 32-bit program was in the scope", said)
        self.assertNotIn("Locks are not the problem", said)

    def test_a_run_for_kernel_locks_misses_nothing(self):
        self.assertNotIn("32-bit", self.lockstat("contention", "--fail-on-loss", "--", NARROW).stderr)


class Stacks(UserCase):
    def test_the_probe_recognises_one_stack_in_many_threads(self):
        """On arm64 the workload signs its return addresses, and each thread's signatures are its own."""
        if IS_ARM64:
            self.assertIn(bytes.fromhex("3f2303d5"), WAITS.read_bytes(), "it has no paciasp")
        profile, timed = self.trace_steps(["-u", "--self-check"], "hold=150", *["mutex", "plain"] * 4)
        stacks = profile["meta"]["user_stacks"]
        self.assertEqual(profile["meta"]["arch"], os.uname().machine)
        self.assertEqual({bare(entry): entry["contended"] for entry in profile["entries"]}, {"wait_mutex": 4, "wait_plain": 4})
        self.assertGreaterEqual(stacks["recognised"], len(timed) // 2)
        self.assertEqual((stacks["checked"], stacks["wrong"], stacks["truncated"]), (stacks["recognised"], 0, 0))
