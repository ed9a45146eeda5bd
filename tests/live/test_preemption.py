"""Since Linux 7.0 a handler can be preempted, and meanwhile the kernel skips it for other tasks."""

import json
import subprocess
import unittest

from tests.live.support import PREEMPTS_HANDLERS
from tests.live.user_support import PROGRAMS, UserCase, bare

known_to_fail = unittest.expectedFailure if PREEMPTS_HANDLERS else lambda test: test


class Preemption(UserCase):
    def setUp(self):
        super().setUp()
        if PREEMPTS_HANDLERS:
            subprocess.run(["rmmod", "unpreempted"], check=True)

    @known_to_fail
    def test_naps_beside_a_storm_of_system_calls(self):
        """where handlers are preempted, futex waits are missed or run together"""
        profile, _ = self.trace_command(["-u"], PROGRAMS / "naps")
        timed = json.loads(self.only([line for line in self.stderr.splitlines() if line.startswith("{")]))
        naps = self.only([entry for entry in profile["entries"] if bare(entry) == "nap"])
        self.assertIn(naps["contended"], range(timed["slept"], timed["naps"] + 1))
        self.assertLessEqual(naps["wait_max_ns"], timed["longest_ns"])
