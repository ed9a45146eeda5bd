"""What can be asked of perf.data, and how what it cannot answer is refused."""

import csv
import json
from struct import pack

from tests.cli import perf_data as perf
from tests.cli.perf_data import LOCK, SPIN, WAITER, WRITER, Event, PerfCase, Recording, stack, summary
from tests.schema import problems

GLOBAL = perf.address("global_mutex")


def mixed(sample_type=perf.USUAL | perf.CGROUP, scale=1):
    """Four waits, of 1, 2, 4 and 8 us, so that a total tells which were counted."""
    recording = Recording(sample_type)
    for number, path in enumerate(("/", "/web", "/web/api", "/website"), 1):
        recording.cgroup(number, path)
    recording.comm(None, 101, "helper", pid=WAITER)
    recording.comm(None, 200, "server")
    recording.wait(0, 1000 * scale, cgroup=1)
    wrapped = stack("lock_wrapper", "write_pipe")
    recording.wait(0, 2000 * scale, lock=GLOBAL, tid=101, pid=WAITER, cpu=1, cgroup=2, frames=wrapped)
    recording.begin(0, WRITER, perf.OTHER_LOCK, tid=200, cpu=2, cgroup=3, frames=stack("write_pipe"))
    recording.end(4000 * scale, perf.OTHER_LOCK, tid=200, cpu=0, cgroup=3)
    recording.wait(5000 * scale, 13_000 * scale, SPIN, tid=200, cpu=3, cgroup=4)
    return recording


class Questions(PerfCase):
    def test_a_cgroup_with_a_comma(self):
        recording = Recording(perf.USUAL | perf.CGROUP)
        for number, path in enumerate(("/a", "/a,b", "/c"), 1):
            recording.cgroup(number, path)
        for number in 1, 2, 3:
            recording.wait(10_000 * number, 11_000 * number, cgroup=number)
        for words, expected in (["-G", "/a,b,/c"], ["/c", "/a,b"]), (["-G", "/a,/c"], ["/c", "/a"]):
            profile = self.read(recording, "-a", "cgroup", *words)
            self.assertEqual([row["name"] for row in profile["entries"]], expected)
            self.assertCountEqual(profile["meta"]["scope"]["cgroups"], expected)

    def test_keys(self):
        for key, expected in {
            "caller": [("lock_wrapper", 2), ("read_pipe", 1), ("read_pipe", 8), ("write_pipe", 4)],
            "task": [("helper", 2), ("server", 12), ("waiter", 1)],
            "process": [("server", 12), ("waiter", 3)],
            "addr": [(hex(LOCK), 1), (hex(LOCK), 8), (hex(perf.OTHER_LOCK), 4), ("global_mutex", 2)],
            "type": [("mutex", 3), ("rwsem:W", 4), ("spinlock", 8)],
            "cgroup": [("/", 1), ("/web", 2), ("/web/api", 4), ("/website", 8)],
        }.items():
            with self.subTest(key):
                rows = self.rows(mixed(), "-a", key)
                self.assertEqual([(name.removesuffix("+0x10"), ns / 1000) for name, _, ns in rows], expected)

    def test_scopes_and_filters_with_any_key(self):
        for options, us in {
            "-p 100": 3,
            "-p 100,200": 15,
            "--tid 101,200": 14,
            "-C 0": 1,
            "-C 1-2": 6,
            "--comm helper": 2,
            "--comm waiter": 3,
            "-G /web": 6,
            "-G /": 15,
            "-Y mutex,rwsem": 7,
            "-L global_mutex": 2,
            f"-L {LOCK:#x}": 9,
            "-S write_": 6,
            "--min-wait 4us": 12,
            "-p 200 -Y spinlock,mutex": 8,
        }.items():
            for key in ("caller", "type"):
                with self.subTest(options, key=key):
                    profile = self.read(mixed(), "-a", key, *options.split())
                    self.assertEqual(profile["totals"]["wait_total_ns"], 1000 * us)

    def test_skip_frame_and_max_stack(self):
        def frames(*options):
            (entry,) = self.read(mixed(), "--tid", 101, *options)["entries"]
            (only,) = entry["stacks"]
            return [frame["function"] for frame in only["frames"]], only["truncated"]

        self.assertEqual(frames(), (["lock_wrapper", "write_pipe", "do_syscall"], False))
        self.assertEqual(frames("--skip-frame", "lock_w*"), (["write_pipe", "do_syscall"], False))
        self.assertEqual(frames("--max-stack", 2), (["lock_wrapper", "write_pipe"], True))

    def test_a_stack_of_lock_functions_alone(self):
        recording = Recording()
        recording.wait(0, 100, frames=stack()[:2])
        profile = self.read(recording, warnings=["[no stack]"])
        self.assertEqual((summary(profile), profile["lost"]["stack"]), ([("[no stack]", 1, 100)], 1))

    def test_rows_beyond_the_table_keep_the_totals_right(self):
        recording = Recording()
        for n in range(100):
            recording.wait(100 * n, 100 * n + 10, lock=LOCK + 64 * n)
        profile = self.read(recording, "-l", "-M", 2, warnings=["-M"])
        self.assertEqual(profile["lost"]["table"], 68)
        self.assertIn(("[other]", 68, 680), summary(profile))
        self.assertEqual(profile["totals"]["wait_total_ns"], 1000)

    def test_formats(self):
        path = self.save(mixed())
        self.assertRegex(self.report(source=path), r"\n +1( +8.00 us){3} +spinlock +read_pipe\+0x10\n")
        self.assertIn("do_syscall+0x10", self.report("-v", source=path))
        self.assertRegex(self.report("-x", ";", source=path), r"\n1(; ?8000){3}; ?spinlock; ?read_pipe")
        table = csv.DictReader(self.report("--format", "csv", source=path).splitlines())
        self.assertEqual([row["wait_total_ns"] for row in table], ["8000", "4000", "2000", "1000"])
        self.assertRegex(
            self.report("--format", "folded", source=path),
            r"do_syscall_\[k\];write_pipe_\[k\];lock_wrapper_\[k\] 2000\n",
        )

    def test_a_saved_profile_fits_the_schema_and_reads_the_same(self):
        saved = self.tmp / "saved.json"
        profile = self.read(mixed(), "-a", "caller,task,addr,cgroup", "--save", saved)
        self.assertEqual(profile["totals"]["wait_total_ns"], 15_000)
        self.assertEqual(self.profile("-i", saved), profile)
        self.assertEqual(problems(profile), [])

    def test_the_input_is_not_written_over(self):
        self.unanswered(mixed(), ["--save", self.tmp / "perf.data"], 2, "perf.data")
        self.assertEqual((self.tmp / "perf.data").read_bytes(), mixed().file())

    def test_diff_and_merge_take_it_as_they_take_its_profile(self):
        recordings = self.save(mixed(scale=1000), "old.data"), self.save(mixed(scale=3000).pipe(), "new.data")
        profiles = [path.with_suffix(".json") for path in recordings]
        for recording, profile in zip(recordings, profiles):
            self.report("--save", profile, source=recording)

        def diff(*files):
            return json.loads(self.lockstat("diff", "--format", "json", *files).stdout)["rows"]

        self.assertEqual(len(diff(*profiles)), 4)
        self.assertEqual(diff(*recordings), diff(*profiles))
        self.assertEqual(diff(profiles[0], recordings[1]), diff(*profiles))
        self.lockstat("merge", *recordings, "-o", self.tmp / "merged.json")
        merged = self.profile("-i", self.tmp / "merged.json")
        self.assertEqual([run["wait_total_ns"] for run in merged["runs"]], [15_000_000, 45_000_000])


class Unanswerable(PerfCase):
    def test_stacks_without_callchains(self):
        recording = mixed(perf.USUAL & ~perf.CALLCHAIN)
        for options in ("-a caller", "-t -S pipe", "-t -v", "-t --format folded"):
            with self.subTest(options):
                self.unanswered(recording, options.split(), 2, "callchains", "-g")
        self.assertEqual(len(self.rows(recording, "-t")), 3)

    def test_what_was_not_recorded(self):
        for options, remedy in {
            "-a cgroup": "--all-cgroups",
            "-G /web": "--all-cgroups",
            "-a ucaller": "--call-graph dwarf",
            "--user-stacks": "--call-graph dwarf",
            "-C 0": "--sample-cpu",
            "-u": "user locks",
            "-Y mutex,socket-lock": "does not record waits of type socket-lock",
        }.items():
            with self.subTest(options):
                self.unanswered(mixed(perf.USUAL & ~perf.CPU), options.split(), 2, remedy)

    def test_what_applies_only_while_tracing(self):
        for options in (["--duration", 1], ["--repeat", 2], ["--self-check"]):
            with self.subTest(options[0]):
                self.unanswered(mixed(), options, 2, options[0])

    def test_names_that_the_recording_lacks(self):
        self.unanswered(mixed(), ["-L", "no_such_lock"], 2, "no_such_lock")
        self.unanswered(mixed(), ["-G", "/we"], 2, "'/we'")


class Unusable(PerfCase):
    def unusable(self, recording, *fragments):
        for content in (recording.file(), recording.pipe()):
            self.unanswered(content, ["-t"], 3, "perf.data", *fragments)

    def test_no_lock_events(self):
        recording = Recording()
        recording.events = [Event(0, kind=perf.SOFTWARE)]
        recording.sample(recording.events[0], 0)
        self.unusable(recording, "no lock", "perf lock record")

    def test_no_waits_is_no_error(self):
        for content in (Recording().file(), Recording().pipe()):
            self.assertEqual(self.rows(content), [])

    def test_one_event_of_the_two(self):
        for kept, missing in enumerate(("contention_end", "contention_begin")):
            recording = Recording()
            recording.events = [recording.events[kept]]
            recording.sample(recording.events[0], 0)
            with self.subTest(missing):
                self.unusable(recording, missing, "perf lock record")

    def test_events_that_cannot_be_paired(self):
        usual = Event(0).flags
        for change, reason in (
            ({"period": 2}, "only a sample"),
            ({"flags": usual | perf.FREQUENCY}, "only a sample"),
            ({"flags": usual | perf.WRITE_BACKWARD}, "--overwrite"),
        ):
            for which in (0, 1):
                recording = mixed()
                vars(recording.events[which]).update(change)
                with self.subTest(change, event=which):
                    self.unusable(recording, reason)
        self.unusable(mixed(perf.USUAL & ~perf.TIME), "no timestamps")
        self.unusable(mixed(perf.USUAL & ~perf.RAW), "no fields")

    def test_a_directory_from_perf_record_threads(self):
        recording = Recording()
        recording.more_features[24] = perf.words(1)
        directory = self.tmp / "threads"
        directory.mkdir()
        self.refused(["contention", "-i", self.save(recording, "threads/data")], 3, "--threads")
        self.refused(["contention", "-i", directory], 3, "directory")

    def test_another_age_byte_order_or_tool_is_refused_as_what_it_is(self):
        android = mixed()
        android.more_features[130] = perf.words(0)
        whole = android.file()
        for content, what in [
            (b"2ELIFREP" + pack(">Q", 104) + bytes(88), "byte order"),
            (b"PERFFILE" + perf.words(104) + bytes(88), "too old"),
            (b"ELIFFREP" + pack(">Q", 104) + bytes(88), "too old, and has the other byte order"),
            (b"PERFILE2" + perf.words(72) + bytes(88), "too old"),
            (b"PERFILE3" + whole[8:], "later format"),
            (whole, "simpleperf"),
            (b"SIMPLEPERF\1\0" + bytes(88), "simpleperf"),
            (b"\x17\x08Dtracing6\0" + bytes(88), "trace-cmd"),
            (b"DTiJ" + bytes(88), "jitdump"),
        ]:
            with self.subTest(what):
                self.unanswered(content, [], 3, what)


class Corrupt(PerfCase):
    def test_a_bad_record_is_located(self):
        sample = mixed().records[-1]
        chain = sample.index(perf.words(-128)) - 8
        identity = perf.words(Recording().ends.id(3))
        raw = len(sample) - 8 - 32
        no_fields = perf.record(perf.SAMPLE_RECORD, sample[8:raw] + pack("<IIQ", 4, 408, 1))

        for bad, cause in (
            (pack("<IHH", perf.SAMPLE_RECORD, 0, 0), "cannot have 0 bytes"),
            (pack("<IHH", perf.SAMPLE_RECORD, 0, 7), "cannot have 7 bytes"),
            (perf.record(perf.SAMPLE_RECORD, sample[8:48]), "too short"),
            (perf.record(3, bytes(4)), "too short"),
            (sample[:chain] + perf.words(2**61) + sample[chain + 8 :], "too short"),
            (sample[:raw] + pack("<I", 2**32 - 4) + sample[raw + 4 :], "too short"),
            (no_fields, "shorter than its format"),
            (sample.replace(identity, perf.words(77)), "none of the file's events"),
            (perf.record(perf.COMPRESSED, b"not zstd" * 4), "compressed data"),
        ):
            recording = mixed()
            recording.records.insert(-1, bad)
            for content in (recording.file(), recording.pipe()):
                with self.subTest(cause, bad=bad[:16]):
                    self.unanswered(content, [], 3, f"offset {content.index(bad + sample)}", cause)

    def test_a_record_that_runs_past_the_data(self):
        recording = mixed()
        recording.records.append(bad := pack("<IHH", perf.SAMPLE_RECORD, 0, 4000))
        content = recording.file()
        self.unanswered(content, [], 3, f"offset {content.index(bad)}", "past the end")

    def test_a_bad_header(self):
        content = mixed().file()
        for offset, value, cause in (
            (8, 50, "header"),
            (16, 0, "events"),
            (24, 2**63, "events"),
            (32, 144 * 2**50, "event"),
            (40, 2**64 - 1, "data"),
        ):
            with self.subTest(offset=offset):
                bad = content[:offset] + perf.words(value) + content[offset + 8 :]
                self.unanswered(bad, [], 3, "offset ", cause)

    def test_bad_tracing_data(self):
        for content in (mixed().file(), mixed().pipe()):
            for good, bad, cause in (
                (b"Dtracing", b"Dtrading", "tracing data"),
                (b"lock_addr;", b"lock_name;", "lacks a field"),
                (b"offset:16;\tsize:4;", b"offset:16;\tsize:3;", "contention_begin"),
                (b"offset:16;\tsize:4;", b"offset:96;\tsize:4;", "shorter than its format"),
            ):
                with self.subTest(bad):
                    self.unanswered(content.replace(good, bad), [], 3, "offset ", cause)
