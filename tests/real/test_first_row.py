"""Each real load runs twice. Contended, its lock is the first row. Idle, it has no lock row to speak of."""

import time

from tests.live.support import Tracer
from tests.live.user_support import UserCase
from tests.real.loads import CHOSEN
from tests.real.programs import Stage

# Idle threads do meet at a mutex now and then, and on two CPUs its holder may then be preempted.
IDLE_SHARE = 0.02
# By the load's name, its contended run with the built-in rules, by lock, and without those rules.
contended_runs = {}


def kind_of(entry):
    return entry.get("kind", entry["type"])


def outline(profile):
    rows = [(name, entry) for name in ("entries", "unsure") for entry in profile[name][:5]]
    return "".join(f"\n{name} {e['wait_total_ns']} {kind_of(e)} {e['name']} via {e.get('via')}" for name, e in rows)


def place(frame):
    return frame.get("dso"), frame.get("function"), frame.get("offset")


def rank_without_rules(true_rows, profile):
    """Counts from 1 down the report. An unsure row comes after the lock rows that are not far smaller."""
    callers = {place(row["stacks"][0]["frames"][0]) for row in true_rows}

    def is_true(entry):
        """Most of its time must be the lock's, and not that of idle threads in the same function."""
        stacks = [stack for stack in entry["stacks"] if callers & set(map(place, stack["frames"]))]
        share = sum(stack["wait_total_ns"] for stack in stacks) / entry["wait_total_ns"]
        return entry["type"] == true_rows[0]["type"] and share > 0.5

    for rank, entry in enumerate(profile["entries"], 1):
        if is_true(entry):
            return rank
    for rank, entry in enumerate(profile["unsure"], 1):
        if is_true(entry):
            return rank + sum(lock["wait_total_ns"] > entry["wait_total_ns"] / 10 for lock in profile["entries"])
    return None


class FirstRowTest(UserCase):
    def profiles(self, load, contended, *option_lists):
        """Traces one run of the load in several ways at once."""
        with Stage() as stage:
            scope = load.start(stage, contended)
            time.sleep(0.3)
            command = [*self.stock, self.program, "contention", "-u", "-d", 1, "--format", "json", *scope]
            tracers = [Tracer(self.spawn(*command, *options)) for options in option_lists]
            profiles = [tracer.result() for tracer in tracers]
        for profile in profiles:
            self.assert_consistent(profile)
        return profiles

    def contended(self, load):
        if load.name not in contended_runs:
            contended_runs[load.name] = self.profiles(load, True, [], ["-a", "lock"], ["--no-builtin-rules"])
        return contended_runs[load.name]

    def true_row(self, load, profile):
        rows = profile["unsure" if load.is_unsure else "entries"]
        self.assertTrue(rows, outline(profile))
        self.assertEqual(kind_of(rows[0]), load.kind, outline(profile))
        return rows[0]

    def check_contended(self, load):
        by_caller, by_lock, _ = self.contended(load)
        row = self.true_row(load, by_caller)
        self.assertGreater(row["wait_total_ns"], by_caller["meta"]["duration_ns"] / 10, outline(by_caller))
        for pattern, field in (load.file, "dso"), (load.caller, "caller"), (load.via, "via"):
            if pattern:
                self.assertRegex(row.get(field, ""), pattern, outline(by_caller))
        if load.lock:
            self.assertRegex(by_lock["entries"][0]["lock"], load.lock, outline(by_lock))
        if load.is_unsure:
            self.assertEqual(row["evidence"], "handed-over")
            self.assertGreater(row["wait_total_ns"], by_caller["totals"]["wait_total_ns"])

    def check_idle(self, load):
        [profile] = self.profiles(load, False, [])
        meta = profile["meta"]
        self.assertLess(profile["totals"]["wait_total_ns"], meta["duration_ns"] * IDLE_SHARE, outline(profile))
        # Or else the test would pass on a program that lockstat cannot see at all.
        self.assertTrue(meta["idle"]["contended"] or profile["unsure"] or meta["sleeps"])

    def test_without_rules_the_lock_is_mostly_among_the_first_three_rows(self):
        ranks = {}
        for load in CHOSEN:
            if load.kind:
                with_rules, _, without = self.contended(load)
                same_kind = [row for row in with_rules["entries"] if row.get("kind") == load.kind]
                ranks[load.name] = rank_without_rules([self.true_row(load, with_rules), *same_kind], without)
        found = sum(rank is not None and rank <= 3 for rank in ranks.values())
        print(f"without rules, {found} of {len(ranks)} are among the first three: {ranks}")
        self.assertGreaterEqual(found, len(ranks) * 3 / 4, ranks)


for each in CHOSEN:
    if each.kind:
        setattr(FirstRowTest, f"test_{each.name}_contended", lambda self, load=each: self.check_contended(load))
    setattr(FirstRowTest, f"test_{each.name}_idle", lambda self, load=each: self.check_idle(load))
