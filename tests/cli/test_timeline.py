"""--timeline and the waiting over time, from recordings whose every wait is known; and what is refused."""

import json
import random

from tests import schema
from tests.cli.perf_data import EPOCH, HARDIRQ, LOCK, OTHER_LOCK, SPIN, WAITER, PerfCase, Recording, stack
from tests.cli.profiles import SAMPLE
from tests.traces import Trace, area, totals

MS = 1_000_000


def three_threads():
    recording = Recording()
    recording.comm(None, 101, "second", pid=WAITER)
    recording.comm(None, 200, "other")
    recording.begin(100)
    recording.begin(150, tid=101, pid=WAITER, frames=stack("write_pipe"))
    recording.wait(160, 170, SPIN, OTHER_LOCK, tid=200)
    recording.end(300)
    recording.begin(300)
    recording.end(400, tid=101, pid=WAITER)
    recording.end(500, ret=-4)
    return recording


def crowd(waits):
    """Threads wait at random, and one waits all through."""
    recording, chance, waiting = Recording(), random.Random(1), {}
    recording.begin(1, tid=99)
    for time in range(2, 2 * waits):
        tid = chance.randrange(1000, 1020)
        if tid in waiting:
            recording.end(time, waiting.pop(tid), tid=tid)
        else:
            waiting[tid] = LOCK + 64 * chance.randrange(60)
            recording.begin(time, lock=waiting[tid], tid=tid)
    for tid, lock in (*waiting.items(), (99, LOCK)):
        recording.end(2 * waits + MS, lock, tid=tid)
    return recording


class Timelines(PerfCase):
    def draw(self, recording, *args, **options):
        path = self.tmp / "waits.pftrace"
        profile = self.read(recording, "--timeline", path, *args, **options)
        trace = Trace(path)
        self.assertEqual(trace.totals(), totals(profile))
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)
        return trace

    def test_each_wait_is_a_slice_on_its_thread_whatever_the_rows_are(self):
        for keys in "caller", "task", "type":
            trace = self.draw(three_threads(), "-a", keys)
            self.assertEqual(
                [
                    (w.track.path, w.track.tid, w.track.pid, w.start - EPOCH, w.ns, w.args["caller"].split("+")[0], w.args.get("end"))
                    for w in trace.of("wait")
                ],
                [
                    ("waiter", 100, 100, 100, 200, "read_pipe", None),
                    ("second", 101, 100, 150, 250, "write_pipe", None),
                    ("other", 200, 200, 160, 10, "read_pipe", None),
                    ("waiter", 100, 100, 300, 200, "read_pipe", "aborted"),
                ],
            )
            first = trace.of("wait")[0].args
            self.assertEqual([frame.split("+")[0] for frame in first["stack"].splitlines()], ["read_pipe", "do_syscall"])
            self.assertEqual((first["type"], first["addr"]), ("mutex", hex(LOCK)))
            self.assertNotIn("holder", first)

    def test_the_waiters_are_counted_for_each_lock_and_for_all(self):
        counts = self.draw(three_threads()).counts
        self.assertEqual(
            [[(time - EPOCH, count) for time, count in counts[path]] for path in sorted(counts)],
            [
                [(100, 1), (150, 2), (160, 3), (170, 2), (300, 2), (400, 1), (500, 0)],
                [(100, 1), (150, 2), (300, 2), (400, 1), (500, 0)],
                [(160, 1), (170, 0)],
            ],
        )

    def test_counts_are_right_when_a_wait_spans_many_blocks_of_marks(self):
        trace = self.draw(crowd(40_000))
        everyone = trace.counts.pop("All waiters")
        self.assertEqual((area(everyone), sum(map(area, trace.counts.values()))), (trace.totals()[1],) * 2)
        self.assertEqual((everyone[0], everyone[-1][1]), ((EPOCH + 1, 1), 0))
        self.assertEqual(len(trace.counts), 51)
        self.assertEqual(max(trace.counts)[:12], "Other locks/")
        busy = [area(trace.counts[path]) for path in sorted(trace.counts)[:50]]
        self.assertEqual(busy, sorted(busy, reverse=True))

    def test_a_wait_in_an_interrupt_nests_and_an_idle_task_gets_a_track(self):
        recording = Recording()
        recording.begin(100, SPIN)
        recording.wait(120, 130, SPIN, OTHER_LOCK, context=HARDIRQ)
        recording.end(200)
        recording.wait(300, 320, SPIN, tid=0, cpu=2)
        found = [(wait.track.path.split("/")[0], wait.ns) for wait in self.draw(recording).of("wait")]
        self.assertEqual(found, [("waiter", 100), ("waiter", 10), ("Other threads", 20)])

    def test_filters_apply(self):
        for option, lengths in ("-S=write_pipe", [250]), ("-Y=spinlock", [10]), ("--min-wait=201ns", [250]):
            self.assertEqual([wait.ns for wait in self.draw(three_threads(), *option.split("=")).of("wait")], lengths)

    def test_an_unfinished_wait_and_what_perf_lost_are_marked(self):
        recording = Recording()
        recording.wait(100, 200, SPIN)
        recording.lost(300, 7)
        recording.begin(400)
        recording.wait(500, 600, SPIN, tid=200)
        trace = self.draw(recording, warnings=["with -m"])
        self.assertEqual([(gap.name, gap.start - EPOCH, gap.ns) for gap in trace.of("lost")], [("perf lost records", 200, 100)])
        self.assertEqual(trace.of("losses")[0].args, {"input": 7})
        self.assertEqual([wait.args.get("end") for wait in trace.of("wait")], [None, "unfinished", None])
        self.assertEqual(trace.counts["All waiters"][-1], (EPOCH + 600, 1))

    def test_without_room_the_short_waits_are_left_out_and_counted(self):
        trace = self.draw(crowd(5000), "--max-disk", "64K", warnings=["ran out of room"])
        self.assertGreater(trace.undrawn()[0], 3000)
        self.assertIn(99, [wait.track.tid for wait in trace.of("wait")])
        (gap,) = trace.of("undrawn")
        self.assertLessEqual(max(w.start + w.ns for w in trace.of("wait") if w.ns < MS), gap.start)
        self.assertLess((self.tmp / "waits.pftrace").stat().st_size, 64 << 10)

    def test_names_stay_text(self):
        recording = Recording()
        recording.comm(None, WAITER, "a\nb\x1b[2J")
        recording.wait(0, 5)
        self.assertEqual(self.draw(recording).of("wait")[0].track.path, self.read(recording, "-t")["entries"][0]["comm"])

    def test_explain_writes_one_too_and_a_pipe_can_take_it(self):
        path = self.tmp / "piped"
        with path.open("wb") as stdout:
            self.lockstat("explain", "-i", self.save(three_threads()), "--timeline", "-", "--output", "/dev/null", stdout=stdout)
        self.assertEqual(Trace(path).totals(), (4, 660))

    def test_what_cannot_work_is_refused_and_leaves_no_file(self):
        data, out = self.save(three_threads()), self.tmp / "out"
        for args, status, cause in (
            (["-i", SAMPLE, "--timeline", out], 2, "give --timeline when recording"),
            (["-i", data, "--timeline", data], 2, "both read and replaced"),
            (["-i", data, "--timeline", "-"], 2, "same place"),
            (["-i", data, "--timeline", out, "--save", out], 2, "same place"),
            (["-i", data, "--timeline", out / "x"], 3, "create its directory"),
            (["--timeline", out, "-I", "1"], 2, "--interval"),
            (["--timeline", out, "--repeat", "2", "-d", "1"], 2, "--repeat"),
            (["--timeline", out, "--max-disk", "lots"], 2, "as in 500M"),
            (["--max-disk", "1G"], 2, "add --timeline"),
            (["--trigger", "100"], 2, "a number and a unit"),
            (["--trigger", "1us"], 2, "at least 100us"),
            (["--window", "5"], 2, "add --trigger"),
            (["--trigger", "1s", "--window", "1h"], 2, "from 1s to 2m"),
            (["--trigger", "1s", "-i", data], 2, "leave out --input"),
            (["--trigger", "1s", "-q", "--save", out], 2, "leave out --save"),
            (["--trigger", "1s", "--timeline", out], 2, "leave out --timeline"),
            (["--trigger", "1s", "--min-wait", "2s"], 2, "would hide"),
            (["--trigger", "1s", "--dump-dir", out], 3, "No such file"),
            (["--trigger", "1s", "--dump-dir", data], 3, "Not a directory"),
        ):
            with self.subTest(args):
                self.refused(["contention", *args], status, cause)
                self.assertFalse(out.exists())


class OverTime(PerfCase):
    def setUp(self):
        super().setUp()
        recording = Recording()
        recording.begin(0)
        recording.wait(2 * MS, 2 * MS + 7, SPIN, OTHER_LOCK, tid=200, frames=stack("write_pipe"))
        recording.end(5 * MS // 2)
        recording.wait(4 * MS, 4 * MS + 1)
        self.data, self.saved = self.save(recording), self.tmp / "saved.json"

    def explained(self, *args):
        self.lockstat("explain", "-i", self.data, "--save", self.saved, *args)
        return json.loads(self.saved.read_text())

    def test_each_step_has_the_waiting_that_fell_in_it(self):
        profile = self.explained()
        self.assertEqual(profile["over_time"], {"step_ns": MS, "wait_ns": [MS, MS, MS // 2 + 7, 0, 1]})
        self.assertEqual(schema.problems(profile), [])
        self.assertEqual(self.explained("-S", "write_pipe")["over_time"]["wait_ns"], [0, 0, 7, 0, 0])

    def test_a_saved_profile_keeps_it_unless_rows_are_left_out_or_merged(self):
        series = self.explained()["over_time"]
        self.assertEqual(self.profile("-i", self.saved, "-a", "task")["over_time"], series)
        self.assertNotIn("over_time", self.profile("-i", self.saved, "-Y", "mutex"))
        self.assertNotIn("over_time", json.loads(self.lockstat("merge", "-o", "-", self.saved).stdout))

    def test_a_damaged_one_is_refused(self):
        profile = self.explained()
        for field, value in ("step_ns", 0), ("wait_ns", [1] * 257), ("wait_ns", [-1]), ("wait_ns", 5):
            self.saved.write_text(json.dumps(profile | {"over_time": profile["over_time"] | {field: value}}))
            self.refused(["contention", "-i", self.saved], 3, field)
