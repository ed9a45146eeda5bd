"""`compare` on real commands. How often its gate is right is for the benchmark to measure."""

import json
import shutil
import signal
import subprocess

from tests.live.support import BY_THE_CLOCK, LiveCase, host_only
from tests.support import OUT

HOLDS = OUT / "tests" / "user" / "holds"


class Compare(LiveCase):
    def test_two_builds_match_and_the_saved_sides_give_the_same_diff(self):
        for name in "bench-old", "bench-new":
            shutil.copy(HOLDS, self.tmp / name)
        result = self.lockstat(
            "compare", "-u", "-Y", "pthread-mutex", "-a", "caller,task", "--repeat", 2,
            "--fail-above", "20%", "--format", "json", "--save-old", "old", "--save-new", "new",
            "echo noise; ./bench-old", "./bench-new 20", cwd=self.tmp, status=5,
        )
        report = json.loads(result.stdout)
        self.assertEqual(result.stderr.count("noise\n"), 2)
        key = {"caller": "update_index", "task": "[program]", "type": "pthread-mutex"}
        row = self.only([row for row in report["rows"] if row["key"] == key])
        self.assertEqual((row["presence"], row["verdict"]), ("both", "inconclusive"))
        again = self.lockstat(
            "diff", "old", "new", "-a", "caller,task", "--fail-above", "20%", "--format", "json",
            cwd=self.tmp, status=5,
        )
        self.assertEqual(json.loads(again.stdout), report)

    def test_commands_take_turns_ten_times(self):
        result = self.lockstat("compare", "echo old", "echo new")
        turns = result.stdout.splitlines()[:20]
        self.assertEqual([sorted(turns[n : n + 2]) for n in range(0, 20, 2)], [["new", "old"]] * 10)
        self.assertIn("Medians of 10 old and 10 new runs", result.stdout)

    def test_a_failed_command_is_named(self):
        for commands, which, form in (("true", "exit 3"), "new", "markdown"), (("exit 3", "true"), "old", "json"):
            with self.subTest(which):
                result = self.lockstat("compare", "--fail-above", "20%", "--format", form, *commands, status=4)
                self.assertIn(f"the {which} command failed: exit 3", result.stderr)
                self.assertIn(f"the {which} command: the workload failed with exit status 3", result.stdout)
                self.assertNotIn("passed", result.stdout)

    def test_a_signal_before_the_start_is_no_pass(self):
        # It is pending, and blocked, when lockstat begins.
        def signal_early():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            signal.raise_signal(signal.SIGTERM)

        for words in (
            ["contention", "-t", "--fail-if", "wait_max>1s", "--", "touch", "ran"],
            ["contention", "-t", "--fail-on-loss", "-I", 1, "-d", 100],
            ["compare", "--fail-above", "20%", "touch ran", "touch ran"],
        ):
            with self.subTest(words):
                result = self.lockstat(*words, preexec_fn=signal_early, cwd=self.tmp, status=3)
                self.assertIn("stopped before its run began", result.stderr)
                self.assertNotRegex(result.stdout + result.stderr, "passed|never waited")
                self.assertFalse((self.tmp / "ran").exists())


@host_only(BY_THE_CLOCK)
class Builds(LiveCase):
    def test_a_stripped_build_passes_and_can_still_fail(self):
        subprocess.run(["strip", "-o", self.tmp / "stripped", HOLDS], check=True)
        for factor, status in (1, 0), (20, 1):
            result = self.lockstat(
                "compare", "-u", "--fail-above", "100%", HOLDS, f"./stripped {factor}", cwd=self.tmp, status=status
            )
            self.assertIn("the new side lacks symbols", result.stderr)
