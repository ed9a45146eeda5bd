"""--timeline while tracing: it has the report's waits, at the times that the workload saw them."""

import json
import time
from collections import Counter

from tests.live.support import ANY_KERNEL, BY_THE_CLOCK, KINDS, MS, WORKLOAD, after_mounting, events, host_only, timed_waits
from tests.live.user_support import PROGRAMS, UserCase
from tests.traces import CAUSES, Trace, area, totals

CAUSES_PROGRAM = PROGRAMS / "causes"
TIME_OF_DAY, SINCE_BOOT = 1, 6


class TimelineCase(UserCase):
    def draw(self, options, *command, **more):
        path = self.tmp / "waits.pftrace"
        result = self.lockstat("contention", "--format", "json", "--timeline", path, *options, "--", *command, **more)
        self.stderr, profile, trace = result.stderr, json.loads(result.stdout), Trace(path)
        self.assertEqual(trace.totals(), totals(profile))
        return trace, profile


class KernelLocks(TimelineCase):
    def test_a_wait_has_its_thread_its_holder_and_an_arrow(self):
        trace, _ = self.draw([], WORKLOAD, "rwsem-write", "--hold", 250)
        (timed,) = timed_waits(self.stderr)
        wait = max((w for w in trace.of("wait") if w.track.tid == timed["tid"]), key=lambda w: w.ns)
        self.assertEqual(wait.args["type"], KINDS["rwsem-write"][0])
        self.assertIn("chmod_common", wait.args["stack"])
        self.assert_as_timed(wait.ns, timed["ns"], 250 * MS)
        self.assertEqual(sum(wait.args.get(f"{cause}_ns", 0) for cause in CAUSES), wait.ns)
        hold = max((h for h in trace.of("hold") if h.args["addr"] == wait.args["addr"]), key=lambda h: h.ns)
        self.assertEqual((hold.args["holder"], hold.args["cause"]), (wait.args["holder"], "asleep"))
        self.assertTrue(hold.track.path.startswith("Lock 01: "), hold.track)
        (woken,) = (w for w in trace.of("woken") if (w.track, w.start) == (wait.track, wait.start + wait.ns))
        (unlock,) = (u for u in trace.of("unlock") if u.flow == woken.flow)
        self.assertEqual(unlock.start, hold.start + hold.ns)
        self.assertNotIn(unlock.track.tid, (0, timed["tid"]))


@host_only(ANY_KERNEL)
class AgainstTheReport(TimelineCase):
    def test_the_sums_by_cause_and_of_holds_are_the_same(self):
        for scene in "mixed", "lock", "stall":
            with self.subTest(scene):
                trace, profile = self.draw(["-u", "-a", "holder,cause"], CAUSES_PROGRAM, scene)
                reported, drawn = Counter(), Counter()
                for entry in profile["entries"]:
                    reported[entry["cause"].strip("[]")] += entry["wait_total_ns"]
                for wait in trace.of("wait"):
                    drawn.update({cause: wait.args.get(f"{cause}_ns", 0) for cause in CAUSES})
                self.assertEqual(+drawn, +reported)
                holds = trace.of("hold")
                self.assertEqual(sum(hold.ns for hold in holds), profile["totals"]["hold_total_ns"])
                self.assertEqual(max(hold.ns for hold in holds), profile["totals"]["hold_max_ns"])
                self.assertEqual(area(trace.counts["All waiters"]), totals(profile)[1])

    def test_a_hold_names_the_lock_s_own_holder_and_a_wait_the_one_behind_that(self):
        trace, _ = self.draw(["-u"], CAUSES_PROGRAM, "lock")
        wait, hold = (
            max((found for found in trace.of(kind) if found.args["lock"] == "table_lock"), key=lambda found: found.ns)
            for kind in ("wait", "hold")
        )
        inner = max((found for found in trace.of("hold") if found.args["lock"] == "index_lock"), key=lambda found: found.ns)
        self.assertEqual((wait.args["cause"], hold.args["cause"]), ("lock", "lock"))
        self.assertEqual(wait.args["holder_tid"], inner.args["holder_tid"])
        self.assertNotEqual(hold.args["holder_tid"], inner.args["holder_tid"])

    def test_times_are_those_of_the_machine_even_in_a_time_namespace(self):
        shifted = ["unshare", "--time", "--monotonic", 5000, "--boottime", 7000, "--fork"]
        for prefix in (), shifted:
            before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
            trace, _ = self.draw(["-u"], CAUSES_PROGRAM, "rare", prefix=prefix, input=b"\n")
            self.assertTrue(before < trace.clocks[SINCE_BOOT] < time.clock_gettime_ns(time.CLOCK_BOOTTIME))
            (stall,) = events(self.stderr, "stall")
            stalled_at = stall["time_ns"] - trace.clocks[TIME_OF_DAY] + trace.clocks[SINCE_BOOT]
            hold = max(trace.of("hold"), key=lambda found: found.ns)
            self.assertAlmostEqual(hold.start + hold.ns, stalled_at + 350 * MS, delta=51 * MS)

    @host_only(BY_THE_CLOCK)
    def test_short_spins_are_drawn_too(self):
        trace, _ = self.draw(["-Y", "spinlock"], WORKLOAD, "spinlock-storm", "--seconds", 0.05)
        self.assertGreater(sum(wait.ns < 20_000 for wait in trace.of("wait")), trace.undrawn()[0])

    @host_only(BY_THE_CLOCK)
    def test_what_comes_while_lockstat_is_stopped_is_counted_and_marked(self):
        script = 'kill -STOP $PPID; "$@"; kill -CONT $PPID'
        trace, _ = self.draw([], "sh", "-c", script, "sh", WORKLOAD, "mutex-storm", "--seconds", 1.5)
        self.assertGreater(trace.undrawn()[0], 0)
        self.assertIn("records of causes lost", [gap.name for gap in trace.of("lost")])
        self.assertIn(f"the timeline lacks {trace.undrawn()[0]} of the report's waits", self.stderr)

    def test_a_disk_that_fills_costs_the_timeline_and_not_the_report(self):
        disk = self.tmp / "disk"
        disk.mkdir()
        script = f'cat /dev/zero > {disk}/filler; "$@"'
        result = self.lockstat(
            *("contention", "-u", "--format", "json", "--timeline", disk / "waits", "--"),
            *("sh", "-c", script, "sh", CAUSES_PROGRAM, "stall"),
            prefix=after_mounting(f"mount -t tmpfs -o size=1m none {disk}"),
            status=3,
        )
        self.assertGreater(json.loads(result.stdout)["totals"]["wait_max_ns"], 250 * MS)
        self.assertIn(f"cannot write to '{disk}/waits': No space left", result.stderr)

    def test_the_waiting_over_time_shows_the_stall_where_it_was(self):
        saved = self.tmp / "saved.json"
        for locks, command in ("user", [CAUSES_PROGRAM, "stall"]), ("kernel", [WORKLOAD, "mutex", "--hold", 300]):
            self.lockstat("contention", "--locks", locks, "--format", "html", "--save", saved, "--", *command)
            profile = json.loads(saved.read_text())
            step, steps = profile["over_time"]["step_ns"], profile["over_time"]["wait_ns"]
            self.assertEqual((sum(steps), len(steps)), (totals(profile)[1], -(-profile["meta"]["duration_ns"] // step)))
            waiting = 3 if locks == "user" else 1
            self.assertGreaterEqual(sum(abs(ns - waiting * step) < step / 100 for ns in steps), 4, steps)
