"""Since Linux 7.0 a handler can be preempted, and meanwhile the kernel skips it for other tasks."""

import json

from tests.live.user_support import PROGRAMS, UserCase, bare


class Preemption(UserCase):
    def test_naps_beside_a_storm_of_system_calls(self):
        profile, _ = self.trace_command(["-u"], PROGRAMS / "naps")
        timed = json.loads(self.only([line for line in self.stderr.splitlines() if line.startswith("{")]))
        naps = self.only([entry for entry in profile["entries"] if bare(entry) == "nap"])
        self.assertIn(naps["contended"], range(timed["slept"], timed["naps"] + 1))
        self.assertLessEqual(naps["wait_max_ns"], timed["longest_ns"])
        self.assertEqual(profile["lost"]["total"], 0)
