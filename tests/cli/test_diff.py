"""`diff` and its gate, and what `compare` refuses before it traces."""

import json

from tests.cli.profiles import SavedCase, entry
from tests.cli.runs import MS, row, side, steady


def callers(runs=10, **ms):
    return side("caller", *(steady(value, runs, caller=name) for name, value in ms.items()))


def task(name, tid, ms, **fields):
    return entry([ms * MS], comm=name, tid=tid, pid=tid, task_id=hex(tid), **fields)


class DiffCase(SavedCase):
    def files(self, old, new):
        paths = self.tmp / "old.json", self.tmp / "new.json"
        for path, content in zip(paths, (old, new)):
            path.write_text(json.dumps(content))
        return paths

    def diff(self, old, new, *args, **options):
        return self.lockstat("diff", *self.files(old, new), *args, **options)

    def judged(self, old, new, *args, **options):
        result = self.diff(old, new, "--format", "json", *args, **options)
        self.stderr = result.stderr
        return json.loads(result.stdout)

    def matched(self, *args):
        """Each row's key, then its old and new total in milliseconds."""
        return [
            (*r["key"].values(), r["wait_total_ns"]["old"] // MS, r["wait_total_ns"]["new"] // MS)
            for r in self.judged(*args)["rows"]
        ]

    def verdicts(self, *args, **options):
        return [(r["name"], r["verdict"]) for r in self.judged(*args, **options)["rows"]]


class Matching(DiffCase):
    def test_callers_match_by_function_and_type(self):
        old = side(
            "caller",
            entry([1 * MS], caller="f+0x10"),
            entry([2 * MS], caller="f.isra.0.cold+0x4"),
            entry([4 * MS], caller="f+0x20", type="spinlock"),
            entry([5 * MS], caller="0xffffffff81000010"),
            entry([6 * MS], caller="work+0x1", dso="/a/bench-old"),
        )
        new = side(
            "caller",
            entry([9 * MS], caller="f.constprop.3+0x99"),
            entry([3 * MS], caller="0xffffffff92000010"),
            entry([4 * MS], caller="0xffffffff92000020"),
            entry([6 * MS], caller="work+0x7", dso="/b/bench-new"),
            entry([1 * MS], caller="g"),
        )
        self.assertEqual(self.matched(old, new), [
            ("f", "mutex", 3, 9),
            ("[unnamed]", "mutex", 5, 7),
            ("g", "mutex", 0, 1),
            ("work", "mutex", 6, 6),
            ("f", "spinlock", 4, 0),
        ])
        presence = [r["presence"] for r in self.judged(old, new)["rows"]]
        self.assertEqual(presence, ["both", "both", "new", "both", "vanished"])

    def test_tasks_match_by_name_and_so_does_a_renamed_program(self):
        def run(program, tid):
            return side(
                "task",
                task(program[:15], tid, 8),
                task("worker", tid + 1, 1),
                task("worker", tid + 2, 2),
                task("sh", tid + 3, 1),
                scope={"command": ["sh", "-c", f"nice ./{program} -n 4"]},
            )

        self.assertEqual(
            self.matched(run("old-benchmark-of-locks", 10), run("bench-new", 50)),
            [("[program]", 8, 8), ("sh", 1, 1), ("worker", 3, 3)],
        )
        self.assertEqual(self.stderr, "")
        self.assertEqual(self.matched(run("bench", 10), run("bench", 50))[0], ("bench", 8, 8))

    def test_locks_match_by_name_and_never_by_address(self):
        def locks(*rows):
            return side("addr", *(entry([ms * MS], addr=a, lock=name) for a, name, ms in rows))

        old = locks(("0x10", "big_lock", 1), ("0x20", None, 2), ("0x30", "heap@f.isra.0", 3))
        new = locks(("0x20", "big_lock", 7), ("0x40", None, 4), ("0x50", "heap@f", 3))
        self.assertEqual(
            self.matched(old, new),
            [("big_lock", "mutex", 1, 7), ("[unnamed]", "mutex", 2, 4), ("heap@f", "mutex", 3, 3)],
        )

    def test_the_default_key_is_caller(self):
        both = side("task,caller", task("a", 1, 1, caller="f"), task("b", 2, 2, caller="f"))
        self.assertEqual(self.matched(both, both), [("f", "mutex", 3, 3)])
        self.assertEqual(self.matched(both, both, "-a", "task"), [("a", 1, 1), ("b", 2, 2)])
        self.assertEqual(self.matched(both, both, "-a", "type"), [("mutex", 3, 3)])

    def test_rows_are_added_run_by_run_before_the_median(self):
        parts = [[[9 * MS] if run == n else [] for run in range(3)] for n in range(3)]
        made = side("caller", *(row(*runs, caller=f"f+0x{n + 1}") for n, runs in enumerate(parts)))
        self.assertEqual(self.matched(made, made), [("f", "mutex", 9, 9)])

    def test_differences_in_recording_are_warned_of(self):
        plain = side("caller", entry(caller="f"), cpus=2)
        lossy = {**plain, "lost": {**plain["lost"], "total": 3, "slot": 3}}
        for word, other in {
            "scope": side("caller", cpus=2, scope={"command": ["./app"]}),
            "filters": side("caller", cpus=2, filters={"min_wait_ns": 5}),
            "kinds of lock": side("caller", cpus=2, locks=["user"]),
            "CPUs": side("caller", cpus=8),
            "loss": lossy,
        }.items():
            with self.subTest(word):
                [warning] = self.judged(plain, other)["warnings"]
                self.assertIn(word, warning)
                self.assertEqual(self.stderr, f"lockstat: warning: {warning}\n")


class Gate(DiffCase):
    def test_a_rise_fails_and_is_named_first(self):
        old, new = callers(small=2, big=500, same=9), callers(small=4, big=550, same=9)
        self.assertEqual(
            self.verdicts(old, new, "--fail-above", "20%", status=1),
            [("small", "failed"), ("big", "passed"), ("same", "passed")],
        )
        self.assertRegex(self.stderr, r"\Alockstat: gate failed: small \(mutex\): wait_total rose.*\n\Z")
        self.assertEqual(self.judged(old, new, "--fail-above", "150%")["verdict"], "passed")
        self.assertEqual(self.judged(new, old, "--fail-above", "0%")["verdict"], "passed")
        self.assertIsNone(self.judged(old, new)["verdict"])

    def test_a_gain_comes_before_a_row_that_most_runs_lack(self):
        rare = row([5], *[[]] * 9, caller="a_rare")
        old, new = (side("caller", rare, steady(ms, caller="gain")) for ms in (100, 1))
        self.assertEqual([name for name, _ in self.verdicts(old, new)], ["gain", "a_rare"])

    def test_the_average_is_watched_unless_figures_are_named(self):
        old = side("caller", steady(1, waits=8, caller="f"))
        new = side("caller", steady(4, waits=2, caller="f"))
        [found] = self.judged(old, new, "--fail-above", "20%", status=1)["rows"]
        self.assertEqual(found["wait_total_ns"]["verdict"], "passed")
        self.assertEqual(found["wait_avg_ns"]["verdict"], "failed")
        self.diff(old, new, "--fail-above", "wait_total=20%")
        self.diff(old, new, "--fail-above", "wait_total=20%", "--fail-above", "wait_p99=2.5%", status=1)
        self.diff(old, new, "--fail-above", "20%", "--fail-above", "wait_avg=400%")

    def test_a_new_row_rises_from_zero(self):
        report = self.judged(callers(f=100), callers(f=100, g=2), "--fail-above", "20%", status=1)
        self.assertEqual(
            report["rows"][0]["wait_total_ns"],
            {"old": 0, "new": 2_004_500, "change_percent": None, "verdict": "failed"},
        )

    def test_the_floor(self):
        old, new = callers(f=100, g=0.1), callers(f=100, g=0.5)
        self.assertEqual(self.verdicts(old, new, "--fail-above", "20%")[0], ("g", "ignored"))
        self.diff(old, new, "--fail-above", "20%", "--ignore-below", "200us", status=1)

    def test_the_totals_catch_what_is_spread_thin(self):
        old, new = callers(f=0.2, g=0.2), callers(f=0.8, g=0.8)
        report = self.judged(old, new, "--fail-above", "20%", status=1)
        self.assertEqual([r["verdict"] for r in report["rows"]], ["ignored"] * 2)
        self.assertEqual(report["totals"]["verdict"], "failed")
        self.assertIn("[total]", self.stderr)

    def test_a_rise_within_the_noise_passes(self):
        old = side("caller", row(*([ms * MS] for ms in (5, 40, 10, 80, 20, 9)), caller="f"))
        new = side("caller", row(*([ms * MS] for ms in (6, 50, 30, 70, 20, 8)), caller="f"))
        self.assertEqual(self.verdicts(old, new, "--fail-above", "20%"), [("f", "noise")])

    def test_too_few_runs(self):
        for runs in 1, 4:
            with self.subTest(runs):
                result = self.diff(callers(runs, f=2), callers(runs, f=9), "--fail-above", "20%", status=5)
                self.assertIn("inconclusive: f (mutex)", result.stderr)
                self.assertIn("5 runs of each are needed", result.stderr)
                self.diff(callers(runs, f=2), callers(runs, f=2), "--fail-above", "20%")
        self.diff(callers(5, f=2), callers(5, f=9), "--fail-above", "20%", status=1)

    def test_a_failed_workload_outranks_the_gate(self):
        new = callers(f=9)
        new["meta"]["exit_status"] = 7
        self.assertEqual(self.judged(callers(f=2), new, "--fail-above", "20%", status=4)["verdict"], "failed")
        self.assertRegex(self.stderr, "new.json.* exit status 7")


class Formats(DiffCase):
    def test_text(self):
        result = self.diff(callers(1, f=2, gone=1), callers(1, f=3, come=4))
        self.assertEqual(result.stdout.splitlines(), [
            "                    total wait                        avg wait",
            "       old        new   change         old        new   change            caller",
            "",
            "      0 ns    4.00 ms   from 0        0 ns    4.00 ms   from 0  new       come (mutex)",
            "   2.00 ms    3.00 ms   +50.0%     2.00 ms    3.00 ms   +50.0%            f (mutex)",
            "   1.00 ms       0 ns  -100.0%     1.00 ms       0 ns  -100.0%  vanished  gone (mutex)",
            "   3.00 ms    7.00 ms  +133.3%     1.50 ms    3.50 ms  +133.3%            [total]",
            "",
            "Medians of 1 old and 1 new run.",
        ])

    def test_names_stay_text_in_markdown(self):
        made = callers(**{"a|`<b>[c](d)\n\x1b": 2})
        lines = self.diff(made, made, "--format", "markdown").stdout.splitlines()
        self.assertEqual([line.count("|") for line in lines[:4]], [9] * 4)
        self.assertEqual(lines[2].split(" | ")[0], r"| `a\x7c\x60<b>[c](d)\x0a\x1b (mutex)`")

    def test_the_gate_sees_rows_that_are_not_shown(self):
        report = self.judged(callers(f=2, g=2), callers(f=9, g=8), "-E1", "--fail-above", "9%", status=1)
        self.assertEqual((len(report["rows"]), report["meta"]["truncated"]), (1, True))
        self.assertIn("g (mutex)", self.stderr)

    def test_stdin_output_file_and_more_figures(self):
        old, new = self.files(callers(f=2), callers(f=3))
        out = self.tmp / "out"
        words = "--format", "json", "-F", "contended", "--output", out
        self.lockstat("diff", "-", new, *words, input=old.read_bytes())
        self.assertEqual(json.loads(out.read_text())["totals"]["contended"]["new"], 1)

    def test_no_waits_at_all(self):
        self.assertEqual(self.verdicts(callers(), callers(), "--fail-above", "1%"), [])
        self.assertIn("neither side has any waits", self.stderr)


class Refusals(DiffCase):
    def test_options(self):
        old, new = self.files(callers(f=1), callers(f=1))
        for words, fragment in [
            *((["--fail-above", bad], "percentage") for bad in ("20", "-5%", "1e3%", "%", "nan%", "5%x")),
            (["--fail-above", "speed=5%"], "'speed'"),
            (["--fail-above", "=5%"], "unknown figure"),
            (["--fail-above", "5%", "--ignore-below", "3"], "unit"),
            (["--ignore-below", "1ms"], "--fail-above"),
            (["--format", "csv"], "text, markdown, json"),
            (["-a", "task"], "old.json"),
            (["--output", new], "both read and replaced"),
            ([old], "two profiles"),
        ]:
            with self.subTest(words):
                self.refused(["diff", old, new, *words], 2, fragment)
        self.refused(["diff", "-", "-"], 2, "stdin")

    def test_profiles(self):
        good = callers(f=1)
        self.refused(["diff", *self.files(good, side("caller", truncated=True))], 3, "new.json", "trimmed")
        self.refused(["diff", *self.files(good, side("task"))], 2, "same -a")
        self.refused(["diff", self.tmp / "old.json", self.tmp / "none"], 3, "none")

    def test_compare(self):
        for words, fragment in [
            (["true"], "two commands"),
            (["true", " "], "new command is empty"),
            (["true", "true", "--save-old", "x", "--save-new", "x"], "different files"),
            (["true", "true", "--save-new", "-"], "different files"),
            (["true", "true", "--save-new", "-u"], "file name"),
            (["true", "true", "-Y", "pthread-mutex"], "-u"),
        ]:
            with self.subTest(words):
                self.refused(["compare", *words], 2, fragment, cwd=self.tmp)

    def test_help_fits_a_terminal(self):
        for subcommand in "diff", "compare":
            text = self.lockstat(subcommand, "--help").stdout
            self.assertIn("--fail-above", text)
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
