"""perf.data with gaps: records that perf lost, CPUs that it left out, and files cut short."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.cli import perf_data as perf
from tests.cli.perf_data import MUTEX, SPIN, WAITER, PerfCase, Recording, summary
from tests.support import TIMEOUT

LOST, LEFT_OUT = "with -m", "left out"
# Every cut, with CUT_STRIDE=1, takes minutes under the sanitizers.
CUT_STRIDE = int(os.environ.get("CUT_STRIDE") or 23)


class Lost(PerfCase):
    def test_a_loss_that_is_reported_both_ways_counts_once(self):
        for records, samples, expected in (
            ((3, 4), (), 7),
            ((), (2, 3), 5),
            ((3, 4), (5, 2), 7),
            ((3,), (5, 4), 9),
            ((8, 4), (5,), 12),
        ):
            recording = Recording()
            recording.wait(0, 100)
            for count in records:
                recording.lost(200, count)
            for count in samples:
                recording.lost_samples(count)
            with self.subTest(records=records, samples=samples):
                profile = self.read(recording, "-t", warnings=[LOST])
                self.assertEqual((profile["lost"]["input"], profile["lost"]["total"]), (expected, expected))
                self.assertEqual(summary(profile), [("waiter", 1, 100)])

    def test_only_a_wait_that_the_loss_could_have_ended_is_left_out(self):
        for case, flags, cpu, start, end, kept in (
            ("spinning there", SPIN, 1, 1000, 2500, False),
            ("spinning elsewhere", SPIN, 0, 500, 2500, True),
            ("sleeping there", MUTEX, 1, 1000, 2500, False),
            ("sleeping elsewhere", MUTEX, 0, 500, 2500, False),
            ("sleeping into it", MUTEX, 0, 500, 1500, False),
            ("sleeping out of it", MUTEX, 0, 1500, 2500, False),
            ("sleeping within it", MUTEX, 0, 1200, 1800, False),
            ("sleeping before", MUTEX, 0, 500, 950, True),
            ("sleeping after", MUTEX, 1, 2100, 2500, True),
        ):
            recording = Recording()
            recording.wait(900, 990, SPIN, tid=999, cpu=1)
            if cpu != 1 or start < 2000:
                recording.begin(start, flags, cpu=cpu)
            recording.lost(2000, 5, cpu=1)
            if cpu == 1 and start > 2000:
                recording.begin(start, flags, cpu=cpu)
            recording.end(end, cpu=cpu)
            with self.subTest(case):
                profile = self.read(recording, "-t", warnings=[LOST] if kept else [LOST, LEFT_OUT])
                self.assertEqual(
                    summary(profile, "tid"), [(WAITER, 1, end - start)] * kept + [(999, 1, 90)]
                )
                self.assertEqual(profile["meta"]["perf_data"]["left_out"], int(not kept))

    def test_a_loss_that_is_told_many_rounds_after_it_began(self):
        recording = Recording()
        recording.wait(0, 90, SPIN, tid=999, cpu=1)
        recording.wait(500, 1500)
        for start in range(2000, 7000, 1000):
            recording.round()
            recording.wait(start, start + 10, SPIN, tid=999)
        recording.lost(8000, 5, cpu=1)
        profile = self.read(recording, "-t", warnings=[LOST, LEFT_OUT])
        self.assertEqual(summary(profile, "tid"), [(999, 6, 140)])

    def test_a_wait_that_is_open_across_a_loss_is_not_unfinished(self):
        recording = Recording()
        recording.begin(0)
        recording.lost(2000, 5)
        recording.begin(3000, tid=101)
        recording.wait(3500, 4000, SPIN, tid=102)
        profile = self.read(recording, "-t", warnings=[LOST, LEFT_OUT])
        self.assertEqual(summary(profile, "tid", "unfinished"), [(101, 1, 1, 1000), (102, 0, 1, 500)])

    def test_a_wait_that_is_open_when_its_task_exits(self):
        recording = Recording()
        recording.begin(0)
        recording.exit(100, WAITER)
        recording.wait(5000, 5030, tid=101)
        profile = self.read(recording, "-t", warnings=[LEFT_OUT])
        self.assertEqual(summary(profile, "tid"), [(101, 1, 30)])
        self.assertEqual(profile["meta"]["perf_data"]["left_out"], 1)

    def test_a_recording_of_some_cpus(self):
        recording = Recording()
        recording.cpus = [0, 2]
        recording.begin(0, MUTEX, tid=101)
        recording.begin(100, SPIN, tid=102, cpu=2)
        recording.wait(200, 1000)
        for content in (recording.file(), recording.pipe()):
            profile = self.read(content, "-t", warnings=["2 of 4 CPUs", LEFT_OUT])
            self.assertEqual(summary(profile, "tid", "unfinished"), [(WAITER, 0, 1, 800), (102, 1, 1, 900)])
            self.assertNotIn("all_cpus", profile["meta"]["scope"])

    def test_losses_are_told_even_when_quiet_and_from_a_saved_profile(self):
        recording = Recording()
        recording.begin(0)
        recording.lost(2000, 5)
        saved = self.tmp / "saved.json"
        self.read(recording, "-q", "--save", saved, warnings=[LOST, LEFT_OUT])
        self.assertEqual(self.read(saved.read_bytes(), warnings=[LOST, LEFT_OUT])["lost"]["input"], 5)
        self.lockstat("contention", "-i", self.save(recording), "--fail-on-loss", status=1)


def three_waits():
    recording = Recording()
    for start in (0, 1000, 2000):
        recording.wait(start, start + 100)
        recording.round()
    return recording


class CutShort(PerfCase):
    def test_a_pipe_gives_the_waits_that_ended(self):
        recording = three_waits()
        content, records = recording.pipe(), recording.records
        ends = [content.index(record) + len(record) for record in records[3::3]]
        starts = [len(content) - len(b"".join(records[n:])) for n in range(len(records))]
        # In each record's header, and in its last byte.
        for length in (len(recording.pipe_head()) + 1, *(n + d for n in starts for d in (4, -1))):
            with self.subTest(length=length):
                result = self.lockstat("con", "-t", "--format", "json", "-i", "-", input=content[:length])
                profile = json.loads(result.stdout)
                totals = profile["totals"]
                self.assertIn("cut short", result.stderr)
                self.assertTrue(profile["meta"]["perf_data"]["cut_short"])
                self.assertEqual(totals["contended"] - totals["unfinished"], sum(n <= length for n in ends))
                self.assertLessEqual(totals["wait_max_ns"], 100)

    def test_a_compressed_pipe(self):
        recording = Recording()
        recording.wait(0, 30)
        recording.repeat(199, 100)
        content = recording.pipe(perf.COMPRESSED)
        profile = self.profile("-t", "-i", "-", input=content[:-300])
        totals = profile["totals"]
        self.assertTrue(profile["meta"]["perf_data"]["cut_short"])
        self.assertIn(totals["contended"], range(100, 200))
        self.assertEqual(totals["wait_max_ns"], 30)

    def test_an_end_that_was_cut_off_leaves_no_phantom(self):
        # CPU 0's events of the last round were written, and CPU 1's, with the end, were not.
        recording = Recording()
        recording.begin(0, cpu=1)
        recording.round()
        recording.wait(9000, 9030, tid=101)
        recording.end(50, cpu=1)
        result = self.lockstat("con", "-t", "--format", "json", "-i", self.save(recording.pipe()[:-9]))
        self.assertEqual(json.loads(result.stdout)["totals"]["wait_max_ns"], 30)

    def test_a_killed_perfs_file_from_another_kernel(self):
        self.unanswered(three_waits().file(killed=True), [], 3, "cut short", "tracing data")

    def test_a_file_that_lacks_only_its_last_features(self):
        profile = self.read(three_waits().file()[:-10], "-t", warnings=["cut short"])
        self.assertEqual(summary(profile), [("waiter", 3, 300)])

    def test_no_truncation_does_harm(self):
        def outcome(content):
            words = [self.program, "contention", "-t", "-i", "-"]
            result = subprocess.run(
                words, input=content, capture_output=True, env=self.environment, timeout=TIMEOUT
            )
            return result.returncode, result.stderr.decode()

        # With a mapping, each cut file would be compared with /proc/kallsyms, which is slow.
        recording = Recording(kernel_mapped=False)
        recording.wait(0, 100)
        for form, content in (("file", recording.file()), ("pipe", recording.pipe(perf.COMPRESSED))):
            lengths = range(1, len(content), CUT_STRIDE)
            with ThreadPoolExecutor(2) as pool:
                outcomes = pool.map(outcome, (content[:length] for length in lengths))
            for length, (status, messages) in zip(lengths, outcomes):
                with self.subTest(form, length=length):
                    self.assertIn(status, (0, 3), messages)
                    self.assertRegex(messages, r"\A(lockstat: .*\n)+\Z")
