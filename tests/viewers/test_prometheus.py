"""The metrics of one profile. tests/unit/metrics.c adds up several."""

from decimal import Decimal

from tests.cli.profiles import SAMPLE, SavedCase, blocked, document, entry, sample
from tests.viewers.metrics import by_labels, checked


class Prometheus(SavedCase):
    def metrics(self, profile, *args):
        return checked(self.lockstat("contention", "-i", self.write(profile), "--format", "prometheus", *args).stdout)

    def counts(self, profile, *args):
        return by_labels(self.metrics(profile, *args), "wait_seconds_count")

    def test_every_figure(self):
        profile = sample()
        profile["lost"].update(stack=1, table=2, slot=3, input=4, missed_events=5)
        series = self.metrics(profile, "-a", "caller")
        expected = {
            'wait_seconds_sum{type="mutex",caller="pipe_ioctl"}': Decimal("1.85"),
            'wait_seconds_count{type="mutex",caller="pipe_ioctl"}': 4,
            'open_waits{type="mutex",caller="pipe_ioctl"}': 1,
            'aborted_waits_total{type="rwsem:R",caller="ext4_map_blocks"}': 1,
            'lost_total{cause="table"}': 2,
            "missed_events_total": 5,
            "over_limit_waits_total": 0,
            "traced_seconds_total": 2,
        }
        self.assertEqual({name: series[name] for name in expected}, expected)
        self.assertNotIn("deadlocked_threads", series)

    def test_buckets_are_exact_at_their_bounds(self):
        waits = [2**bits + step for bits in range(1, 36) for step in (-1, 0, 1)]
        buckets = by_labels(self.metrics(document("type", [entry(waits)])), "wait_seconds_bucket")
        self.assertEqual(len(buckets), 9)
        for labels, count in buckets.items():
            bound = Decimal(labels.split('"')[-2]) * 10**9
            self.assertEqual(count, sum(wait <= bound for wait in waits), labels)

    def test_labels_outlast_a_build(self):
        callers = ["f+0x10", "f.isra.0+0x20", "f", "0xffffffff81000000", "[no stack]", "[other]", "other"]
        counts = self.counts(document("caller", [entry(caller=name) for name in callers]))
        self.assertEqual(counts, {'type="mutex",caller="f"': 3, 'type="mutex",caller="other"': 4})
        self.assertEqual(self.counts(sample(), "-l"), {'lock="other"': 5, 'lock="tasklist_lock"': 5})

    def test_the_bound_goes_by_the_time_of_a_whole_series(self):
        rows = [entry([400], comm="pool", tid=tid, pid=1) for tid in (1, 2, 3)]
        rows += [entry([1000], comm="big", tid=4, pid=1), entry([9, 9], comm="small", tid=5, pid=1)]
        series = self.metrics(document("task", rows), "-E", 1, "-k", "wait_max")
        self.assertEqual(by_labels(series, "wait_seconds_count"), {'task="pool"': 3, 'task="other"': 3})
        self.assertEqual(series["over_limit_waits_total"], 3)
        many = document("caller", [entry(caller=f"f{i}") for i in range(300)])
        self.assertEqual(sorted(self.counts(many).values()), [1] * 200 + [100])

    def test_any_name_is_quoted(self):
        rows = [entry(comm=name, tid=1 + i, pid=1) for i, name in enumerate(['a"} 1', "b\\", "c\n", ""])]
        labels = {r'task="a\"} 1"', r'task="b\\"', r'task="c\\x0a"', 'task="other"'}
        self.assertEqual(set(self.counts(document("task", rows))), labels)

    def test_deadlocks_and_no_waits(self):
        cycle = [blocked("a", 1, "b", 2, deadlock=1), blocked("b", 2, "a", 1, deadlock=1), blocked("c", 3, "a", 1)]
        self.assertEqual(self.metrics(document("owner", [], blocked=cycle))["deadlocked_threads"], 2)
        self.assertEqual(self.metrics(document("owner", []))["deadlocked_threads"], 0)

    def test_the_file_is_public_and_the_saved_profile_is_not(self):
        report, saved = self.tmp / "lockstat.prom", self.tmp / "saved.json"
        self.report("--format", "prometheus", "--output", report, "--save", saved, source=SAMPLE, umask=0o022)
        self.assertEqual([path.stat().st_mode & 0o777 for path in (report, saved)], [0o644, 0o600])
        self.assertNotRegex(report.read_text(), "0x|ffff|4711|4709")
