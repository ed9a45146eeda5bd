"""--fail-if and --fail-on-loss, and the usage of record and --repeat."""

from tests.cli.profiles import SAMPLE, SavedCase, document, entry

MS = 1_000_000


def two_rows(**meta):
    rows = [entry([MS] * 20, caller="often"), entry([6 * MS], caller="seldom")]
    return document("caller", rows, **meta)


class Budgets(SavedCase):
    def judge(self, profile, *args, status):
        return self.lockstat("contention", "-i", self.write(profile), *args, status=status)

    def test_a_row_fails_by_name_even_if_it_is_not_shown(self):
        result = self.judge(two_rows(), "-E", 1, "-q", "--fail-if", "wait_p99>5ms", status=1)
        self.assertIn("often", result.stdout)
        self.assertNotIn("seldom", result.stdout)
        self.assertEqual(
            result.stderr,
            "lockstat: failed 'wait_p99>5ms': wait_p99 is 6.00 ms for seldom (mutex)\n",
        )

    def test_limits(self):
        for budget, status in (
            ("wait_max>6ms", 0),
            (" wait_max >= 6ms ", 1),
            ("wait_total>20ms", 0),
            ("total.wait_total>20ms", 1),
            ("total.wait_total>26ms", 0),
            ("contended>19", 1),
            ("unfinished>0", 0),
            ("avg_wait>0", 1),
        ):
            result = self.judge(two_rows(), "--fail-if", budget, status=status)
            self.assertEqual(budget in result.stderr, status == 1)

    def test_every_budget_is_judged(self):
        budgets = ("contended>19", "total.contended>20", "aborted>0")
        result = self.judge(two_rows(), *(f"--fail-if={b}" for b in budgets), status=1)
        self.assertRegex(result.stderr, r"^.* 20 for often.*\n.* 21 for the totals\n$")

    def test_many_failures_are_counted(self):
        profile = document("caller", [entry(caller=f"f{i}") for i in range(13)])
        lines = self.judge(profile, "--fail-if", "contended>0", status=1).stderr.splitlines()
        self.assertEqual(len(lines), 11)
        self.assertIn("3 more rows", lines[-1])

    def test_each_run_is_judged_and_not_their_sum(self):
        merged = self.lockstat("merge", *[self.write(two_rows())] * 3).stdout.encode()
        for prefix, limit in (("", 20), ("total.", 21)):
            self.judge(merged, "--fail-if", f"{prefix}contended>{limit}", status=0)
            result = self.judge(merged, "--fail-if", f"{prefix}contended>={limit}", status=1)
            self.assertIn("in run 1 of 3", result.stderr)

    def test_loss(self):
        profile = two_rows()
        profile["lost"]["missed_events"] = 9
        self.judge(profile, "--fail-on-loss", status=0)
        profile["lost"]["table"] = 2
        self.judge(profile, status=0)
        result = self.judge(profile, "--fail-on-loss", status=1)
        self.assertIn("failed --fail-on-loss: 2 waits", result.stderr)

    def test_a_trimmed_profile_cannot_pass(self):
        result = self.judge(two_rows(truncated=True), "--fail-if", "wait_max>1s", status=3)
        self.assertIn("lacks some of its rows", result.stderr)

    def test_bad_budgets(self):
        for budget, fragment in (
            ("wait_p99", "in quotes"),
            ("wait_p99<5ms", "FIGURE>LIMIT"),
            ("p99>5ms", "unknown figure 'p99'"),
            ("total.>1", "unknown figure"),
            ("wait_p99>5", "a number and a unit"),
            ("wait_p99>", "bad time"),
            ("contended>5ms", "whole number"),
        ):
            self.refused(["contention", "-i", SAMPLE, "--fail-if", budget], 2, fragment)


class Recording(SavedCase):
    def test_usage(self):
        for args, status, fragment in (
            (["record", "--repeat", 0, "true"], 2, "from 1 to 1000"),
            (["record", "--repeat", 2], 2, "COMMAND or -d"),
            (["contention", "--warmup", 1], 2, "COMMAND or -d"),
            (["contention", "-i", SAMPLE, "--repeat", 2], 2, "--repeat applies while tracing"),
            (["record", "-o", "-d", 5], 2, "looks like an option"),
            (["record", "-o", self.tmp / "no" / "file", "true"], 3, "no/file"),
        ):
            self.refused(args, status, fragment, cwd=self.tmp)
        self.assertEqual(list(self.tmp.iterdir()), [])

    def test_help_fits_a_terminal(self):
        for subcommand in ("record", "merge"):
            text = self.lockstat(subcommand, "--help").stdout
            self.assertIn("-o, --save FILE", text)
            self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_a_type_that_was_only_counted_is_refused(self):
        path = self.write(two_rows(locks=["user"], idle={"contended": 3, "wait_total_ns": 9}))
        self.refused(["contention", "-i", path, "-Y", "condvar"], 2, "when recording")
