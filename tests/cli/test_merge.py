"""lockstat merge, and the runs that it keeps."""

import itertools
import json

from tests import schema
from tests.cli.profiles import SAMPLE, SavedCase, document, entry, figures, sample, stack, totals
from tests.support import DATA


def by_caller(waits, **meta):
    return document("caller", [entry(times, caller=name) for name, times in waits.items()], **meta)


def host(number):
    rows = [entry(caller="f", comm="worker", tid=tid, pid=tid) for tid in range(100)]
    return document("caller,task", rows, boot_id=f"boot-{number}", duration_ns=number)


def run_totals(holder):
    return sorted(run["wait_total_ns"] for run in holder["runs"])


class MergeCase(SavedCase):
    def files(self, *documents):
        first = len(list(self.tmp.iterdir()))
        paths = [self.tmp / f"{first + i}.json" for i in range(len(documents))]
        for path, content in zip(paths, documents):
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return paths

    def merge(self, *documents):
        return self.lockstat("merge", *self.files(*documents)).stdout

    def merged(self, *documents):
        return json.loads(self.merge(*documents))


class Merge(MergeCase):
    def test_figures_histograms_and_losses_add_up(self):
        first = by_caller({"a": [100, 9000], "b": [5]}, start="2026-02-01T00:00:00Z", cpus=2)
        second = by_caller({"a": [100, 70]}, start="2026-01-01T00:00:00Z", cpus=4)
        first["lost"]["slot"], second["lost"]["slot"] = 2, 3
        profile = self.merged(first, second)
        a, b = profile["entries"]
        for name, value in figures([100, 9000, 100, 70]).items():
            self.assertEqual(a[name], value, name)
        self.assertEqual((run_totals(a), run_totals(b)), ([170, 9100], [0, 5]))
        self.assertEqual(
            sorted((run["wait_total_ns"], run["lost"]["slot"]) for run in profile["runs"]),
            [(170, 3), (9105, 2)],
        )
        self.assertEqual(profile["lost"]["total"], 5)
        meta = profile["meta"]
        self.assertEqual(
            (meta["duration_ns"], meta["start"], meta["cpus"]),
            (2_000_000_000, "2026-01-01T00:00:00Z", None),
        )

    def test_the_stacks_of_holders_and_of_waiters_do_not_mix_unsaid(self):
        rows = [entry(holder="f", stacks=[stack([1000], "f")])]
        holders, waiters = self.files(document("holder", rows, stacks_of="holder"), document("holder", rows))
        for pair in ((holders, waiters), (waiters, holders)):
            self.assertIn(f"'{holders}' has its holders' stacks and '{waiters}'", self.lockstat("merge", *pair).stderr)
        self.assertEqual(self.lockstat("merge", holders, holders).stderr, "")

    def test_a_deadlock_in_one_run_is_kept(self):
        def blocked(comm, deadlock):
            wait = dict(comm=comm, tid=7, type="mutex", addr="0x10", lock=None, owner=comm, owner_tid=7)
            return [dict(wait, wait_ns=5, deadlock=deadlock)]

        calm, slow = by_caller({"a": [1]}), by_caller({"a": [1]}, blocked=blocked("slow", None))
        stuck, other = (by_caller({"a": [1]}, blocked=blocked(comm, 1)) for comm in ("first", "second"))
        for parts in itertools.permutations((calm, slow, stuck, other)):
            self.assertEqual(self.merged(*parts)["meta"]["blocked"], blocked("first", 1))
        self.assertNotIn("blocked", self.merged(slow, calm)["meta"])

    def test_neither_order_nor_grouping_shows(self):
        a, b, c = sample(), sample(), sample()
        b["meta"].update(boot_id="another", scope={"pids": [1]}, later={"x": 1, "y": 2})
        b["entries"].pop()
        c["meta"]["aggregate"].reverse()
        for row in c["entries"]:
            row["stacks"] = []
        expected = self.merge(a, b, c)
        waits = sum(row["contended"] for profile in (a, b, c) for row in profile["entries"])
        self.assertEqual(json.loads(expected)["totals"]["contended"], waits)
        for x, y, z in itertools.permutations((a, b, c)):
            self.assertEqual(self.merge(x, y, z), expected)
            self.assertEqual(self.merge(self.merge(x, y), z), expected)

    def test_ids_and_addresses_are_the_same_only_within_a_boot(self):
        rows = {
            "task": {"comm": "w", "tid": 7, "pid": 7},
            "process": {"process": "w", "pid": 7},
            "addr": {"addr": "0xffff888000000040"},
        }
        for key, fields in rows.items():
            inputs = [document(key, [entry(**fields)], boot_id=boot) for boot in "xxy"]
            self.assertEqual(len(self.merged(*inputs[:2])["entries"]), 1)
            profile = self.merged(*inputs)
            self.assertEqual(
                [(row["boot_id"], row["contended"]) for row in profile["entries"]],
                [("x", 2), ("y", 1)],
            )
            self.assertIsNone(profile["meta"]["boot_id"])

    def test_callers_are_the_same_in_any_boot(self):
        row = entry(caller="f", comm="w", tid=7, pid=7)
        merged = self.merge(*(document("caller,task", [row], boot_id=boot) for boot in "xy"))
        profile = self.profile("-i", "-", "-a", "caller", input=merged.encode())
        self.assertEqual(totals(profile), [("f", 2000)])

    def test_different_keys_give_those_in_common(self):
        caller = by_caller({"f": [1]})
        both = document("task,caller", [entry(caller="f", comm="w", tid=7)])
        result = self.lockstat("merge", *self.files(caller, both))
        self.assertEqual(totals(json.loads(result.stdout)), [("f", 1001)])
        self.assertIn("by caller alone", result.stderr)
        self.assertEqual(totals(self.merged(caller, document("type", [entry()]))), [("mutex", 1001)])

    def test_only_the_keys_that_are_asked_for(self):
        hosts = self.files(*(host(number) for number in range(2)))
        result = self.lockstat("merge", "-a", "caller", *hosts)
        self.assertEqual((totals(json.loads(result.stdout)), result.stderr), ([("f", 200_000)], ""))
        self.refused(["merge", "-a", "lock", *hosts], 2, hosts[0].name, "-a lock")

    def test_different_filters_earn_a_warning(self):
        paths = self.files(by_caller({}), by_caller({}, filters={"min_wait_ns": 5}))
        result = self.lockstat("merge", *paths)
        self.assertIn("different filters", result.stderr)
        self.assertEqual(json.loads(result.stdout)["meta"]["filters"], {"mixed": True})

    def test_counts_written_with_a_point_are_the_same_counts(self):
        meta = self.merged(by_caller({}, cpus=2.0, exit_status=7.0), by_caller({}, cpus=2))["meta"]
        self.assertEqual((meta["cpus"], meta["exit_status"]), (2, 7))

    def test_stdin_and_a_file_for_the_result(self):
        saved = self.tmp / "sum"
        result = self.lockstat("merge", "-", SAMPLE, "-o", saved, input=SAMPLE.read_bytes())
        self.assertEqual(result.stdout, "")
        self.assertEqual(saved.read_text(), self.merge(sample(), sample()))
        self.assertEqual(json.loads(saved.read_text())["totals"]["contended"], 2 * sample()["totals"]["contended"])

    def test_refusals(self):
        good, trimmed, task, empty = self.files(
            by_caller({}), by_caller({}, truncated=True), document("task", []), ""
        )
        self.refused(["merge"], 2, "no profiles")
        self.refused(["merge", "-", "-"], 2, "only once")
        self.refused(["merge", good, "-o", good], 2, "both read and replaced")
        self.refused(["merge", good, task], 2, task.name, "key in common")
        self.refused(["merge", good, trimmed], 3, trimmed.name, "trimmed by -E")
        self.refused(["merge", good, empty], 3, empty.name, "is empty")


class Runs(MergeCase):
    def repeated(self):
        def run(ns):
            rows = [entry([ns], caller="f"), entry([ns * 10], caller="g", type="spinlock")]
            return document("caller", rows)

        return self.merged(run(1), run(2))

    def test_they_survive_regrouping_and_filters(self):
        path = self.write(self.repeated())
        self.assertEqual(run_totals(self.profile("-i", path, "-a", "type")), [11, 22])
        profile = self.profile("-i", path, "-Y", "spinlock")
        self.assertEqual(run_totals(profile), [10, 20])
        self.assertEqual(run_totals(profile["entries"][0]), [10, 20])

    def test_many_hosts_take_room_in_proportion_and_are_read_back(self):
        hosts = [host(number) for number in range(40)]
        half, whole = self.merge(*hosts[:20]), self.merge(*hosts)
        self.assertLess(len(whole), 2.05 * len(half))
        self.assertEqual(self.merge(self.merge(*hosts[20:]), half), whole)
        self.assertEqual(self.lockstat("con", "-i", "-", "--format", "json", input=whole.encode()).stdout, whole)

        profile = json.loads(whole)
        self.assertEqual(profile["version"], 2)
        for row in profile["entries"]:
            self.assertEqual([f"boot-{part['run']}" for part in row["in_runs"]], [row["boot_id"]])
        by_caller = self.profile("-i", self.write(profile), "-a", "caller")
        self.assertEqual((by_caller["version"], run_totals(by_caller["entries"][0])), (1, [100_000] * 40))
        del profile["entries"][3:]
        self.assertEqual(schema.problems(profile), [])
        profile["entries"][2]["in_runs"][0]["run"] = 40
        self.refused(["con", "-i", self.write(profile)], 3, "entry 3", "'run'")

    def test_a_stack_filter_drops_them_and_says_so(self):
        path = self.write(self.merged(sample(), sample()))
        result = self.lockstat("con", "-i", path, "-S", "pipe", "--format", "json")
        self.assertIn("pipe_ioctl", result.stdout)
        self.assertNotIn('"runs"', result.stdout)
        self.assertIn("sum of its 2 runs", result.stderr)

    def test_damage(self):
        for change, message in (
            (lambda row: row.pop("runs"), "'runs' is missing"),
            (lambda row: row["runs"].append(row["runs"][0]), "not as long"),
            (lambda row: row["runs"][0].update(wait_total_ns=1), "does not add up"),
        ):
            profile = self.repeated()
            change(profile["entries"][0])
            self.refused(["con", "-i", self.write(profile)], 3, "entry 1", message)


class Schema(MergeCase):
    def test_what_lockstat_writes_conforms(self):
        other = sample()
        other["meta"].update(boot_id="another", scope={"pids": [1]})
        for profile in (
            self.profile("-i", SAMPLE),
            self.profile("-i", SAMPLE, "-a", "type", "-Y", "mutex", "-E", 1),
            self.profile("-i", DATA / "demo.json", "-E", 5),
            self.merged(sample(), other),
        ):
            self.assertTrue(profile["entries"])
            self.assertEqual(schema.problems(profile), [])

    def test_a_wrong_profile_does_not(self):
        for change in ({"contended": -1}, {"addr": 5}, {"runs": [{}]}, {"undescribed": 1}):
            profile = self.profile("-i", SAMPLE)
            profile["entries"][0].update(change)
            self.assertNotEqual(schema.problems(profile), [], change)
