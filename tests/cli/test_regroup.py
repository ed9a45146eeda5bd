"""Asking a saved profile other questions."""

import json

from tests.cli.profiles import SAMPLE, SavedCase, document, entry, figures, sample_as_written, totals


class Regroup(SavedCase):
    def test_each_key(self):
        for keys, expected in {
            "task": [
                ("waiter", 1_500_000_000),
                ("writer", 352_000_000),
                ("sh", 8300),
                ("kworker/0:1", 800),
            ],
            "address": [
                ("0xffff888000001000", 1_850_000_000),
                ("0xffff888000002000", 2_000_000),
                ("tasklist_lock", 9100),
            ],
            "process": [("app", 1_852_000_000), ("sh", 8300), ("kworker/0:1", 800)],
            "cgroup": [("/app", 1_852_000_000), ("/", 9100)],
            "cgroup,type": [("/app", 1_850_000_000), ("/app", 2_000_000), ("/", 8300), ("/", 800)],
        }.items():
            with self.subTest(keys):
                profile = self.profile("-i", SAMPLE, "-a", keys)
                self.assertEqual(totals(profile), expected)
                self.assertEqual(profile["totals"], sample_as_written()["totals"])

    def test_rows_have_only_the_fields_of_their_keys(self):
        labels = {"caller", "comm", "tid", "pid", "addr", "lock", "process", "cgroup"}
        for key, fields in {
            "caller": {"caller"},
            "task": {"comm", "tid", "pid"},
            "addr": {"addr", "lock"},
            "process": {"process", "pid"},
        }.items():
            with self.subTest(key):
                row = self.profile("-i", SAMPLE, "-a", key)["entries"][0]
                self.assertEqual(labels & row.keys(), fields)

    def test_filters_work_with_another_key(self):
        both = [("sh", 8300), ("kworker/0:1", 800)]
        for filters, expected in {
            "-Y rwlock": both,
            "-Y rwlock:R,rwsem": [("writer", 2_000_000), ("kworker/0:1", 800)],
            "-Y rwsem:W": [],
            "-L tasklist_lock": both,
            "-L ffffffff83000040": both,
            "-L 0xffff888000002000,tasklist_lock": [("writer", 2_000_000), *both],
            "-S io_sub": [("writer", 50_000_000)],
            "-S io_sub -S do_wait": [("writer", 50_000_000), ("kworker/0:1", 800)],
            "-S syscall -Y mutex": [("waiter", 1_500_000_000), ("writer", 300_000_000)],
        }.items():
            with self.subTest(filters):
                profile = self.profile("-i", SAMPLE, "-t", *filters.split())
                self.assertEqual(totals(profile), expected)
                self.assertEqual(profile["totals"]["wait_total_ns"], sum(n for _, n in expected))

    def test_namesakes_stay_apart(self):
        rows = [entry([tid], comm="worker", tid=tid, pid=1) for tid in (1, 2)]
        rows += [entry([n], comm="worker", tid=None, pid=None, task_id=hex(n)) for n in (3, 4)]
        profile = self.profile("-i", self.write(document("task", rows)))
        self.assertEqual(totals(profile), [("worker", n) for n in (4, 3, 2, 1)])

    def test_rows_with_and_without_stacks_merge_without_loss(self):
        stack = {"frames": [{"function": "f", "offset": 1}], **figures([20])}
        rows = [entry([1], caller="e"), entry([20], caller="f+0x1", stacks=[stack])]
        merged = self.profile("-i", self.write(document("caller", rows)), "-a", "type")
        self.assertEqual(totals(self.profile("-i", self.write(merged))), [("mutex", 21)])

    def test_what_a_profile_cannot_answer(self):
        path = self.write(document("task", [entry(comm="a", tid=1, pid=1)]))
        for args, remedy in {
            "-a caller": "-a task,caller",
            "-a type": "-a task,type",
            "-Y mutex": "-a task,type",
            "-L 0x10": "-a task,addr",
            "-S f": "-a task,caller",
            "--min-wait 1ms": "when recording",
            "--skip-frame f": "when recording",
            "-Y mutex-spin": "when recording",
        }.items():
            with self.subTest(args):
                words = args.split()
                self.refused(["contention", "-i", path, *words], 2, str(path), words[0], remedy)

    def test_unknown_lock(self):
        args = ["contention", "-i", SAMPLE, "-L", "tasklist_lock,face"]
        self.refused(args, 2, "'face'", "-a addr")

    def test_earlier_filters_stay_on_record(self):
        first = self.report("-Y", "mutex", "--format", "json").encode()
        second = json.loads(self.report("-S", "io", "--format", "json", source=self.write(first)))
        self.assertEqual(
            second["meta"]["filters"], {"functions": ["io"], "recorded_with": {"types": ["mutex"]}}
        )
