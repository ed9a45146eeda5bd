"""What each format prints."""

import csv
import io
import json
import unicodedata

from tests.cli.profiles import SavedCase, document, entry, figures, sample, totals

FIGURES = (
    "contended,unfinished,aborted,wait_total_ns,wait_max_ns,wait_min_ns,wait_avg_ns,"
    "wait_p50_ns,wait_p99_ns"
)


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


class Text(SavedCase):
    def assert_lines(self, args, *lines):
        self.assertEqual(self.report(*args.split()).split("\n"), [*lines, ""])

    def test_by_caller(self):
        self.assert_lines(
            "-a caller",
            " contended   total wait     max wait     avg wait         type   caller",
            "",
            "         4      1.85 s       1.50 s     462.50 ms        mutex   pipe_ioctl+0x32"
            "  (1 unfinished)",
            "         1      2.00 ms      2.00 ms      2.00 ms      rwsem:R   ext4_map_blocks+0x8a"
            "  (1 aborted)",
            "         4      8.30 us      5.00 us      2.08 us     rwlock:W   copy_process+0x1f0",
            "         1       800 ns       800 ns       800 ns     rwlock:R   do_wait+0x55",
            "",
            "10 waits, 1.85 s in all, over 2.00 s  (1 unfinished)  (1 aborted)",
        )

    def test_by_task_with_chosen_figures(self):
        self.assert_lines(
            "-t -F unfinished,aborted,wait_min",
            "unfinished    aborted     min wait          pid   comm",
            "",
            "         1          0      1.50 s          4711   waiter",
            "         0          1      2.00 ms         4712   writer",
            "         0          0      1.00 us           90   sh",
            "         0          0       800 ns            -   kworker/0:1",
            "",
            "10 waits, 1.85 s in all, over 2.00 s  (1 unfinished)  (1 aborted)",
        )

    def test_by_address_sorted_and_trimmed(self):
        self.assert_lines(
            "-l -F wait_max -k contended -E 2",
            "    max wait  contended            address   symbol",
            "",
            "     5.00 us          5   ffffffff83000040   tasklist_lock (rwlock)",
            "     1.50 s           4   ffff888000001000   (mutex)  (1 unfinished)",
            "",
            "10 waits, 1.85 s in all, over 2.00 s  (1 unfinished)  (1 aborted)"
            "; showing 2 of 3 rows",
        )

    def test_stacks(self):
        self.assert_lines(
            "-a caller -qv -E2 -F contended",
            "         4        mutex   pipe_ioctl+0x32  (1 unfinished)",
            "\t\t\t3 waits, 1.80 s  (1 unfinished)",
            "\t\t\t  pipe_ioctl+0x32",
            "\t\t\t  do_syscall_64+0x40",
            "\t\t\t1 wait, 50.00 ms",
            "\t\t\t  pipe_ioctl+0x32",
            "\t\t\t  io_submit+0x10",
            "\t\t\t  [truncated]",
            "",
            "         1      rwsem:R   ext4_map_blocks+0x8a  (1 aborted)",
            "\t\t\t1 wait, 2.00 ms  (1 aborted)",
            "\t\t\t  ext4_map_blocks+0x8a [ext4]",
            "\t\t\t  do_syscall_64+0x40",
        )

    def test_histogram(self):
        self.assert_lines(
            "--lock-cgroup -q --hist -Y rwlock:W -F contended",
            "         4   /",
            f"\t      512 ns to    1.02 us          1 |{'#' * 20:40}|",
            f"\t     1.02 us to    2.05 us          2 |{'#' * 40:40}|",
            f"\t     2.05 us to    4.10 us          0 |{'':40}|",
            f"\t     4.10 us to    8.19 us          1 |{'#' * 20:40}|",
        )

    def test_separated_as_perf(self):
        self.assert_lines(
            "-a caller -x, -E 2",
            "# output: contended, total wait, max wait, avg wait, type, caller",
            "4, 1850000000, 1500000000, 462500000, mutex, pipe_ioctl+0x32",
            "1, 2000000, 2000000, 2000000, rwsem:R, ext4_map_blocks+0x8a",
        )
        self.assert_lines(r"-t -x \t -q -E 1 -F avg_wait", "1500000000\t 4711\t waiter")

    def test_options_of_perf_that_are_not_needed_change_nothing(self):
        self.assertEqual(self.report("-b", "-f", "--stack-skip", "3"), self.report())


class Csv(SavedCase):
    def test_exact_bytes(self):
        self.assertEqual(
            self.report("--format=csv", "-a", "task,addr", "-Y", "rwlock", "-q"),
            f"{FIGURES},tid,pid,comm,addr,lock,type\r\n"
            "4,0,0,8300,5000,1000,2075,1088,5000,90,90,sh,0xffffffff83000040,tasklist_lock,rwlock:W"
            "\r\n1,0,0,800,800,800,800,800,800,,,kworker/0:1,0xffffffff83000040,tasklist_lock,"
            "rwlock:R\r\n",
        )

    def test_agrees_with_json(self):
        rows = csv_rows(self.report("--format", "csv"))
        for row, expected in zip(rows, sample()["entries"], strict=True):
            self.assertEqual(row, {k: "" if expected[k] is None else str(expected[k]) for k in row})

    def test_a_line_for_each_stack(self):
        rows = csv_rows(self.report("--format", "csv", "-a", "caller", "-v", "-E", "1"))
        self.assertEqual(
            [(row["contended"], row["stack"]) for row in rows],
            [
                ("3", "pipe_ioctl+0x32;do_syscall_64+0x40"),
                ("1", "pipe_ioctl+0x32;io_submit+0x10;[truncated]"),
            ],
        )


class Json(SavedCase):
    def test_every_figure_of_a_row(self):
        profile = json.loads(self.report("--format", "json", "-a", "type", "-Y", "rwlock:W"))
        waits = figures([1000, 1100, 1200, 5000])
        waits.update(wait_avg_ns=2075, wait_p50_ns=1088, wait_p99_ns=5000)
        frame = {"function": "copy_process", "offset": 0x1F0, "kernel": True}
        stack = {"frames": [frame], "truncated": False, **waits}
        row = {"name": "rwlock:W", "space": "kernel", "type": "rwlock:W", "stacks": [stack]}
        waits["waiters_avg"] = 0.000004
        self.assertEqual(profile["entries"], [{**row, **waits}])
        self.assertEqual(profile["totals"], waits)
        self.assertEqual(profile["meta"]["aggregate"], ["type"])
        self.assertEqual(profile["meta"]["filters"], {"types": ["rwlock:W"]})

    def test_sort_keys(self):
        for key, names in (
            ("contended", ["sh", "writer", "kworker/0:1", "waiter"]),
            ("contended,wait_max", ["writer", "sh", "waiter", "kworker/0:1"]),
            ("aborted", ["writer", "kworker/0:1", "sh", "waiter"]),
        ):
            with self.subTest(key):
                profile = json.loads(self.report("--format", "json", "-t", "-k", key))
                self.assertEqual([name for name, _ in totals(profile)], names)


class HostileNames(SavedCase):
    # Each name, and how it is shown.
    NAMES = {
        "\x1b[2J\x07": r"\x1b[2J\x07",
        "a\r\nb\tc": r"a\x0d\x0ab\x09c",
        "\x9b31m\x7f": r"\xc2\x9b31m\x7f",
        "\u202egpj.exe": r"\xe2\x80\xaegpj.exe",
        **{name: name for name in ('a,"b";c', "%s%n", "caf\u00e9", "\\", "")},
        **{name: name for name in ("=1+1", " =1", "+1", "-1", "@SUM(1)")},
    }
    FORMULAS = ("=1+1", " =1", "+1", "-1", "@SUM(1)")

    def shown(self, *args):
        rows = []
        for tid, name in enumerate(self.NAMES):
            waits = [1000 - tid]
            stack = {"frames": [{"function": name, "offset": 0, "dso": name}], **figures(waits)}
            rows.append(entry(waits, comm=name, tid=tid, pid=1, stacks=[stack]))
        meta = {"scope": {"command": list(self.NAMES)}, "later": dict.fromkeys(self.NAMES)}
        meta["duration_ns"] = 10_000
        text = self.report(*args, source=self.write(document("task", rows, **meta)))
        controls = {c for c in text.replace("\r\n", "") if unicodedata.category(c) in ("Cc", "Cf")}
        self.assertLessEqual(controls, {"\n", "\t"})
        return text

    def defused(self):
        return [f"'{name}" if name in self.FORMULAS else name for name in self.NAMES.values()]

    def test_text(self):
        lines = self.shown("-q", "-F", "contended").splitlines()
        self.assertEqual([line[26:] for line in lines], list(self.NAMES.values()))
        self.assertIn("\t  \\x1b[2J\\x07 (\\x1b[2J\\x07)\n", self.shown("-v"))

    def test_csv(self):
        rows = csv_rows(self.shown("--format", "csv", "-v"))
        self.assertEqual([row["comm"] for row in rows], self.defused())
        self.assertEqual([r for r in rows if r["stack"].lstrip().startswith(tuple("=+-@"))], [])

    def test_separated(self):
        lines = self.shown("-x,", "-q", "-F", "contended").splitlines()
        names = [name.replace(",", r"\x2c").replace('"', r"\x22") for name in self.defused()]
        self.assertEqual(
            [line.split(",") for line in lines],
            [["1", f" {tid}", f" {name}"] for tid, name in enumerate(names)],
        )

    def test_json(self):
        profile = json.loads(self.shown("--format", "json"))
        names = list(self.NAMES.values())
        self.assertEqual([row["comm"] for row in profile["entries"]], names)
        self.assertEqual(profile["meta"]["scope"]["command"], names)
        self.assertEqual(list(profile["meta"]["later"]), names)


class Notes(SavedCase):
    def run_on(self, profile, *args):
        return self.lockstat("contention", "-i", self.write(profile), *args)

    def test_an_empty_result_says_why(self):
        for meta, reason in (
            ({}, "under load"),
            ({"scope": {"cpus": [1]}}, "widen it"),
            ({"scope": {"pids": [1]}}, "the process never waited.*-u shows"),
            ({"scope": {"command": ["true"]}}, "the command never waited"),
            ({"scope": {"command": ["/bin/sleep", "5"]}}, "only sleep itself"),
            ({"filters": {"types": ["mutex"]}}, "none passed the filters"),
        ):
            with self.subTest(meta):
                result = self.run_on(document("caller", [], **meta))
                self.assertEqual(result.stdout, "No lock contention seen in 1.00 s\n")
                self.assertRegex(result.stderr, rf"\Alockstat: .*{reason}.*\n\Z")

    def test_an_empty_result_is_well_formed(self):
        empty = document("caller", [])
        self.assertEqual(self.run_on(empty, "--format", "csv").stdout, f"{FIGURES},type,caller\r\n")
        profile = json.loads(self.run_on(empty, "--format", "json").stdout)
        self.assertEqual((profile["entries"], profile["totals"]["contended"]), ([], 0))
        self.assertEqual(self.report("-q", source=self.write(empty)), "")

    def test_loss_is_one_warning_even_when_quiet(self):
        profile = sample()
        profile["lost"].update(stack=1, table=20, missed_events=300)
        result = self.run_on(profile, "-q", "--format", "json")
        self.assertRegex(result.stderr, r"\A.*warning: 1 wait .*, 20 waits .*raise -M.*\n\Z")
        self.assertEqual(json.loads(result.stdout)["lost"], {**profile["lost"], "total": 21})
        self.assertIn("300 lock events", self.run_on(profile).stderr)

    def test_the_advice_fits_the_loss(self):
        for locks, cause, from_ring in (("user", "slot", False), ("user", "stack", True), ("kernel", "table", False)):
            with self.subTest(locks=locks, cause=cause):
                profile = document("caller", [], locks=[locks], **({"user_stacks": {}} if locks == "user" else {}))
                profile["lost"][cause] = 1
                warning = self.run_on(profile, "-q").stderr
                self.assertEqual(("raise -M" in warning, "narrow the scope" in warning), (True, from_ring), warning)

    def test_stacks_that_were_not_recorded(self):
        result = self.run_on(document("task", [entry(comm="a", tid=1, pid=1)]), "-v")
        self.assertRegex(result.stderr, r"\A.*no stacks.*record it with -v.*\n\Z")
