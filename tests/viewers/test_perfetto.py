"""Timelines, as Perfetto's own trace processor reads them."""

import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.live.support import MS, WORKLOAD, events
from tests.live.test_perf_data import EVENTS, RecordingCase
from tests.live.test_trigger import RecorderCase
from tests.live.user_support import PROGRAMS
from tests.traces import CAUSES, totals
from tests.viewers.perfetto import TraceProcessor, field

processor = scratch = None


def tearDownModule():
    if processor:
        processor.close()
        scratch.cleanup()


def argument(name, of="slice"):
    return f"extract_arg({of}.arg_set_id, 'debug.{name}')"


class WithPerfetto:
    def open_trace(self, data):
        global processor, scratch
        if not processor:
            scratch = tempfile.TemporaryDirectory(prefix="lockstat-test-")
            processor = TraceProcessor(scratch.name)
        processor.load(data)
        self.assertEqual(processor.rows("select name, value from stats where value and severity != 'info'"), [])
        self.assertEqual(processor.rows("select name from slice where dur < 0"), [])

    def rows(self, sql):
        return processor.rows(sql)

    def assert_same_totals(self, profile):
        (drawn,) = self.rows("select count(*), sum(dur) from slice where category = 'wait'")
        (undrawn,) = self.rows(f"select sum({argument('waits')}), sum({argument('wait_ns')}) from slice where category = 'undrawn'")
        self.assertEqual(tuple(a + (b or 0) for a, b in zip(drawn, undrawn)), totals(profile))


def summed(profile, key, figure="wait_total_ns"):
    found = Counter()
    for entry in profile["entries"]:
        found[entry[key]] += entry[figure]
    return +found


class Live(WithPerfetto, RecordingCase):
    def draw(self, *args):
        path = self.tmp / "waits.pftrace"
        self.result = self.lockstat("contention", "--format", "json", "--timeline", path, *args)
        self.open_trace(path.read_bytes())
        profile = json.loads(self.result.stdout)
        self.assert_same_totals(profile)
        return profile

    def test_the_sums_by_thread_caller_cause_and_holder_are_the_report_s(self):
        profile = self.draw("-u", "-a", "task,caller,holder,cause", "--", PROGRAMS / "causes", "stall")
        waits = "from slice join thread_track on track_id = thread_track.id join thread using (utid) where category = 'wait'"
        self.assertEqual(dict(self.rows(f"select tid, sum(dur) {waits} group by 1")), summed(profile, "tid"))
        self.assertEqual(dict(self.rows(f"select {argument('caller')}, count(*) {waits} group by 1")), summed(profile, "caller", "contended"))
        sums = ", ".join(f"sum({argument(f'{cause}_ns')})" for cause in CAUSES)
        (by_cause,) = self.rows(f"select {sums} {waits}")
        self.assertEqual(
            {cause: ns for cause, ns in zip(CAUSES, by_cause) if ns},
            {cause.strip("[]"): ns for cause, ns in summed(profile, "cause").items()},
        )
        holds = self.rows("select sum(dur), max(dur) from slice where category = 'hold'")
        self.assertEqual(holds, [(profile["totals"]["hold_total_ns"], profile["totals"]["hold_max_ns"])])
        counted = """select cast(sum(value * dur) as int) from (select value, lead(ts) over (order by ts) - ts as dur
            from counter join counter_track on track_id = counter_track.id where name = 'All waiters')"""
        self.assertEqual(self.rows(counted), [(totals(profile)[1],)])

    def test_an_arrow_leads_from_the_unlock_to_the_waiter_that_it_freed(self):
        self.draw("-u", "--", PROGRAMS / "causes", "stall")
        (stall,) = events(self.result.stderr, "stall")
        ((tid, stack),) = self.rows(
            f"""select tid, {argument('stack', 'unlock')} from flow
            join slice unlock on slice_out = unlock.id join slice woken on slice_in = woken.id
            join slice wait on woken.parent_id = wait.id
            join thread_track on unlock.track_id = thread_track.id join thread using (utid)
            where wait.dur > {250 * MS} order by unlock.ts limit 1"""
        )
        self.assertEqual((tid, stack.split("+")[0]), (stall["tid"], "append"))

    def test_a_storm_of_kernel_locks(self):
        profile = self.draw("--", WORKLOAD, "mutex-storm", "--seconds", 0.2)
        self.assertGreater(totals(profile)[0], 0)

    def test_it_lines_up_with_what_perf_recorded_at_the_same_time(self):
        live, longest = self.tmp / "live.pftrace", "select ts, dur from slice where category = 'wait' order by dur desc limit 1"
        traced = [self.program, "contention", "--timeline", live, "--", WORKLOAD, "mutex", "--hold", 200]
        self.run_perf("record", "-g", "-N", "-k", "mono", *EVENTS, "--no-bpf-event", "-o", self.data, "--", *traced)
        self.draw("-i", self.data)
        ((start, ns),) = self.rows(longest)
        self.open_trace(live.read_bytes())
        ((live_start, live_ns),) = self.rows(longest)
        asleep = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - time.monotonic_ns()
        self.assertAlmostEqual(live_start - asleep, start, delta=5 * MS)
        self.assertAlmostEqual(live_ns, ns, delta=5 * MS)

    def test_it_can_be_joined_to_another_trace(self):
        def other_event(kind, at):
            return field(1, field(10, 1) + field(8, at) + field(11, field(9, kind) + field(11, 1) + field(23, b"request")))

        before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        profile = self.draw("-u", "--", PROGRAMS / "causes", "asleep")
        after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        track = field(1, field(10, 1) + field(60, field(1, 1) + field(2, b"requests")))
        self.open_trace(track + other_event(1, before) + other_event(2, after) + (self.tmp / "waits.pftrace").read_bytes())
        self.assert_same_totals(profile)
        inside = """select count(*) from slice wait, slice request where wait.category = 'wait'
            and request.name = 'request' and wait.ts between request.ts and request.ts + request.dur"""
        self.assertEqual(self.rows(inside), [(totals(profile)[0],)])


class Dumps(WithPerfetto, RecorderCase):
    def test_the_holder_of_a_stall_is_in_the_saved_timeline(self):
        self.watch("rare")
        time.sleep(2)
        stall = self.stall()
        line = self.next_line()
        profile, _, path = self.saved(line)
        self.open_trace(Path(path).with_suffix(".pftrace").read_bytes())
        self.assert_same_totals(profile)
        ((name, tid, place),) = self.rows(
            f"select name, {argument('holder_tid')}, {argument('cause_stack')} from slice where category = 'hold' and dur > {250 * MS}"
        )
        self.assertEqual((re.sub(r"\+0x\w+", "", name), tid, place.split("+")[0]), ("append: asleep", stall["tid"], "rotate_file"))
