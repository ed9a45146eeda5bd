"""The forms and layouts that perf.data comes in, and the order of its events."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import termios
import time

from tests.cli import perf_data as perf
from tests.cli.perf_data import SPIN, Event, PerfCase, Recording, stack, summary
from tests.support import TIMEOUT

ROWS = [("read_pipe+0x10", 40, 4000), ("write_pipe+0x10", 40, 2000)]


def busy(recording, between=lambda start: None):
    """Adds the waits of ROWS."""
    for start in range(0, 40_000, 1000):
        recording.begin(start)
        between(start + 10)
        recording.wait(start + 20, start + 70, SPIN, tid=101, cpu=1, frames=stack("write_pipe"))
        recording.end(start + 100, cpu=2)
        recording.round()
    return recording


def forms(recording):
    for name, compression in {"plain": None, "-z": perf.COMPRESSED, "-z, aligned": perf.COMPRESSED2}.items():
        yield f"file, {name}", recording.file(compression)
        yield f"pipe, {name}", recording.pipe(compression)


class Forms(PerfCase):
    def test_perf_reads_what_these_tests_build(self):
        for form, content in forms(busy(Recording())):
            # Debian's perf is older than the aligned records.
            if "aligned" in form:
                continue
            with self.subTest(form), self.save(content).open("rb") as file:
                source = "-" if "pipe" in form else file.name
                fields = "trace:comm,tid,cpu,time,event,trace"
                words = ["perf", "script", "-i", source, "--ns", "--hide-call-graph", "-F", fields]
                script = subprocess.check_output(words, stdin=file, env=self.environment, text=True)
                lines = [" ".join(line.split()) for line in script.splitlines()]
                self.assertEqual(len(lines), 160)
                self.assertEqual(
                    lines[0], f"waiter 100 [000] 5.000000000: lock:contention_begin: {perf.LOCK:#x} (32)"
                )
                self.assertEqual(
                    lines[-1], f"waiter 100 [002] 5.000039100: lock:contention_end: {perf.LOCK:#x} (0)"
                )

    def test_every_form_by_name_and_through_a_pipe(self):
        recording = busy(Recording())
        expected = self.read(recording)
        self.assertEqual(summary(expected), ROWS)
        for form, content in forms(recording):
            with self.subTest(form):
                self.assertEqual(self.read(content), expected)
                self.assertEqual(self.profile("-i", "-", input=content), expected)

    def test_a_file_as_stdin(self):
        with self.save(busy(Recording())).open("rb") as file:
            self.assertEqual(summary(self.profile("-i", "-", stdin=file)), ROWS)

    def test_meta_describes_the_recording_and_not_this_machine(self):
        meta = self.read(busy(Recording()))["meta"]
        self.assertEqual((meta["kernel"], meta["cpus"], meta["boot_id"]), (perf.RELEASE, 4, None))
        self.assertEqual(meta["duration_ns"], 39_100)
        self.assertEqual(
            meta["perf_data"], {"command": ["perf", "lock", "record"], "cut_short": False, "left_out": 0}
        )

    def test_records_and_features_of_a_later_perf_are_passed_over(self):
        recording = Recording()
        recording.more_features[60] = b"later" * 8
        busy(recording, lambda _: recording.records.append(perf.record(120, bytes(24))))
        self.assertEqual(self.rows(recording.file()), ROWS)
        self.assertEqual(self.rows(recording.pipe()), ROWS)


class Layouts(PerfCase):
    def test_sample_types(self):
        for sample_type in (
            perf.USUAL & ~perf.PERIOD,
            perf.USUAL & ~perf.CPU,
            perf.USUAL & ~perf.ID | perf.IDENTIFIER,
            perf.USUAL | perf.ADDR | perf.STREAM_ID | perf.IDENTIFIER | perf.CGROUP,
        ):
            with self.subTest(hex(sample_type)):
                self.assertEqual(self.rows(busy(Recording(sample_type))), ROWS)

    def test_counters_read_with_each_sample(self):
        times, ids, group, lost = 3, 4, 8, 16
        for read_format, values in (
            (0, [7]),
            (times | ids | lost, [7] * 5),
            (group, [2, 7, 7]),
            (group | times | ids | lost, [2] + [7] * 8),
        ):
            recording = Recording(perf.USUAL | perf.READ)
            for event in recording.events:
                event.read_format, event.read_values = read_format, values
            with self.subTest(read_format=read_format):
                self.assertEqual(self.rows(busy(recording)), ROWS)

    def test_other_events_with_other_layouts(self):
        recording = Recording(perf.USUAL | perf.IDENTIFIER)
        few = perf.IDENTIFIER | perf.TID | perf.TIME
        # The clock has the number of a lock event, and the tracepoint its very fields.
        clock = Event(recording.begins.config, few | perf.PERIOD, perf.SOFTWARE, period=4000)
        clock.flags |= perf.FREQUENCY
        clock.id = lambda cpu: 50 + cpu
        lookalike = Event(409, few | perf.ADDR | perf.RAW, name="lock_release", detail="int ret")
        recording.events += [clock, lookalike]
        busy(recording, lambda now: [recording.sample(event, now) for event in (clock, lookalike)])
        for form, content in forms(recording):
            with self.subTest(form):
                self.assertEqual(self.rows(content), ROWS)

    def test_the_end_listed_before_the_begin(self):
        recording = Recording()
        recording.events.reverse()
        self.assertEqual(self.rows(busy(recording)), ROWS)

    def test_fields_are_where_the_tracing_data_says(self):
        recording = Recording(offsets=dict(zip(perf.FIELDS, (0, 7, 2, 12, 32, 20))))
        recording.begin(0, perf.READER)
        recording.wait(10, 30, SPIN, perf.OTHER_LOCK, context=perf.HARDIRQ)
        recording.end(100, ret=-4)
        self.assertEqual(
            summary(self.read(recording, "-a", "addr,task"), "addr", "tid", "type", "aborted"),
            [(hex(perf.LOCK), 100, "rwsem:R", 1, 1, 100), (hex(perf.OTHER_LOCK), 100, "spinlock", 0, 1, 20)],
        )


class Order(PerfCase):
    def test_an_end_that_is_written_before_its_begin(self):
        recording = Recording()
        recording.end(300, cpu=0)
        recording.begin(100, cpu=1)
        self.assertEqual(self.rows(recording), [("read_pipe+0x10", 1, 200)])

    def test_a_begin_that_is_written_a_round_late(self):
        recording = Recording()
        for start in range(0, 10_000, 1000):
            recording.end(start + 300, cpu=1)
            recording.round()
            recording.begin(start + 100, cpu=0)
        self.assertEqual(self.rows(recording), [("read_pipe+0x10", 10, 2000)])

    def test_events_at_the_same_time_keep_their_order(self):
        recording = Recording()
        for _ in range(50):
            recording.wait(100, 100, SPIN)
        totals = self.read(recording)["totals"]
        self.assertEqual((totals["contended"], totals["unfinished"]), (50, 0))

    def test_more_than_memory_holds_with_no_rounds(self):
        # Each CPU's events come whole, and every wait begins on one and ends on the other.
        recording = Recording(perf.USUAL & ~perf.CALLCHAIN)
        recording.begin(0, cpu=1)
        recording.end(30, cpu=0)
        recording.repeat(399_999, 100)
        waits = recording.records[-800_000:]
        recording.records[-800_000:] = waits[1::2] + waits[::2]
        (entry,) = self.read(recording, "-t")["entries"]
        self.assertEqual((entry["contended"], entry["wait_min_ns"], entry["wait_max_ns"]), (400_000, 30, 30))
        self.assertEqual(sorted(path.name for path in self.tmp.iterdir()), [".debug", "perf.data"])

        self.environment["TMPDIR"] = str(self.tmp / "absent")
        self.refused(["contention", "-t", "-i", self.tmp / "perf.data"], 3, "TMPDIR")


class Streams(PerfCase):
    def start(self, stderr):
        words = [self.program, "contention", "-i", "-", "--format", "json"]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        process = subprocess.Popen(words, env=self.environment, bufsize=0, **streams)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def feed(self, process, data):
        """Returns when lockstat has taken it all."""
        process.stdin.write(data)
        deadline = time.monotonic() + TIMEOUT
        while any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def interrupted_half_way(self):
        content = busy(Recording()).pipe()
        process = self.start(subprocess.PIPE)
        self.feed(process, content[: len(content) // 2])
        process.send_signal(signal.SIGINT)
        self.assertIn(b"Ctrl-C again", process.stderr.readline())
        return process, content[len(content) // 2 :]

    def test_the_first_interrupt_lets_perf_finish(self):
        process, rest = self.interrupted_half_way()
        output, messages = process.communicate(rest, TIMEOUT)
        self.assertEqual((process.returncode, messages), (0, b""))
        self.assertEqual(summary(json.loads(output)), ROWS)

    def test_the_second_interrupt_reports_what_has_come(self):
        process, _ = self.interrupted_half_way()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.assertIn(b"cut short", process.stderr.read())
        self.assertIn(json.load(process.stdout)["totals"]["contended"], range(20, 41))

    def read_slowly(self, stderr):
        recording = Recording()
        recording.wait(0, 30)
        recording.repeat(9999, 100)
        content = recording.pipe()
        process = self.start(stderr)
        for start in range(0, len(content), 200_000):
            self.feed(process, content[start : start + 200_000])
            time.sleep(0.1)
        output, messages = process.communicate(timeout=TIMEOUT)
        self.assertEqual(json.loads(output)["totals"]["contended"], 10_000)
        return messages

    def test_progress_shows_only_on_a_terminal(self):
        self.assertEqual(self.read_slowly(subprocess.PIPE), b"")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.read_slowly(terminal)
        os.set_blocking(screen, False)
        self.assertRegex(os.read(screen, 4096), rb"reading: \d+ MB\r +\r\Z")
