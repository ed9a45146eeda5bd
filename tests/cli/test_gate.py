"""The gate's verdicts on rows as real programs have them: bursty, absent, renamed and stripped."""

import json
import random

from tests.cli import perf_data as perf
from tests.cli.profiles import SAMPLE, stack
from tests.cli.runs import MS, bursty, noisy, of_totals, row, side, steady
from tests.cli.test_diff import DiffCase, callers

GATE = "--fail-above", "20%"
USER = {"space": "user", "type": "pthread-mutex"}


def user(ms, caller, dso="/opt/app", waits=1, **fields):
    return steady(ms, waits=waits, caller=caller, dso=dso, **{**USER, **fields})


def called_by(parent, made):
    waits = [made["wait_min_ns"] + 1000 * n for n in range(10)]
    return {**made, "stacks": [stack(waits, made["caller"], parent)]}


class GateCase(DiffCase):
    def failures(self, old, new, *args, keys="caller", status=1):
        self.result = self.judged(side(keys, *old), side(keys, *new), *GATE, *args, status=status)
        # A verdict on rows that were never read would be worth nothing.
        self.assertTrue(self.result["rows"])
        return [r["name"] for r in self.result["rows"] if r["verdict"] == "failed"]

    def assert_passes_both_ways(self, old, new, **options):
        self.failures(new, old, status=0, **options)
        self.failures(old, new, status=0, **options)

    def pairs(self):
        return {r["was"]["caller"]: r["name"] for r in self.result["rows"] if "was" in r}


class Catches(GateCase):
    def assert_caught(self, old, new):
        """Beside two steady rows, and beside 99 bursty ones."""
        calm = [steady(50, caller=name) for name in "ab"]
        self.assertEqual(self.failures([old, *calm], [new, *calm]), ["planted"])
        for seed in range(3):
            chance = random.Random(seed)
            others = ([bursty(chance, n, caller=f"f{n}") for n in range(99)] for _ in range(2))
            self.assertEqual(self.failures([old, *next(others)], [new, *next(others)]), ["planted"])

    def test_every_new_run_above_every_old_one(self):
        old = of_totals([2, 0, 2, 5, 3, 5, 3, 3, 0, 2], caller="planted")
        self.assert_caught(old, of_totals([18, 18, 19, 13, 18, 18, 16, 15, 18, 19], caller="planted"))

    def test_even_by_a_hair(self):
        old = of_totals([0, 0, 1, 2, 3, 4, 5, 6, 7, 40], caller="planted")
        self.assert_caught(old, of_totals([41, 42, 43, 44, 45, 46, 47, 48, 49, 900], caller="planted"))

    def test_ten_times_worse_in_nine_runs_and_absent_from_the_tenth(self):
        self.assert_caught(steady(10, caller="planted"), of_totals([100] * 9 + [0], caller="planted"))

    def test_a_steady_row_that_doubles(self):
        chance = random.Random(1)
        self.assert_caught(*(noisy(chance, ms, 0.1, caller="planted") for ms in (10, 20)))

    def test_a_large_rise_that_may_be_chance_passes_with_a_warning(self):
        old, new = [0, 0, 0, 2, 3, 4, 5, 9, 30, 60], [0, 0, 3, 8, 12, 14, 20, 25, 50, 70]
        self.failures([of_totals(old, caller="f")], [of_totals(new, caller="f")], "-q", status=0)
        [found] = self.result["rows"]
        runs = found["wait_total_ns"]["runs_needed"]
        self.assertEqual(found["verdict"], "noise")
        self.assertRegex(self.stderr, rf"warning: f \(mutex\): wait_\w+ rose .* about {runs} runs of each")
        self.assertIn(self.result["warnings"][0], self.stderr)
        more = ([of_totals(ms * (runs // 10 + 1), caller="f")] for ms in (old, new))
        self.assertEqual(self.failures(*more), ["f"])

    def test_the_order_of_the_rows_does_not_matter(self):
        chance = random.Random(7)
        old, new = ([bursty(chance, n, caller=f"f{n}") for n in range(30)] for _ in range(2))
        first = self.diff(side("caller", *old), side("caller", *new), *GATE).stdout
        self.assertEqual(self.diff(side("caller", *old[::-1]), side("caller", *new[::-1]), *GATE).stdout, first)
        self.assertIn("f29", first)


class FewerWaits(GateCase):
    FIGURES = [f"--fail-above=wait_{name}=0%" for name in ("avg", "min", "p50", "p99")]

    def test_short_waits_that_are_gone_from_another_row(self):
        long = steady(30, waits=2, caller="flush_log")
        self.failures([steady(2, waits=20, caller="stats_add"), long], [long], *self.FIGURES, status=0)
        self.assertTrue(self.result["totals"]["wait_avg_ns"]["fewer_waits"])

    def test_or_from_the_same_row_however_few_the_runs(self):
        for runs in 1, 10:
            old, new = (row(*[[MS] * short + [30 * MS]] * runs, caller="f") for short in (200, 0))
            self.failures([old], [new], *self.FIGURES, status=0)

    def test_any_waits_that_are_taken_away(self):
        for seed in range(10):
            chance = random.Random(seed)
            runs = [[int(chance.lognormvariate(14, 2)) for _ in range(50)] for _ in range(10)]
            kept = [[wait for wait in run if chance.random() < (wait > MS) * 0.7 + 0.1] for run in runs]
            self.failures([row(*runs, caller="f")], [row(*kept, caller="f")], *self.FIGURES, status=0)

    def test_half_as_many_waits_that_are_twice_as_long_still_fail(self):
        chance = random.Random(1)
        old, new = (
            row(*([int(chance.expovariate(1) * n * MS) for _ in range(400 // n)] for _ in range(10)), caller="f")
            for n in (1, 2)
        )
        self.assertEqual(self.failures([old], [new]), ["f"])


class SameWaitsOtherNames(GateCase):
    def test_a_renamed_function(self):
        kept = user(60, "flush_log")
        self.assert_passes_both_ways([user(40, "stats_add"), kept], [user(41, "stats_record"), kept])
        self.assertEqual(self.pairs(), {"stats_add": "stats_record"})
        self.assertIn(
            "stats_record (pthread-mutex), was stats_add (pthread-mutex)",
            self.lockstat("diff", self.tmp / "old.json", self.tmp / "new.json").stdout,
        )

    def test_a_renamed_namespace_of_many_functions(self):
        old, new = ([called_by(f"{n}::run", user(2 * 1.1**i, f"{n}::f{i}")) for i in range(50)] for n in "ab")
        self.assert_passes_both_ways(old, new)
        self.assertEqual(len(self.pairs()), 50)

    def test_a_renamed_function_that_is_bursty(self):
        old = of_totals([0, 0, 0, 0, 0, 0, 9, 30, 4, 12], caller="f")
        self.failures([old], [of_totals([0, 0, 5, 9, 3, 20, 8, 11, 2, 14], caller="g")], status=0)

    def test_a_row_that_is_really_new_fails(self):
        for case, (old, new) in {
            "nothing has gone": ([user(40, "f")], [user(40, "f"), user(40, "g")]),
            "a larger row has gone": ([user(90, "f")], [user(9, "g")]),
            "a row of other waits has gone": ([user(40, "f")], [user(2, "g", waits=20)]),
            "a row of another type has gone": ([user(40, "f", type="futex")], [user(40, "g")]),
            "other code has gone": ([called_by("load", user(40, "f"))], [called_by("save", user(40, "g"))]),
            "it was renamed and got worse": ([user(40, "f")], [user(55, "g")]),
        }.items():
            with self.subTest(case):
                self.assertEqual(self.failures(old, new), ["g"])

    def test_other_parameters(self):
        self.failures([user(40, "a::f(int)")], [user(10, "a::f(long, std::pair<int, int>) const")], status=0)

    def test_a_better_type_of_lock(self):
        read, write = (user(ms, "lookup", type=f"pthread-rwlock:{way}") for ms, way in ((2, "R"), (9, "W")))
        self.failures([user(1, "lookup", waits=100)], [read, write], status=0)
        [found] = self.result["rows"]
        self.assertEqual((found["was"]["type"], found["key"]["type"]), ("pthread-mutex", "pthread-rwlock"))
        self.assertEqual(self.failures([user(3, "lookup")], [read, write]), ["lookup"])
        self.assertEqual(self.failures([user(99, "lookup")], [user(99, "lookup"), read]), ["lookup"])

    def test_and_one_whose_variable_was_renamed_with_it(self):
        old, new = user(30, "f", lock="mutex"), user(3, "f", lock="rwlock", type="pthread-rwlock")
        self.failures([old], [new], keys="lock", status=0)
        self.assertEqual(self.failures([new], [old], keys="lock"), ["mutex"])

    def test_renumbered_lambdas(self):
        for pattern in "main::{{lambda()#{}}}::operator()", "main::$_{}::operator()", "main.serve.func{}":

            def lambdas(first, *times):
                return [user(ms, pattern.format(n)) for n, ms in enumerate(times, first)]

            with self.subTest(pattern):
                self.assert_passes_both_ways(lambdas(8, 50, 5, 20), lambdas(9, 50, 5, 20))
                self.assertEqual(self.pairs(), {pattern.format(n): pattern.format(n + 1) for n in (8, 9, 10)})
                self.assertEqual(self.failures(lambdas(1, 50, 5), lambdas(2, 50, 15)), [pattern.format(3)])
                self.assertEqual(self.failures(lambdas(1, 50, 5), lambdas(1, 9, 50, 5)), [pattern.format(1)])
                self.assertEqual(self.failures(lambdas(1, 50, 5), lambdas(1, 5, 50)), [pattern.format(2)])

    def test_one_side_stripped(self):
        library = user(7, "in_library", "/lib/libz.so.1")
        named = [user(40, "f"), user(60, "g"), user(5, "exported"), library]

        def stripped(ms):
            names = {"0x11a1": 40, "0x11c3": ms, "exported": 5}
            return [*(user(time, name, "/opt/app-stripped") for name, time in names.items()), library]

        self.assert_passes_both_ways(named, stripped(60))
        self.assertCountEqual([r["name"] for r in self.result["rows"]], ["[unnamed]", "exported", "in_library"])
        self.assertIn("the new side lacks symbols", self.stderr)
        self.assertEqual(self.failures(named, stripped(120)), ["[unnamed]"])
        self.assertEqual(self.failures(stripped(60), [*named, user(3, "h", "/lib/libz.so.1")]), ["h"])

    def test_a_stray_address_does_not_cost_a_new_row_its_name(self):
        stray = row([5000], *[[]] * 9, caller="0xffffffffc0001032")
        self.assertEqual(self.failures([stray], [steady(9, caller="f")]), ["f"])

    def test_one_side_stripped_by_lock(self):
        def locks(program, *rows):
            return side("lock", *(user(ms, "f", lock=name) for name, ms in rows), scope={"command": [program]})

        named = locks("./app", ("table_lock", 40), ("log_lock", 9), ("heap@f", 5))
        stripped = locks("./bare", ("bare+0x4040", 40), ("bare+0x4080", 9), (None, 5))
        derived = locks("./bare", ("bare+0x4040", 40), ("bare+0x4080", 9), ("heap@bare+0x11a0", 5))
        for sides in (named, stripped), (stripped, named), (named, derived):
            self.assertEqual([found[-2:] for found in self.matched(*sides, *GATE)], [(54, 54)])
        self.assertCountEqual([found[-2:] for found in self.matched(stripped, derived, *GATE)], [(49, 49), (5, 5)])

    def test_a_baseline_from_before_globals_had_derived_names(self):
        old = side("lock", steady(30, lock=None), steady(7, lock="inode.i_rwsem"))
        new = side("lock", steady(20, lock="global@f"), steady(10, lock="global@g"), steady(7, lock="inode.i_rwsem"))
        self.assertCountEqual([found[-2:] for found in self.matched(old, new, *GATE)], [(30, 30), (7, 7)])


class Libraries(GateCase):
    def test_one_static_name_in_two_libraries(self):
        for first, second, shown in ("liba.so", "libb.so.1", "libb.so"), ("a/x.so", "b/x.so", "b/x.so"):
            old = [user(100, "work", f"/old/{first}"), user(3, "work", f"/old/{second}")]
            new = [user(100, "work", f"/new/{first}"), user(12, "work", f"/new/{second}")]
            self.assertEqual(self.failures(old, new), ["work"])
            self.assertEqual(self.result["rows"][0]["key"]["dso"], shown)
            self.assertIn(f"gate failed: work in {shown} (pthread-mutex)", self.stderr)

    def test_libraries_and_programs_may_be_renamed_all_the_same(self):
        old, new = ([user(100, "work", f"/bench-{n}"), user(ms, "work", f"/lib-{n}.so")] for n, ms in (("a", 9), ("b", 3)))
        self.failures(old, new, status=0)
        self.assertEqual(self.failures(new, old), ["work"])

    def test_a_program_that_each_run_builds_in_a_new_directory(self):
        def builds(ms):
            return [row(*([ms * MS] * (n == run) for n in range(10)), caller="f", dso=f"/{run}/app") for run in range(10)]

        self.assertEqual(self.failures(builds(5), builds(10)), ["f"])


class NoPass(GateCase, perf.PerfCase):
    def test_no_format_says_passed_of_a_run_that_is_not_whole(self):
        for meta, status, cause in (
            ({"exit_status": 7}, 4, "exit status 7"),
            ({"stopped": "before_start"}, 3, "before its run began"),
            ({"stopped": "in_repeats"}, 3, "before its last run"),
            ({"perf_data": {"cut_short": True}}, 3, "cut short"),
        ):
            whole, flawed = callers(f=2), callers(f=2)
            flawed["meta"].update(meta)
            for form in "text", "markdown", "json":
                with self.subTest(cause=cause, form=form):
                    result = self.diff(flawed, whole, *GATE, "--format", form, status=status)
                    self.assertNotIn("passed", result.stdout)
                    self.assertIn("failed", result.stdout)
                    self.assertIn(cause, result.stdout)
                    self.assertIn(cause, result.stderr)
            with self.subTest(cause):
                self.assertIn(cause, self.diff(whole, flawed, status=4 if status == 4 else 0).stdout)
                merged = self.lockstat("merge", *self.files(whole, flawed)).stdout.encode()
                for budget in ["--fail-if", "wait_max>1s"], ["--fail-on-loss"]:
                    result = self.lockstat("contention", "-i", "-", *budget, input=merged, status=status)
                    self.assertIn(cause, result.stderr)

    def test_a_cut_perf_data(self):
        recording = perf.Recording()
        for n in range(1, 50):
            recording.wait(10_000 * n, 10_000 * n + 500)
        whole = recording.pipe()
        self.lockstat("contention", "-i", "-", "--fail-if", "wait_max>1s", input=whole)
        self.lockstat("contention", "-i", "-", "--fail-if", "wait_max>1s", input=whole[:-99], status=3)
        self.lockstat("contention", "-i", "-", "--fail-if", "wait_max>1ns", input=whole[:-99], status=1)
        result = self.lockstat("diff", SAMPLE, "-", *GATE, "--format", "json", input=whole[:-99], status=3)
        self.assertEqual(json.loads(result.stdout)["verdict"], "failed")
