"""Kinds, unsure rows and rules in each view of a saved profile, and names that fit the terminal."""

import csv
import json
import re

from tests import schema
from tests.cli.profiles import SAMPLE, SavedCase, document, entry, stack
from tests.terminal import Terminal

MS = 10**6
LONG = "shop::storage::Table<std::map<int, std::vector<long> >, shop::Policy>::find_or_insert<std::string>"
NOTE = "Some locks of this runtime are not seen."


def row(function, ms, type="condvar", skipped=("pthread_cond_wait",), **fields):
    frames = [{"function": name, "offset": 16, "kernel": False, "dso": "/opt/shop/bin/server"} for name in (function, "main")]
    stacks = [stack([ms * MS], *frames) | {"skipped": list(skipped)}]
    names = {"caller": f"{function}+0x10", "dso": "/opt/shop/bin/server", "via": skipped[-1]}
    return entry([ms * MS], space="user", type=type, stacks=stacks, **names, **fields)


def shop(lock_ms=40, gate_ms=300):
    locks = [
        row("sell", lock_ms, skipped=["pthread_cond_wait", "ObjectMonitor::enter"], kind="java-monitor"),
        row(LONG, 10, "libc-lock", ["__lll_lock_wait_private", "malloc"], kind="malloc-arena"),
    ]
    unsure = [
        row("unused_pool", 90_000, evidence="not-woken"),
        row("busy_pool", 9_000, evidence="woken"),
        row("gate_enter", gate_ms, evidence="handed-over"),
    ]
    idle = {"contended": 2, "wait_total_ns": 7 * 10**9, "types": ["futex", "join"]}
    types = ["condvar", "libc-lock", "futex", "join"]
    return document("caller", locks, locks=["user"], types=types, idle=idle, notes=[NOTE]) | {"unsure": unsure}


def callers(rows):
    return [each["caller"].partition("+")[0] for each in rows]


class Views(SavedCase):
    def test_text(self):
        self.assertRegex(
            self.report(source=self.write(shop())),
            r"(?s)java-monitor   sell\+0x10 \(/opt/shop/bin/server\)  via ObjectMonitor::enter\n"
            r".*malloc-arena .* via malloc\n.*Left out as idle: 2 waits, 7.00 s \(tracing with -Y futex,join shows them\)"
            rf".*\nUnsure: .*gate_enter.*\(handed-over\)\n.*busy_pool.*\(woken\)\n.*unused_pool.*\(not-woken\)\n.*\n{NOTE}\n",
        )
        outweighed = self.report(source=self.write(shop(lock_ms=100_000)))
        self.assertNotIn("Unsure", outweighed)
        self.assertRegex(outweighed, r"\nLeft out as unsure: 3 waits, 1m 39s \(-Y condvar shows them\)\n")

    def test_json_keeps_it_all_and_orders_unsure_rows_by_evidence_unless_k_is_given(self):
        path = self.write(shop())
        profile = self.profile("-i", path)
        self.assertEqual(schema.problems(profile), [])
        self.assertEqual(callers(profile["unsure"]), ["gate_enter", "busy_pool", "unused_pool"])
        first = profile["entries"][0]
        self.assertEqual((first["type"], first["kind"], first["via"]), ("condvar", "java-monitor", "ObjectMonitor::enter"))
        self.assertEqual(first["stacks"][0]["skipped"], ["pthread_cond_wait", "ObjectMonitor::enter"])
        self.assertEqual(callers(self.profile("-i", path, "-k", "wait_total")["unsure"])[0], "unused_pool")

    def test_csv_gains_columns_at_the_end_and_x_none(self):
        path = self.write(shop())
        head, first, _ = csv.reader(self.report("--format", "csv", "-v", source=path).splitlines())
        self.assertEqual((head[-3:], first[-2:]), (["stack", "kind", "via"], ["java-monitor", "ObjectMonitor::enter"]))
        self.assertEqual(first[head.index("type")], "condvar")
        self.assertRegex(self.report("-x,", source=path), r", condvar, sell\+0x10 \(/opt/shop/bin/server\)\n")

    def test_a_row_keeps_a_kind_and_a_via_only_if_all_its_waits_agree(self):
        rows = [row("a", 3, kind="x", skipped=["f"]), row("b", 2, kind="x", skipped=["g"]), row("c", 1)]
        found = self.profile("-i", self.write(document("caller", rows, locks=["user"])), "-a", "type")["entries"]
        self.assertEqual([(r.get("kind"), r.get("via"), r["contended"]) for r in found], [("x", None, 2), (None, "pthread_cond_wait", 1)])

    def test_top(self):
        terminal = Terminal(self, width=120)
        terminal.top("-i", self.write(shop()))
        terminal.expect(r"java-monitor +sell[\s\S]*^Unsure: .*\n.* - .*gate_enter.*\(handed-over\)[\s\S]*idle: 7\.00 s\n" + NOTE)
        terminal.expect(r"malloc-arena .*find_or_insert<>\+0x10")
        terminal.press("Down", "Down", "Enter")
        terminal.expect(r"300\.00 ms \(unsure\)[\s\S]*^  gate_enter\+0x10")
        terminal.press("q")
        terminal.expect_restored(0)

    def diff(self, old, new, *options, status=0):
        paths = [self.tmp / "old.json", self.tmp / "new.json"]
        for path, profile in zip(paths, (old, new)):
            path.write_text(json.dumps(profile))
        return self.lockstat("diff", *paths, *options, status=status)

    def test_a_comparison_shows_unsure_rows_and_judges_none(self):
        sides = shop(), shop(gate_ms=3000)
        for form in "text", "markdown":
            text = self.diff(*sides, "--fail-above", "10%", "--format", form).stdout
            self.assertRegex(text, r"(?s)sell \(java-monitor\).*Gate passed.*Unsure: .*\+900.0%.*busy_pool.*unused_pool")
        found = json.loads(self.diff(*sides, "--format", "json").stdout)
        self.assertEqual([each["name"] for each in found["unsure"]], ["gate_enter", "busy_pool", "unused_pool"])
        self.assertEqual({each["kind"] for each in found["rows"]}, {"java-monitor", "malloc-arena"})

    def test_a_baseline_from_before_the_rules_does_not_fail_a_lock_on_a_condvar(self):
        new = shop()
        new["meta"]["rules"] = {"digest": "1"}
        old = document("caller", new["entries"][1:], locks=["user"])
        result = self.diff(old, new, "--fail-above", "10%")
        self.assertIn("could not see them: the waits of type condvar", result.stderr)
        self.assertIn("recorded with different rules", result.stderr)

    def test_merging_keeps_the_evidence_and_each_note_once(self):
        path = self.write(shop())
        merged = json.loads(self.lockstat("merge", path, path, "-o", "-").stdout)
        self.assertEqual([(r["evidence"], r["contended"]) for r in merged["unsure"]], [("handed-over", 2), ("woken", 2), ("not-woken", 2)])
        self.assertEqual((merged["meta"]["notes"], merged["meta"]["idle"]["types"]), ([NOTE], ["futex", "join"]))


class Fitting(SavedCase):
    def lines(self, width, *options):
        text = self.report(*options, source=self.write(shop()), prefix=("env", f"COLUMNS={width}"))
        return text.splitlines()

    def test_every_line_fits_and_keeps_the_end_of_the_name(self):
        for width in 80, 100, 132:
            with self.subTest(width):
                lines = self.lines(width)
                self.assertLessEqual(max(map(len, lines)), width, "\n".join(lines))
                self.assertRegex("\n".join(lines), r"malloc-arena .*insert<>\+0x10[\s\S]*Names are shortened")

    def test_a_terminal_gives_its_own_width(self):
        terminal = Terminal(self, width=120)
        terminal.enter(f"{self.program} contention -i {self.write(shop())}")
        terminal.expect(r"malloc-arena  \.\.\.Table<>::find_or_insert<>\+0x10 \(server\)  via malloc$")

    def test_v_a_pipe_and_json_keep_names_whole(self):
        self.assertIn(f"malloc-arena   {LONG}+0x10 (/opt/shop/bin/server)", "\n".join(self.lines(80, "-v")))
        self.assertIn(LONG, self.report(source=self.write(shop())))
        self.assertIn(LONG, "".join(self.lines(80, "-q")))
        self.assertIn(LONG, "".join(self.lines(80, "--format", "json")))

    def test_a_report_of_the_kernel_is_as_it_was(self):
        self.assertEqual(self.report(prefix=("env", "COLUMNS=40")), self.report())


class Options(SavedCase):
    def found(self, *options):
        profile = self.profile("-i", self.write(shop()), *options)
        return callers(profile["entries"]), callers(profile["unsure"])

    def rules(self, content):
        path = self.tmp / "own.rules"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def test_y_takes_a_kind_or_a_type(self):
        self.assertEqual(self.found("-Y", "java-monitor"), (["sell"], []))
        self.assertEqual(self.found("-Y", "python-gil"), ([], []))
        self.assertEqual(self.found("-Y", "condvar"), (["unused_pool", "busy_pool", "gate_enter", "sell"], []))
        self.refused(["contention", "-i", self.write(shop()), "-Y", "java-monitr"], 2, "'java-monitr'")
        self.refused(["contention", "-i", self.write(shop()), "-Y", "futex"], 2, "without idle waits")
        self.refused(["contention", "-Y", "java-monitor"], 2, "add -u")

    def test_s_and_exclude_are_opposites_and_see_skipped_frames(self):
        self.assertEqual(self.found("-S", "ObjectMonitor,_pool"), (["sell"], ["busy_pool", "unused_pool"]))
        self.assertEqual(self.found("--exclude", "ObjectMonitor,_pool"), ([LONG], ["gate_enter"]))

    def test_the_last_rule_decides(self):
        self.assertEqual(self.found("--idle-frame", "*_pool,gate_*", "--lock-frame", "gate_enter"), (["main", "sell", LONG], []))
        rules = self.rules("unsure ObjectMonitor::enter\nidle shop::storage::Table::find_or_insert\n")
        self.assertEqual(self.found("--rules", rules), ([], ["gate_enter", "busy_pool", "unused_pool", "sell"]))

    def test_a_rule_that_matches_nothing_is_pointed_out(self):
        path, rules = self.write(shop()), self.rules("idle absent\n")
        result = self.lockstat("contention", "-i", path, "--lock-frame", "gate_enter,enter", "--rules", rules)
        self.assertEqual(re.findall(r"warning: (.*) matched no stack", result.stderr), [f"--rules {rules}", "--lock-frame 'enter'"])
        self.assertEqual(self.lockstat("contention", "-i", path, "--rules", self.rules("idle absent\nidle sell\n")).stderr, "")

    def test_an_idle_rule_that_takes_in_a_mutex_says_so(self):
        for options, is_noted in {
            ("--idle-frame", "shop::*"): True,
            ("--idle-frame", "*_pool"): False,
            ("--rules", self.rules("idle main type=libc-lock")): False,
        }.items():
            with self.subTest(options):
                self.assertEqual("Your idle rules" in self.report(*options, source=self.write(shop())), is_noted)

    def test_rules_that_leave_nothing_are_named_as_the_cause(self):
        result = self.lockstat("contention", "-i", self.write(shop()), "--idle-frame", "main")
        self.assertEqual(result.stderr, "lockstat: no waits: all were left out as idle; try without your own rules\n")
        self.assertIn("Your idle rules", result.stdout)

    def test_a_profile_that_is_judged_twice_names_both_sets_of_rules(self):
        first = self.profile("-i", self.write(shop()), "--idle-frame", "busy_pool")
        second = self.profile("-i", self.write(first), "--idle-frame", "unused_pool", "--lock-frame", "gate_enter")["meta"]["rules"]
        self.assertEqual((second["idle_frames"], second["lock_frames"]), (["busy_pool", "unused_pool"], ["gate_enter"]))
        alone = self.profile("-i", self.write(shop()), "--idle-frame", "unused_pool", "--lock-frame", "gate_enter")
        self.assertNotEqual(second["digest"], alone["meta"]["rules"]["digest"])

    def test_y_says_when_a_profile_has_only_some_of_a_type(self):
        profile = shop()
        profile["meta"]["idle"]["types"] = ["condvar"]
        profile["meta"]["types"].append("sleep")
        profile["meta"]["sleeps"] = [{"call": "clock_nanosleep", "count": 1, "total_ns": 5}]
        for type, warning in {"condvar": "no rows for the idle waits", "sleep": "no rows for the naps", "libc-lock": "^$"}.items():
            with self.subTest(type):
                self.assertRegex(self.lockstat("contention", "-i", self.write(profile), "-Y", type).stderr, warning)

    def test_a_file_as_people_save_it(self):
        clean = "# ours\nlock gate gate_enter type=condvar\nidle busy_pool unused_pool\n"
        forms = [
            clean,
            "\ufeff" + clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r").replace(" ", "\t"),
            "\n  LOCK  gate 'gate_enter'  Type=\"condvar\"  # why\nidle \"*_pool\"",
            b"# caf\xe9\n" + clean.encode(),
        ]
        for form in forms:
            with self.subTest(form):
                self.assertEqual(self.found("--rules", self.rules(form)), (["main", "sell", LONG], []))

    def test_a_bad_file_is_refused_with_its_line(self):
        for line, fragment in {
            "lok gate f": "not with 'lok'",
            "lock f": "a kind and then",
            "lock gate_* f": "a kind and then",
            "lock a::f b::g": "a kind and then",
            "lock futex f": "is a type",
            "idle": "matches nothing",
            "idle type=sem": "matches nothing",
            "idle f type=semm": "unknown type 'semm'",
            "idle f type=sem, futex": "lacks a value",
            "idle f type = sem": "no space around",
            "idle f language=java": "unknown language",
            "idle f depth=2": "unknown depth",
            "idle f fiel=x": "unknown condition 'fiel='",
            "idle f,g": "has a comma",
            "idle f note=x": "no note is called 'x'",
            'idle "f': "not closed",
            "idle \u201cf\u201d": "curly quote",
            "idle f\u00a0g": "no-break space",
            "note x": "text in quotes",
        }.items():
            with self.subTest(line):
                self.refused(["contention", "-u", "--rules", self.rules(f"# a\r\n\r\n{line}\n")], 2, "own.rules:3: ", fragment)
        self.refused(["contention", "--rules", self.rules("idle f\n".encode("utf-16"))], 2, "UTF-16")
        self.refused(["contention", "--rules", "/dev/zero"], 2, "over 1 MiB")
        self.refused(["contention", "--rules", self.tmp / "absent"], 3, "No such file")

    def test_what_cannot_be_answered_is_refused(self):
        bare = document("type", [entry(space="user", type="futex")], locks=["user"])
        self.refused(["contention", "-i", self.write(bare), "--idle-frame", "f"], 2, "lacks the stacks")
        self.refused(["contention", "-i", SAMPLE, "--no-builtin-rules"], 2, "--no-builtin-rules")
        self.refused(["contention", "--children"], 2, "add -p PID")
