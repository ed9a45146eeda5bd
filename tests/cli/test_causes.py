"""Causes, holds and the longest waits in saved profiles, and what explain makes of them."""

import csv
import io
import json

from tests import schema
from tests.cli.profiles import SAMPLE, SavedCase, blocked, document, entry, figures, stack
from tests.cli.runs import MS
from tests.cli.test_released import RELEASED, documents
from tests.support import words

KEYS = "addr,caller,holder,cause"
ESCAPE = "\x1b[2J\nforged"


def part(ms, holder, cause, holds=(), throttled=0, lock="table_lock", addr="0x1000", place="place"):
    """One wait of that length. The holds are in milliseconds too."""
    held = {
        "holds": len(holds),
        "hold_total_ns": sum(holds) * MS,
        "hold_max_ns": max(holds, default=0) * MS,
        "wait_throttled_ns": throttled * MS,
    }
    stacks = [{**stack([ms * MS], "reader"), **held, "holders": [{**stack([ms * MS], place), **held}]}]
    return entry([ms * MS], caller="reader+0x1", holder=holder, cause=cause, lock=lock, addr=addr, stacks=stacks, **held)


def long_wait(ms, lock="table_lock", **fields):
    def frames(name):
        return {"frames": [{"function": name, "offset": 1, "kernel": True}], "truncated": False}

    return {
        "wait_ns": ms * MS,
        "time": "2026-03-04T05:06:07.089Z",
        **{"comm": "client", "tid": 8, "pid": 7, "caller": "reader+0x1", "stack": frames("reader")},
        **{"lock": lock, "addr": "0x1000", "space": "kernel", "type": "mutex", "kind": None},
        **{"holder": "flush+0x2", "holder_comm": "flusher", "holder_tid": 9, "holder_stack": frames("write_out")},
        **{"cause": "io", "unfinished": False, "aborted": False},
        **fields,
    }


def with_causes(*parts, longest=None, **meta):
    made = document(KEYS, list(parts), holds=True, causes=True, locks=["kernel", "user"], **meta)
    made["totals"] = figures([each["wait_total_ns"] for each in parts])
    made["totals"] |= {name: sum(each[name] for each in parts) for name in ("holds", "wait_throttled_ns")}
    if longest is not None:
        made["longest"], made["meta"]["longest"] = longest, 3
    return made


def table(**more):
    return with_causes(
        part(600, "flush+0x2", "io", [200, 100], place="write_out"),
        part(300, "flush+0x2", "preempted", [60], throttled=200),
        part(100, "[none]", "wakeup"),
        part(8, "count+0x3", "running", [8], lock="stats_lock", addr="0x2000"),
        **more,
    )


class Figures(SavedCase):
    def setUp(self):
        super().setUp()
        self.path = self.write(table())

    def rows(self, *options, fields):
        profile = self.profile("-i", self.path, *options)
        self.assertEqual(schema.problems(profile), [])
        return [tuple(row[field] for field in fields) for row in profile["entries"]]

    def test_by_cause_the_parts_add_up(self):
        self.assertEqual(self.rows("-a", "cause", fields=("name", "wait_total_ns", "wait_throttled_ns", "waiters_avg")), [
            ("io", 600 * MS, 0, 0.6),
            ("preempted", 300 * MS, 200 * MS, 0.3),
            ("wakeup", 100 * MS, 0, 0.1),
            ("running", 8 * MS, 0, 0.008),
        ])

    def test_by_holder_the_holds_of_all_causes_are_joined(self):
        fields = "name", "holds", "hold_total_ns", "hold_avg_ns", "hold_max_ns"
        self.assertEqual(self.rows("-a", "holder", "-k", "hold_max", fields=fields), [
            ("flush+0x2", 3, 360 * MS, 120 * MS, 200 * MS),
            ("count+0x3", 1, 8 * MS, 8 * MS, 8 * MS),
            ("[none]", 0, 0, 0, 0),
        ])

    def test_a_filter(self):
        self.assertEqual(self.rows("-a", "cause", "-L", "stats_lock", fields=("cause",)), [("running",)])

    def test_text(self):
        text = words(self.report("-a", "holder", source=self.path))
        self.assertIn("flush+0x2 3 holds: 360.00 ms in all, 120.00 ms on average, 200.00 ms at most", text)

    def test_csv(self):
        first = next(csv.DictReader(io.StringIO(self.report("-a", "holder,cause", "--format", "csv", source=self.path))))
        self.assertEqual((first["cause"], first["holds"], first["hold_max_ns"]), ("io", "2", str(200 * MS)))

    def test_prometheus(self):
        text = self.report("-a", "holder,cause", "--format", "prometheus", source=self.path)
        self.assertRegex(text, r'\nlockstat_holds_total\{.*cause="io".*\} 2\n')
        self.assertRegex(text, r'\nlockstat_throttled_wait_seconds_total\{.*cause="preempted".*\} 0\.20*\n')

    def test_folded_stacks_are_the_holders_places_under_their_cause(self):
        self.assertRegex(self.report("-a", "holder,cause", "--format", "folded", source=self.path), r"io;write_out\S* 600000000\n")

    def test_merge(self):
        totals = json.loads(self.lockstat("merge", self.path, self.path).stdout)["totals"]
        figures = totals["holds"], totals["hold_total_ns"], totals["hold_max_ns"], totals["wait_throttled_ns"]
        self.assertEqual(figures, (8, 736 * MS, 200 * MS, 400 * MS))

    def test_diff(self):
        new = self.tmp / "new.json"
        new.write_text(json.dumps(with_causes(part(900, "flush+0x9", "io", [450]))))
        result = self.lockstat("diff", self.path, new, "-a", "holder,cause", "-F", "hold_max", "--format", "json")
        row = json.loads(result.stdout)["rows"][0]
        self.assertEqual((row["key"]["cause"], row["hold_max_ns"]["old"], row["hold_max_ns"]["new"]), ("io", 200 * MS, 450 * MS))

    def test_a_budget(self):
        options = "contention", "-i", self.path, "-a", "holder", "--fail-if"
        self.lockstat(*options, "hold_max>200ms")
        self.assertIn("hold_max is 200.00 ms for flush", self.lockstat(*options, "hold_max>199ms", status=1).stderr)

    def test_what_a_profile_did_not_measure_is_refused_and_not_taken_for_zero(self):
        for options in ["-a", "cause"], ["--fail-if", "hold_max>1s"], ["-F", "holds"], ["-k", "wait_throttled"], ["--longest", 1]:
            with self.subTest(options):
                result = self.lockstat("contention", "-i", SAMPLE, *options, status=2)
                self.assertRegex(result.stderr, "holder|cause|--longest")


class Longest(SavedCase):
    def listed(self, path, *options):
        profile = self.profile("-i", path, *options)
        self.assertEqual(schema.problems(profile), [])
        return [wait["wait_ns"] // MS for wait in profile["longest"]]

    def setUp(self):
        super().setUp()
        self.waits = [long_wait(600), long_wait(300), long_wait(8, "stats_lock", addr="0x2000")]
        self.path = self.write(table(longest=self.waits))

    def test_every_field_is_kept(self):
        self.assertEqual(self.profile("-i", self.path, "--longest", 3)["longest"], self.waits)

    def test_fewer_and_filtered(self):
        self.assertEqual(self.listed(self.path, "--longest", 2), [600, 300])
        self.assertEqual(self.listed(self.path, "--longest", 2, "-L", "stats_lock"), [8])

    def test_text(self):
        self.assertIn(
            "600.00 ms 2026-03-04T05:06:07.089Z client (8) in reader+0x1, for table_lock (mutex); "
            "held by flusher (9) in flush+0x2; io in write_out waiter reader holder write_out",
            words(self.report("--longest", 1, source=self.path)),
        )

    def test_merge_keeps_the_longest_of_all(self):
        other, merged = self.tmp / "other.json", self.tmp / "merged.json"
        other.write_text(json.dumps(table(longest=[long_wait(500), long_wait(1)])))
        merged.write_text(self.lockstat("merge", self.path, other).stdout)
        self.assertEqual(self.listed(merged, "--longest", 3), [600, 500, 300])


class Explain(SavedCase):
    def explain(self, profile, *options):
        return self.lockstat("explain", "-i", self.write(profile), *options).stdout

    def test_the_lock_its_holder_and_the_causes(self):
        text = words(self.explain(table(longest=[long_wait(600)])))
        self.assertIn("1. table_lock (mutex): 1.00 s in 3 waits, 99% of the waiting.", text)
        self.assertIn("waiting reader 1.00 s held by flush 90%, with 3 holds: 360.00 ms in all", text)
        self.assertRegex(text, "because io 60%: .* in write_out preempted 30%: .* CPU limit for 20% of the waiting wakeup 10%")
        self.assertIn("longest 600.00 ms at 05:06:07.089Z, client (8) behind flusher (9); io in write_out", text)
        self.assertNotIn("stats_lock", text)

    def test_readers_and_writers_of_one_lock_are_one_finding(self):
        sides = [part(300, "f", "running") | {"type": name} for name in ("rwsem:R", "rwsem:W")]
        self.assertIn("1. table_lock (rwsem): 600.00 ms in 2 waits", self.explain(with_causes(*sides)))

    def test_three_findings_or_with_verbose_all(self):
        locks = [part(200 + n, "f", "running", lock=f"lock{n}", addr=hex(n + 1)) for n in range(5)]
        self.assertEqual([self.explain(with_causes(*locks), *more).count("(mutex)") for more in ([], ["-v"])], [3, 5])

    def test_little_waiting_is_not_the_problem(self):
        cpu_time = {"running_ns": 900 * MS, "runnable_ns": 70 * MS, "throttled_ns": 30 * MS}
        text = words(self.explain(with_causes(part(49, "f", "running"), cpu_time=cpu_time)))
        self.assertRegex(text, r"^Locks are not the problem\..* 900.00 ms running.* 40.00 ms ready to run.* 30.00 ms throttled")

    def test_one_stall_in_a_long_quiet_run_is_a_finding(self):
        text = words(self.explain(with_causes(part(100, "f", "io"), duration_ns=3600 * 1000 * MS)))
        self.assertIn("but one of them took 100.00 ms. 1. table_lock", text)

    def test_a_deadlock_comes_first(self):
        text = self.explain(table(blocked=[blocked("a", 1, "b", 2, 1), blocked("b", 2, "a", 1, 1)]))
        self.assertTrue(text.startswith("Deadlock: 2 threads"), text)

    def test_text_from_traced_programs_stays_text(self):
        wait = long_wait(600, ESCAPE, comm=ESCAPE, holder=ESCAPE, holder_comm=ESCAPE, caller=ESCAPE)
        profile = with_causes(part(600, ESCAPE, "io", lock=ESCAPE, place=ESCAPE), longest=[wait])
        for text in self.explain(profile), self.report("--longest", 1, "-v", source=self.write(profile)):
            self.assertIn("forged", text)
            self.assertNotRegex(text, "\x1b|\nforged")

    def test_released_profiles_are_explained_as_far_as_they_go(self):
        for path in RELEASED:
            with self.subTest(path.name):
                text = words(self.explain(documents(path)[0].encode()))
                self.assertRegex(text, "To record that: lockstat explain|are not the problem")
                self.assertNotIn("because", text)

    def test_a_cause_that_a_later_release_adds(self):
        profile = with_causes(part(600, "f", "paged-out"))
        self.assertEqual(self.profile("-i", self.write(profile), "-a", "cause")["entries"][0]["cause"], "paged-out")
        self.assertIn("because [unknown] 100%", words(self.explain(profile)))
