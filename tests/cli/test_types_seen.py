"""Profiles that differ in the types that they could see, and their unsure rows."""

import json

from tests import schema
from tests.cli.profiles import document, entry, figures, stack, totals
from tests.cli.runs import MS, side, steady
from tests.cli.test_gate import GATE, GateCase

TYPES = ["mutex", "spinlock", "socket-lock", "sleep"]
TASK = {"comm": "server", "tid": 7, "pid": 7}


def seeing(profile, types=TYPES):
    return {**profile, "meta": {**profile["meta"], "types": types}}


class Gate(GateCase):
    def rows(self, mutex_ms, socket_ms=0):
        rows = [steady(mutex_ms, caller="pipe_read", **TASK)]
        return rows + ([steady(socket_ms, caller="tcp_sendmsg", type="socket-lock", **TASK)] if socket_ms else [])

    def by_task(self, profile):
        """As lockstat itself saves it, with both types in one row."""
        return self.profile("-i", self.write(profile), "-a", "task")

    def test_an_old_baseline_does_not_fail_a_run_for_a_new_type(self):
        old, new = side("caller,task", *self.rows(10)), seeing(side("caller,task", *self.rows(10, 500)))
        mixed = self.by_task(new)
        self.assertEqual([(part["type"], "runs" in part) for part in mixed["entries"][0]["by_type"]], [(None, True), ("socket-lock", True)])
        self.assertEqual(schema.problems(mixed), [])
        for sides in ((old, new), (self.by_task(old), mixed), (self.by_task(old), self.by_task(mixed))):
            result = self.judged(*sides, *GATE, status=0)
            self.assertRegex(" ".join(result["warnings"]), "not judged, because .* could not see them: .* socket-lock")
            self.assertEqual(len(result["rows"]), 1)

    def test_an_old_baseline_saw_too_little_of_a_percpu_writer_to_judge_it(self):
        old, longer = (side("caller", steady(ms, caller="freeze_super", type="pcpu-sem:W")) for ms in (2, 500))
        self.judged(old, seeing(longer, [*TYPES, "pcpu-sem:W"]), *GATE, status=0)
        self.judged(old, longer, *GATE, status=1)
        self.assertEqual(len(self.profile("-i", self.write(old), "-Y", "pcpu-sem:W")["entries"]), 1)

    def test_the_rest_of_a_mixed_row_is_still_judged(self):
        old = self.by_task(side("caller,task", *self.rows(10)))
        self.judged(old, self.by_task(seeing(side("caller,task", *self.rows(20, 500)))), *GATE, status=1)

    def test_a_baseline_that_could_see_the_type_does_fail_it(self):
        old, new = (seeing(side("caller,task", *self.rows(10, ms))) for ms in (0, 500))
        self.judged(old, new, *GATE, status=1)
        self.judged(self.by_task(old), self.by_task(new), *GATE, status=1)

    def test_sides_with_no_type_in_common_are_judged_whole(self):
        old = seeing(side("caller", steady(10, caller="pipe_read")), ["mutex"])
        new = seeing(side("caller", steady(500, caller="tcp_sendmsg", type="socket-lock")), ["socket-lock"])
        self.judged(old, new, *GATE, status=1)


class Unsure(GateCase):
    def saved(self, name="first", sure_ms=1):
        stall = entry([900 * MS], caller="packet_release", type="sleep", stacks=[stack([900 * MS], "packet_release")], **TASK)
        sleeps = [{"call": "read", "count": 2, "total_ns": 5 * MS}, {"call": name, "count": 1, "total_ns": 7 * MS}]
        rows = [entry([sure_ms * MS], caller="pipe_read", **TASK)]
        path = self.tmp / f"{name}.json"
        path.write_text(json.dumps({**document("caller,task", rows, types=TYPES, sleeps=sleeps), "unsure": [stall]}))
        return path

    def test_they_are_shown_when_they_outweigh_the_rest_and_are_in_no_total(self):
        self.assertRegex(self.report(source=self.saved()), r"(?s)1 wait, 1.00 ms in all.*Unsure:.*packet_release")
        self.assertNotIn("Unsure", self.report(source=self.saved(sure_ms=901)))
        self.lockstat("contention", "-i", self.saved(), "--fail-if", "wait_total>2ms")

    def test_they_are_regrouped_and_merged_as_entries_are(self):
        by_task = self.profile("-i", self.saved(), "-a", "task")
        self.assertEqual((totals(by_task), totals({"entries": by_task["unsure"]})), ([("server", MS)], [("server", 900 * MS)]))
        merged = json.loads(self.lockstat("merge", "-o", "-", self.saved(), self.saved("second")).stdout)
        self.assertEqual(schema.problems(merged), [])
        self.assertEqual(sum(row["wait_total_ns"] for row in merged["unsure"]), 1800 * MS)
        self.assertEqual([len(row["runs"]) for row in merged["unsure"]], [2] * len(merged["unsure"]))
        found = [(sleep["call"], sleep["count"], sleep["total_ns"] // MS) for sleep in merged["meta"]["sleeps"]]
        self.assertEqual(found, [("read", 4, 10), ("first", 1, 7), ("second", 1, 7)])

    def test_a_profile_that_could_not_see_a_type_says_so(self):
        old = self.write(document("caller", [entry(caller="pipe_read")]))
        result = self.lockstat("contention", "-i", old, "-Y", "socket-lock", status=2)
        self.assertIn("could not see that type", result.stderr)

    def test_parts_that_do_not_add_up_are_damage(self):
        row = entry([MS, MS], type="mixed", by_type=[{"type": "socket-lock", **figures([MS])}], **TASK)
        result = self.lockstat("contention", "-i", self.write(document("task", [row])), status=3)
        self.assertIn("by_type", result.stderr)
