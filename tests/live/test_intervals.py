"""-I: each interval's own figures, which add up to the whole run's."""

import csv
import io
import json
import time

from tests import schema
from tests.live.support import (
    BY_THE_CLOCK,
    MS,
    MUTEX,
    WORKLOAD,
    Workload,
    count,
    eventually,
    function,
    host_only,
    timed_waits,
)
from tests.live.user_support import PROGRAMS, WAITS, UserCase, functions
from tests.support import TIMEOUT

SUMS = ("contended", "aborted", "wait_total_ns")


def entries_of(intervals, wanted):
    return [[e for e in interval["entries"] if wanted(e)] for interval in intervals]


def written(stream):
    return [json.loads(line) for line in stream.read_text().splitlines()]


def written_so_far(stream):
    """The intervals in a file that is still growing, without one that is half written."""
    return [json.loads(line) for line in stream.read_text().split("\n")[:-1]]


def let_storm(process, stream, waits):
    """Starts a paused storm. However slow the machine, it makes so many waits, in several intervals."""
    Workload(process).resume()
    time.sleep(1)
    eventually(lambda: sum(bool(i["entries"]) for i in written_so_far(stream)) > 5)
    eventually(lambda: sum(i["totals"]["contended"] for i in written_so_far(stream)) > waits)
    process.terminate()


def in_pipe_ioctl(entry):
    return function(entry) == "pipe_ioctl"


class IntervalCase(UserCase):
    def intervals(self, length, *arguments, stuck=()):
        """`stuck` has a test for the row of each wait in which the COMMAND pauses. It goes on when
        three intervals have shown that row, because a slow machine merges intervals."""
        words = ["timeout", "-s", "KILL", TIMEOUT, self.program, "contention", "--format", "json", "-I", length]
        log = self.tmp / "stderr"
        with log.open("w") as stderr:
            process = self.spawn(*words, *arguments, stderr=stderr)
        found, awaited = [], list(stuck)
        for line in process.stdout:
            found.append(json.loads(line))
            if awaited and sum(map(bool, entries_of(found, awaited[0]))) >= 3:
                del awaited[0]
                Workload(process).resume()
        status = process.wait()
        self.stderr = log.read_text()
        self.assertEqual((status, awaited), (0, []), self.stderr)
        self.assertEqual([i["meta"]["interval"]["number"] for i in found], list(range(1, len(found) + 1)))
        return found

    def assert_spread(self, intervals, wanted, timed_ns, at_least_ns):
        """One long wait: it shows while it is stuck, and is counted once, where it ends."""
        spanned = [
            (interval, self.only(rows))
            for interval, rows in zip(intervals, entries_of(intervals, wanted))
            if rows
        ]
        *stuck, (ending, last) = spanned
        self.assertGreaterEqual(len(stuck), 2)
        for _, entry in stuck:
            self.assertEqual((entry["contended"], entry["unfinished"], entry["histogram"]), (0, 1, []))
        for interval, entry in stuck[1:]:
            self.assertEqual(entry["wait_total_ns"], interval["meta"]["duration_ns"])
        self.assertEqual(last["contended"], 1)
        woken = [e for e in ending["entries"] if e.get("holder") == "[none]" and e["owner_tid"] == last["owner_tid"]]
        parts = [entry for _, entry in spanned] + woken
        self.assertEqual(last["wait_max_ns"], sum(entry["wait_total_ns"] for entry in parts))
        self.assert_as_timed(last["wait_max_ns"], timed_ns, at_least_ns)


class Intervals(IntervalCase):
    def test_a_kernel_wait_and_a_user_wait_are_split_over_the_intervals_that_they_span(self):
        def in_user_lock(entry):
            return (entry["comm"], entry["space"]) == ("mutex", "user")

        script = f"{WORKLOAD} mutex --hold 900 --pause blocked && {WAITS} hold=900 stuck"
        options = ["--locks", "kernel,user", "-a", "caller,task", "--user-stacks"]
        found = self.intervals("150ms", *options, "--", "sh", "-c", script, stuck=[in_pipe_ioctl, in_user_lock])
        kernel, user = timed_waits(self.stderr)
        self.assert_spread(found, in_pipe_ioctl, kernel["ns"], 900 * MS)
        self.assert_spread(found, in_user_lock, user["ns"], 900 * MS)
        for rows in entries_of(found, in_pipe_ioctl):
            for entry in rows:
                self.assertIn("count_pipe_bytes", functions(self.only(entry["stacks"])["frames"]))

    def test_no_wait_of_a_storm_is_lost_or_doubled_at_a_boundary(self):
        workload = self.workload("mutex-storm", "--seconds", TIMEOUT, "--pause", "start")
        workload.reach("start")
        options = ["-a", "caller,task", "-Y", MUTEX, "-S", "pipe_", "-p", workload.pid]
        saved, stream = self.tmp / "whole.json", self.tmp / "intervals.jsonl"
        whole, cut = self.tracers(options, [*options, "-I", "10ms", "--output", stream, "--save", saved])
        let_storm(workload.process, stream, 200)
        whole = whole.result()
        self.assertEqual(cut.process.wait(), 0)
        found = written(stream)
        added = json.loads(saved.read_text())

        self.assertGreater(len(found), 5)
        for figure in SUMS:
            self.assertEqual(sum(i["totals"][figure] for i in found), added["totals"][figure])
        self.assert_consistent(added)
        self.assertEqual(added["totals"]["unfinished"], 0)
        # The other tracer has its own clock readings, but sees the same waits.
        skipped = whole["lost"]["missed_events"] + added["lost"]["missed_events"]
        self.assertGreater(count(whole["entries"]), 100)
        self.assertAlmostEqual(count(added["entries"]), count(whole["entries"]), delta=skipped)


@host_only(BY_THE_CLOCK)
class HostOnly(IntervalCase):
    def test_a_futex_storm_adds_up_too(self):
        process = self.spawn("sh", "-c", f"read go; exec {PROGRAMS / 'loads'} sleepers {TIMEOUT}")
        options, stream = ["-u", "-p", process.pid], self.tmp / "stream"
        whole, cut = self.tracers(options, [*options, "-I", "10ms", "--output", stream])
        let_storm(process, stream, 1000)
        whole = whole.result()
        self.assertEqual(cut.process.wait(), 0)
        found = written(stream)

        def waits(profiles):
            return sum(p["totals"]["contended"] + p["lost"]["slot"] for p in profiles)

        self.assertGreater(waits([whole]), 1000)
        self.assertEqual(waits(found), waits([whole]))

    def test_a_holder_is_charged_in_each_interval_that_it_holds_on(self):
        def held_in_the_fault(entry):
            return entry["holder"].startswith("handle_userfault")

        command = [WORKLOAD, "mutex", "--hold", 500, "--pause", "blocked"]
        found = self.intervals("100ms", "-a", "holder,owner", "-Y", MUTEX, "--", *command, stuck=[held_in_the_fault])
        (timed,) = timed_waits(self.stderr)
        self.assert_spread(found, held_in_the_fault, timed["ns"], 500 * MS)
        self.assertGreaterEqual(sum("blocked" in i["meta"] for i in found), 3)
        for interval in found:
            self.assertEqual(schema.problems(interval), [])

    def test_a_wait_that_outlasts_the_run_is_counted_in_the_last_interval(self):
        found = self.intervals("100ms", "-d", "0.5", "-Y", MUTEX, "--", WORKLOAD, "mutex", "--hold", 5000)
        rows = [r for each in entries_of(found, in_pipe_ioctl) for r in each]
        self.assertEqual([(r["contended"], r["unfinished"]) for r in rows[-2:]], [(0, 1), (1, 1)])
        self.assertEqual(rows[-1]["wait_max_ns"], sum(r["wait_total_ns"] for r in rows))

    def test_a_small_stack_table_is_renewed_and_a_stuck_wait_keeps_its_stack(self):
        script = f"{WORKLOAD} mutex --hold 1500 & sleep 0.3; {WORKLOAD} churn --seconds 1; wait"
        saved = self.tmp / "whole.json"
        found = self.intervals("20ms", "-M", 8, "--save", saved, "--", "sh", "-c", script)
        stuck = [e for rows in entries_of(found, in_pipe_ioctl) for e in rows]
        self.assertEqual(count(stuck), 1)
        self.assertEqual(sum(e["wait_total_ns"] for e in stuck), stuck[-1]["wait_max_ns"])
        self.assertEqual(len({json.dumps(e["stacks"][0]["frames"]) for e in stuck}), 1)
        entries = json.loads(saved.read_text())["entries"]
        self.assertGreater(sum(len(entry["stacks"]) for entry in entries), 2 * 8)

    def test_text_and_csv_say_when(self):
        command = ["-I", "100ms", "-Y", MUTEX, "--", WORKLOAD, "mutex", "--hold", 300]
        text = self.lockstat("contention", *command).stdout
        self.assertRegex(text, r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\n.*\n\n +0 .*pipe_ioctl.*\(1 unfinished\)")
        rows = list(csv.DictReader(io.StringIO(self.lockstat("contention", "--format", "csv", *command).stdout)))
        rows = [row for row in rows if row["caller"].startswith("pipe_ioctl")]
        self.assertEqual([row["contended"] for row in rows], ["0"] * (len(rows) - 1) + ["1"])
        self.assertEqual([row["time"] for row in rows], sorted({row["time"] for row in rows}))
        self.assertEqual(rows[1]["wait_total_ns"], rows[1]["duration_ns"])

    def test_each_interval_is_in_the_file_before_the_run_ends(self):
        stream = self.tmp / "stream"
        tracer = self.tracer("-I", "20ms", "-a", "addr", "--output", stream)
        eventually(lambda: len(written_so_far(stream)) >= 3)
        self.workload("mutex", "--hold", 10).finish()
        eventually(lambda: any(count(interval["entries"]) for interval in written_so_far(stream)))
        tracer.process.terminate()
        self.assertEqual(tracer.process.wait(), 0)
        self.assertEqual(stream.stat().st_mode & 0o777, 0o600)
        self.refused(["contention", "-i", stream], 3, "a profile for each interval")

    def test_a_budget_is_of_the_whole_run_and_bad_options_are_refused(self):
        command = ["-I", "50ms", "-Y", MUTEX, "--", WORKLOAD, "mutex", "--hold", 300]
        self.lockstat("contention", "--fail-if", "wait_total>200ms", *command, status=1)
        self.refused(["contention", "-I", "1ms"], 2, "at least 10ms")
        self.refused(["contention", "-I", 1, "--format", "folded"], 2, "whole run")
        self.refused(["contention", "-I", 1, "--repeat", 2, "-d", 1], 2, "cannot be combined")
        self.refused(["contention", "-I", 1, "-i", "any"], 2, "--interval")
