"""A program's own locks and pools, which no built-in rule knows: tests/workloads/user/gates.c."""

import json

from tests import schema
from tests.live.support import BY_THE_CLOCK, GUEST, MS, host_only
from tests.live.user_support import PROGRAMS, UserCase, bare

GATES = PROGRAMS / "gates"
RULES = "lock gate gate_enter type=condvar\nlock backoff poll_lock\nidle next_task type=condvar\n"


def rows(entries, *types):
    return [entry for entry in entries if entry["type"] in types]


def naps(profile):
    return sum(sleep["count"] for sleep in profile["meta"]["sleeps"] if "nanosleep" in sleep["call"])


class GatesCase(UserCase):
    def trace_gates(self, *options):
        profile, _ = self.trace_command(["-u", *options], GATES)
        self.timed = json.loads(next(line for line in self.stderr.splitlines() if line.startswith("{")))
        return profile

    def rules(self):
        (self.tmp / "own.rules").write_text(RULES)
        return "--rules", self.tmp / "own.rules"


class Verdicts(GatesCase):
    def test_a_lock_on_a_condvar_comes_before_the_pools(self):
        profile = self.trace_gates()
        self.assertEqual(rows(profile["entries"], "condvar", "sleep"), [])
        first = profile["unsure"][0]
        self.assertEqual((bare(first), first["evidence"]), ("gate_enter", "handed-over"))
        pools = {row["evidence"]: row["wait_total_ns"] for row in profile["unsure"] if bare(row) == "next_task"}
        self.assertEqual(set(pools), {"woken", "not-woken"})
        self.assertGreater(min(pools.values()), first["wait_total_ns"])

    def test_rules_make_locks_of_a_condvar_and_of_naps(self):
        profile = self.trace_gates(*self.rules())
        found = {(row["kind"], row["type"], bare(row), row["via"]) for row in rows(profile["entries"], "condvar", "sleep")}
        self.assertEqual(found, {("gate", "condvar", "use_gate", "gate_enter"), ("backoff", "sleep", "use_polled", "poll_lock")})
        self.assertEqual(profile["unsure"], [])
        self.assertEqual(profile["meta"]["idle"]["types"], ["condvar", "join"])
        self.assertTrue(GUEST or schema.problems(profile) == [])


@host_only(BY_THE_CLOCK)
class HostOnly(GatesCase):
    def assert_naps(self, count, made):
        """A nap whose timer fires before its thread has left the CPU is no sleep."""
        self.assertLessEqual(count, made)
        self.assertGreaterEqual(count, made * 0.95)

    def test_each_nap_is_a_wait_or_other_sleep_and_never_both(self):
        profile = self.trace_gates("--lock-frame", "poll_*")
        row = self.only(rows(profile["entries"], "sleep"))
        self.assertEqual((row["space"], row["aborted"]), ("user", 0))
        self.assert_naps(row["contended"], self.timed["polls"])
        self.assertLessEqual(row["wait_total_ns"], self.timed["polling_ns"])
        self.assertGreaterEqual(row["wait_total_ns"], row["contended"] * 0.9 * MS)
        self.assert_naps(naps(profile), self.timed["other_naps"])
        for options in [], ["--min-wait", "2ms"], ["-Y", "condvar"], ["-a", "task"], ["-Y", "gate", *self.rules()]:
            with self.subTest(options):
                self.assert_naps(naps(self.trace_gates(*options)), self.timed["polls"] + self.timed["other_naps"])

    def test_naps_leave_room_for_the_stacks_of_locks(self):
        for keys in "caller", "caller,lock":
            with self.subTest(keys):
                profile, _ = self.trace_command(["-u", "-a", keys, "--fail-on-loss"], PROGRAMS / "flood")
                self.assertEqual(bare(self.only(rows(profile["entries"], "pthread-mutex"))), "wait_deeply")
                stackless = self.only(rows(profile["unsure"], "sleep"))
                self.assertEqual((stackless["caller"], profile["lost"]["total"]), ("[no stack]", 0))
                self.assertGreaterEqual(stackless["contended"] + naps(profile), 600 * 0.95)

    def test_a_verdict_needs_no_stacks_in_the_report(self):
        profile = self.trace_gates("-a", "type", "--idle-frame", "next_task", "--lock-frame", "gate_enter")
        self.assertEqual(self.only(rows(profile["entries"], "condvar"))["stacks"], [])
        self.assertEqual((profile["unsure"], profile["lost"]["total"]), ([], 0))

    def test_y_takes_a_kind_and_a_type_overrules_any_verdict(self):
        by_kind = self.trace_gates(*self.rules(), "-Y", "gate")
        self.assertEqual([row["kind"] for row in by_kind["entries"] + by_kind["unsure"]], ["gate"])
        by_type = self.trace_gates(*self.rules(), "-Y", "condvar,backoff")
        self.assertEqual({bare(row) for row in by_type["entries"]}, {"use_gate", "use_polled", "next_task"})

    def test_filters_see_the_frames_that_are_skipped(self):
        kept = self.trace_gates(*self.rules(), "-S", "poll_lock")
        self.assertEqual([row["kind"] for row in kept["entries"]], ["backoff"])
        rest = self.trace_gates(*self.rules(), "--exclude", "poll_lock,pthread_mutex")
        self.assertEqual([row["kind"] for row in rows(rest["entries"], "sleep", "condvar")], ["gate"])

    def test_rules_on_a_saved_profile_give_what_they_give_live(self):
        saved = self.tmp / "saved.json"
        before = self.trace_gates("--save", saved)
        after = self.profile("-i", saved, *self.rules())
        row = self.only(rows(after["entries"], "condvar"))
        self.assertEqual((row["kind"], bare(row), row["via"]), ("gate", "use_gate", "gate_enter"))
        times = {name: sum(r["wait_total_ns"] for r in before["unsure"] if bare(r) == name) for name in ("gate_enter", "next_task")}
        self.assertEqual(row["wait_total_ns"], times["gate_enter"])
        idle = [profile["meta"]["idle"]["wait_total_ns"] for profile in (before, after)]
        self.assertEqual((idle[1] - idle[0], after["unsure"]), (times["next_task"], []))

    def test_a_polled_lock_is_named_after_its_caller(self):
        profile = self.trace_gates(*self.rules(), "-a", "addr", "-Y", "backoff")
        row = self.only(profile["entries"])
        self.assertEqual((row["lock"], row["addr"]), ("polled@use_polled", None))
