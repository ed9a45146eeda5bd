"""The flight recorder."""

import json
import os
import re
import signal
import time
from pathlib import Path

from tests import schema
from tests.live.support import ANY_KERNEL, BY_THE_CLOCK, GUEST, MS, Tracer, Workload, after_mounting, eventually, host_only
from tests.live.user_support import PROGRAMS, UserCase
from tests.support import TIMEOUT, words
from tests.traces import Trace, totals

S = 1000 * MS


class RecorderCase(UserCase):
    def watch(self, scene, *options, trigger="200ms", prefix=()):
        self.dumps = self.tmp / "dumps"
        self.dumps.mkdir(exist_ok=True)
        self.load = Workload(self.spawn(PROGRAMS / "causes", scene, stderr=None))
        if scene == "stuck":
            self.load.reach("stuck")
        recording = ["record", "-u", "-p", self.load.pid, "--trigger", trigger, "--dump-dir", self.dumps, *options]
        self.recorder = Tracer(self.spawn(*prefix, self.program, *recording)).wait_until_tracing().process

    def stall(self):
        self.load.resume()
        return self.load.reach("stall")

    def next_line(self):
        return next(line for line in self.recorder.stderr if "warning:" not in line)

    def stop(self):
        """Returns the rest of what it has logged."""
        self.recorder.send_signal(signal.SIGINT)
        rest = [line for line in self.recorder.stderr if "warning:" not in line and "unsure" not in line]
        self.assertEqual((self.recorder.wait(TIMEOUT), self.recorder.stdout.read()), (0, ""))
        return rest

    def saved(self, line):
        stem = re.search(r"; saved (.*)\.json and \.pftrace$", line)[1]
        profile, trace = json.loads(Path(f"{stem}.json").read_text()), Trace(f"{stem}.pftrace")
        self.assertEqual(trace.totals(), totals(profile))
        self.assertEqual(sum(profile["over_time"]["wait_ns"]), totals(profile)[1])
        if not GUEST:
            self.assertEqual(schema.problems(profile), [])
        return profile, trace, f"{stem}.json"


class Stuck(RecorderCase):
    def test_a_wait_that_never_ends_is_saved_once_with_its_holder(self):
        self.watch("stuck", "--dump-every", 0, trigger="1.5s")
        line = self.next_line()
        self.assertRegex(line, r"so far, .* reader \(\d+\) in read_table.* for table_lock .* held by writer \(\d+\) in wait_for_operator")
        profile, trace, path = self.saved(line)
        (wait,), (hold,) = trace.of("wait"), trace.of("hold")
        self.assertEqual((wait.args["end"], hold.args["end"], hold.args["holder_comm"]), ("unfinished", "unfinished", "writer"))
        self.assertGreaterEqual(wait.ns, 1500 * MS)
        self.assertEqual([profile["totals"][name] for name in ("contended", "unfinished", "wait_max_ns")], [1, 1, wait.ns])
        self.assertEqual([(w["wait_ns"], w["holder_comm"]) for w in profile["longest"]], [(wait.ns, "writer")])
        self.assertIn("held by wait_for_operator", words(self.lockstat("explain", "-i", path).stdout))
        time.sleep(2.5)
        (summary,) = self.stop()
        self.assertRegex(summary, "1 wait passed 1.50 s in .*, and 1 dump was saved")


@host_only(BY_THE_CLOCK)
class RareStall(RecorderCase):
    def test_one_stall_in_a_long_quiet_run_is_caught_with_its_holder(self):
        self.watch("rare", "--window", 3)
        time.sleep(7)
        self.assertEqual(os.listdir(self.dumps), [])
        stall = self.stall()
        line = self.next_line()
        self.assertRegex(line, rf"^lockstat: stall of .* held by rotator \({stall['tid']}\) in append.*; asleep in rotate_file")
        profile, trace, _ = self.saved(line)
        hold = max(trace.of("hold"), key=lambda found: found.ns)
        self.assertAlmostEqual(hold.ns, 320 * MS, delta=70 * MS)
        self.assertEqual([hold.args[name] for name in ("lock", "holder_tid", "cause")], ["table_lock", stall["tid"], "asleep"])
        self.assertEqual([hold.args[name].split("+")[0] for name in ("holder_stack", "cause_stack")], ["append", "rotate_file"])
        (marked,) = trace.of("stall")
        self.assertIn((marked.start, marked.ns), [(wait.start, wait.ns) for wait in trace.of("wait")])
        self.assertAlmostEqual(profile["meta"]["duration_ns"], 3.5 * S, delta=0.7 * S)
        self.assertGreater(sum(wait.start < marked.start - 0.5 * S for wait in trace.of("wait")), 10)
        time.sleep(2)
        (summary,) = self.stop()
        self.assertIn("1 dump was saved", summary)
        self.assertEqual([path.stat().st_mode & 0o777 for path in self.dumps.iterdir()], [0o600] * 2)

    def test_a_stall_that_spans_two_intervals_is_one_slice(self):
        self.watch("rare")
        time.sleep(0.85)
        self.stall()
        _, trace, _ = self.saved(self.next_line())
        hold, wait = (max(trace.of(kind), key=lambda found: found.ns) for kind in ("hold", "wait"))
        self.assertGreater(min(hold.ns, wait.ns, wait.args["asleep_ns"]), 250 * MS)
        self.assertEqual((hold.args["cause"], wait.args["cause"]), ("asleep", "asleep"))


@host_only(ANY_KERNEL)
class Limits(RecorderCase):
    def test_a_quiet_run_says_so_and_saves_nothing(self):
        result = self.lockstat("explain", "--trigger", "1m", "--", PROGRAMS / "causes", "rare", cwd=self.tmp)
        self.assertRegex(result.stderr, "no wait passed 1m 00s in ")
        self.assertEqual(list(self.tmp.glob("lockstat*")), [])

    def test_a_stall_too_soon_after_a_dump_is_told_of_or_saved_as_the_run_ends(self):
        for window, expected in (1, "passed the trigger too soon after the last dump"), (60, "; saved "):
            self.watch("rare", "--window", window)
            self.stall()
            self.assertIn("; saved ", self.next_line())
            before = len(os.listdir(self.dumps))
            self.stall()
            time.sleep(3.5)
            self.assertEqual(len(os.listdir(self.dumps)), before)
            self.assertIn(expected, self.stop()[0])

    def test_the_dumps_of_earlier_runs_count_and_are_never_deleted(self):
        for option, value in ("--max-dumps", 1), ("--max-disk", "1M"):
            self.watch("rare", "--dump-every", 0, option, value)
            old = self.dumps / "lockstat-stall-old.json"
            old.write_bytes(bytes(1 << 20))
            self.stall()
            self.assertRegex(self.next_line(), f"held by rotator .*; not saved, since .* {option} allows")
            self.assertEqual(list(self.dumps.iterdir()), [old])
            old.unlink()
            self.stall()
            self.saved(self.next_line())
            self.stop()
            for path in self.dumps.iterdir():
                path.unlink()

    def test_a_full_disk_does_not_stop_the_tracing(self):
        mount = f"mount -t tmpfs -o size=4m none {self.tmp}/dumps"
        self.watch("rare", "--dump-every", 0, prefix=after_mounting(f"{mount} && fallocate -l 4M {self.tmp}/dumps/filler"))
        inside = Path(f"/proc/{self.recorder.pid}/root{self.dumps}")
        self.stall()
        self.assertRegex(self.next_line(), "held by rotator .*; not saved as .*: No space left on device")
        self.assertEqual(os.listdir(inside), ["filler"])
        (inside / "filler").unlink()
        self.stall()
        self.assertIn("; saved ", self.next_line())
        self.assertEqual(len(os.listdir(inside)), 2)

    def test_it_keeps_only_the_window_open(self):
        self.watch("rare", "--window", 1)
        descriptors = Path(f"/proc/{self.recorder.pid}/fd")
        time.sleep(5)
        tapes = eventually(lambda: [path for path in descriptors.iterdir() if "lockstat-tape" in os.readlink(path)])
        self.assertLessEqual(len(tapes), 4)
