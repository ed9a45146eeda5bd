"""Builds perf.data from a list of events, independently of lockstat's own reader."""

import json
import os
import subprocess
from dataclasses import dataclass
from struct import pack

from tests.cli.profiles import SavedCase

# The bits of sample_type, and of an event's flags.
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << n for n in range(11))
IDENTIFIER, CGROUP = 1 << 16, 1 << 21
USUAL = IP | TID | TIME | CALLCHAIN | ID | CPU | PERIOD | RAW
FREQUENCY, SAMPLE_ID_ALL, NO_USER_CALLCHAIN, WRITE_BACKWARD = 1 << 10, 1 << 18, 1 << 22, 1 << 27

# The flags of lock:contention_begin, and the common_flags of any tracepoint.
SPIN, READER, WRITER, RT, PERCPU, MUTEX = (1 << n for n in range(6))
HARDIRQ, SOFTIRQ, NMI = 0x08, 0x10, 0x40

SOFTWARE, TRACEPOINT = 1, 2
SAMPLE_RECORD, COMPRESSED, COMPRESSED2 = 9, 81, 83
IN_KERNEL, IN_USER = 1, 2

# Times are given from here, since perf keeps time 0 for the records that it makes up.
EPOCH = 5_000_000_000
WAITER = 100
LOCK = 0xFFFF888000001000
OTHER_LOCK = 0xFFFF888000002000

RELEASE = "6.1.0-made-up"
BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
TEXT = 0xFFFFFFFF81000000
SYMBOLS = {
    "_text": ("T", 0),
    "_stext": ("T", 0),
    "do_syscall": ("T", 0x100000),
    "read_pipe": ("t", 0x200000),
    "write_pipe": ("t", 0x201000),
    "lock_wrapper": ("t", 0x202000),
    "handle_timer": ("t", 0x203000),
    "last_function": ("t", 0x204000),
    "__sched_text_start": ("T", 0xF00000),
    "__mutex_lock": ("t", 0xF00000),
    "mutex_lock": ("T", 0xF01000),
    "__sched_text_end": ("T", 0xF02000),
    "__lock_text_start": ("T", 0xF02000),
    "_raw_spin_lock": ("T", 0xF02000),
    "__lock_text_end": ("T", 0xF03000),
    "_etext": ("T", 0x1000000),
    "global_mutex": ("D", 0x1200000),
    "_edata": ("D", 0x1400000),
}


def address(name, text=TEXT):
    return text + SYMBOLS[name][1]


def stack(*callers, text=TEXT):
    """The return addresses of a wait in those functions, innermost first."""
    names = ("__mutex_lock", "mutex_lock", *callers, "do_syscall")
    return [address(name, text) + 0x10 for name in names]


def kallsyms(text=TEXT, **changed):
    symbols = sorted({**SYMBOLS, **changed}.items(), key=lambda item: item[1][1])
    return "".join(f"{text + offset:016x} {kind} {name}\n" for name, (kind, offset) in symbols)


def words(*values):
    return pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def padded(data, multiple=8):
    return data + bytes(-len(data) % multiple)


def string(text):
    return padded(os.fsencode(text) + b"\0")


def counted_string(text):
    return pack("<I", len(string(text))) + string(text)


def record(kind, body=b"", misc=0):
    return pack("<IHH", kind, misc, 8 + len(body)) + body


def compress(data, kind):
    """Neither records nor zstd's frames end where the compressed records do."""
    pieces = [b""]
    for start in range(0, len(data), 1501):
        frame = subprocess.check_output(["zstd", "-qc"], input=data[start : start + 1501])
        pieces[-1] += frame[:20]
        pieces.append(frame[20:])
    # perf refuses a record that yields nothing.
    pieces[:2] = [b"".join(pieces[:2])]
    return b"".join(
        record(kind, piece if kind == COMPRESSED else words(len(piece)) + padded(piece))
        for piece in pieces
    )


# Each field's declaration and layout. `detail` is a begin's flags, or an end's ret.
FIELDS = {
    "common_type": ("unsigned short common_type", "H"),
    "common_flags": ("unsigned char common_flags", "B"),
    "common_preempt_count": ("unsigned char common_preempt_count", "B"),
    "common_pid": ("int common_pid", "i"),
    "lock_addr": ("void * lock_addr", "Q"),
    "detail": ("{}", "i"),
}
USUAL_OFFSETS = dict(zip(FIELDS, (0, 2, 3, 4, 8, 16)))


@dataclass
class Event:
    """One of the events that perf was asked for. A tracepoint's config is its format's id."""

    config: int
    sample_type: int = USUAL
    kind: int = TRACEPOINT
    name: str = ""
    detail: str = ""
    period: int = 1
    flags: int = SAMPLE_ID_ALL | NO_USER_CALLCHAIN
    read_format: int = 0
    read_values: tuple = ()

    def id(self, cpu):
        return 1000 * (self.config + 1) + cpu

    def attributes(self):
        head = pack("<II", self.kind, 128)
        body = words(self.config, self.period, self.sample_type, self.read_format, self.flags)
        return (head + body).ljust(128, b"\0")

    def format(self, offsets):
        lines = [f"name: {self.name}", f"ID: {self.config}", "format:"]
        for field, (declaration, code) in FIELDS.items():
            if field == "lock_addr":
                lines.append("")
            if field in offsets:
                lines.append(
                    f"\tfield:{declaration.format(self.detail)};\toffset:{offsets[field]};"
                    f"\tsize:{len(pack(code, 0))};\tsigned:{int(code == 'i')};"
                )
        shown = f'print fmt: "%p (%d)", REC->lock_addr, REC->{self.detail.split()[-1]}'
        return "\n".join([*lines, "", shown, ""]).encode()

    def select(self, *parts):
        return b"".join(data for bit, data in parts if self.sample_type & bit)


class Recording:
    """Records go into the file in the order of the calls, whatever their times."""

    def __init__(self, sample_type=USUAL, offsets=USUAL_OFFSETS, kernel_mapped=True):
        self.begins = Event(407, sample_type, name="contention_begin", detail="unsigned int flags")
        self.ends = Event(408, sample_type, name="contention_end", detail="int ret")
        self.events = [self.begins, self.ends]
        self.offsets = offsets
        self.cpus = range(4)
        self.release = RELEASE
        self.arch = "x86_64"
        self.build_ids = {"[kernel.kallsyms]": BUILD_ID}
        self.more_features = {}
        self.records = []
        if kernel_mapped:
            self.map_kernel()
        self.comm(None, WAITER, "waiter")

    def add(self, kind, body, time=None, tid=0, cpu=0, misc=0):
        """Any record but a sample. One with no time describes how things were at the start."""
        event = self.events[0]
        identity = words(0 if time is None else event.id(cpu))
        trailer = event.select(
            (TID, pack("<ii", tid, tid)),
            (TIME, words(0 if time is None else EPOCH + time)),
            (ID, identity),
            (STREAM_ID, identity),
            (CPU, words(cpu)),
            (IDENTIFIER, identity),
        )
        self.records.append(record(kind, body + trailer, misc))

    def sample(
        self, event, time, lock=LOCK, detail=0, *, tid=WAITER, pid=None, cpu=0, context=0,
        frames=stack("read_pipe"), user_frames=(), cookie=0, cgroup=0, seen_as=None,
    ):  # fmt: skip
        """`seen_as` is the sample's own (pid, tid), where that is not the tracepoint's."""
        raw = bytearray(b"\xee" * (max(self.offsets.values()) + 8))
        values = dict(zip(FIELDS, (event.config, context, 0, tid, lock, detail)))
        for field, offset in self.offsets.items():
            value = pack(FIELDS[field][1], values[field])
            raw[offset : offset + len(value)] = value
        raw += bytes(-(len(raw) + 4) % 8)
        chain = [-128, *frames] + ([-512, *user_frames] if user_frames else []) + ([-640, cookie] if cookie else [])
        identity = words(event.id(cpu))
        body = event.select(
            (IDENTIFIER, identity),
            (IP, words(frames[0])),
            (TID, pack("<ii", *(seen_as or (tid if pid is None else pid, tid)))),
            (TIME, words(EPOCH + time)),
            (ADDR, words(0)),
            (ID, identity),
            (STREAM_ID, identity),
            (CPU, words(cpu)),
            (PERIOD, words(event.period)),
            (READ, words(*event.read_values)),
            (CALLCHAIN, words(len(chain), *chain)),
            (RAW, pack("<I", len(raw)) + raw),
            (CGROUP, words(cgroup)),
        )
        self.records.append(record(SAMPLE_RECORD, body, IN_KERNEL))

    def begin(self, time, flags=MUTEX, lock=LOCK, **where):
        self.sample(self.begins, time, lock, flags, **where)

    def end(self, time, lock=LOCK, ret=0, **where):
        self.sample(self.ends, time, lock, ret, **where)

    def wait(self, start, end, flags=MUTEX, lock=LOCK, **where):
        self.begin(start, flags, lock, **where)
        self.end(end, lock, **where)

    def repeat(self, count, step):
        """Repeats the last wait, `step` later each time. Much faster than calling wait()."""
        at = 8 + len(self.begins.select(*((bit, bytes(8)) for bit in (IDENTIFIER, IP, TID))))
        parts = [
            (made[:at], int.from_bytes(made[at : at + 8], "little"), made[at + 8 :])
            for made in self.records[-2:]
        ]
        self.records += (
            head + pack("<Q", time + n * step) + tail
            for n in range(1, count + 1)
            for head, time, tail in parts
        )

    def comm(self, time, tid, name, pid=None, by_exec=False, cpu=0):
        self.add(3, pack("<ii", pid or tid, tid) + string(name), time, tid, cpu, by_exec << 13)

    def fork(self, time, tid, parent, pid=None):
        """A new process, or with `pid` a new thread of that process."""
        body = pack("<iiiiQ", pid or tid, pid or parent, tid, parent, EPOCH + time)
        self.add(7, body, time, parent)

    def exit(self, time, tid, pid=None):
        self.add(4, pack("<iiiiQ", pid or tid, 1, tid, 1, EPOCH + time), time, tid)

    def deferred(self, time, cookie, frames, tid=WAITER):
        """The user frames that samples had a cookie for."""
        self.add(22, words(cookie, len(frames), *frames), time, tid, misc=IN_USER)

    def lost(self, time, count, cpu=0):
        self.add(2, words(self.events[0].id(cpu), count), time, cpu=cpu)

    def lost_samples(self, count):
        self.add(13, words(count))

    def cgroup(self, number, path):
        self.add(19, words(number) + string(path))

    def round(self):
        self.records.append(record(68))

    def mmap(self, start, size, offset, path, pid=-1, time=None, identity=None):
        """With an identity, a build id or (major, minor, inode), it is an MMAP2 record."""
        body = pack("<ii", pid, max(pid, 0)) + words(start, size, offset)
        misc = IN_KERNEL if pid == -1 else IN_USER
        if isinstance(identity, str):
            body += pack("<B3x20sII", len(identity) // 2, bytes.fromhex(identity), 5, 2)
            misc |= 1 << 14
        elif identity:
            body += pack("<IIQQII", *identity, 0, 5, 2)
        self.add(10 if identity else 1, body + string(path), time, max(pid, 0), misc=misc)

    def map_kernel(self, text=TEXT, size=SYMBOLS["_etext"][1], identity=None, start="_text"):
        self.mmap(text, size, text, f"[kernel.kallsyms]{start}", identity=identity)

    def tracing_data(self):
        def sized(data):
            return words(len(data)) + data

        page = (
            b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
            b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"
        )
        formats = [sized(e.format(self.offsets)) for e in self.events if e.kind == TRACEPOINT]
        return b"".join([
            b"\x17\x08\x44tracing0.6\0" + pack("<BBI", 0, 8, 4096),
            b"header_page\0" + sized(page) + b"header_event\0" + sized(b""),
            pack("<II", 0, 1) + b"lock\0" + pack("<I", len(formats)), *formats,
            pack("<IIQ", 0, 0, 0),
        ])  # fmt: skip

    def build_id_records(self, kind):
        return b"".join(
            record(
                kind,
                pack("<i20sB3x", -1, bytes.fromhex(value), len(value) // 2)
                + padded(string(path), 64),
                1 << 15 | (IN_KERNEL if str(path).startswith("[") else IN_USER),
            )
            for path, value in self.build_ids.items()
        )

    def features(self, compression):
        command = ("perf", "lock", "record")
        return {
            4: counted_string(self.release),
            6: counted_string(self.arch),
            7: pack("<II", 4, 4),
            11: pack("<I", len(command)) + b"".join(map(counted_string, command)),
            **({27: pack("<5I", 0, 1, 1, 4, 1 << 20)} if compression else {}),
            **self.more_features,
        }

    def ids(self, event):
        return words(*map(event.id, self.cpus))

    def data(self, compression=None):
        index = [words(e.id(cpu), n, cpu, -1) for e in self.events for n, cpu in enumerate(self.cpus)]
        records = b"".join(self.records)
        return record(69, words(len(index)) + b"".join(index)) + (
            compress(records, compression) if compression else records
        )

    def file(self, compression=None, killed=False):
        """The file form. A perf that is killed writes neither the data's size nor the features."""
        ids = table = b""
        for event in self.events:
            table += event.attributes() + words(104 + len(ids), len(self.ids(event)))
            ids += self.ids(event)
        data, start = self.data(compression), 104 + len(ids) + len(table)
        features = {1: self.tracing_data(), 2: self.build_id_records(0), **self.features(compression)}
        header = b"PERFILE2" + words(104, 144, 104 + len(ids), len(table))
        header += words(start, 0 if killed else len(data), 0, 0)
        header += sum(1 << n for n in features).to_bytes(32, "little")
        places = sections = b""
        for _, section in sorted(features.items()):
            places += words(start + len(data) + 16 * len(features) + len(sections), len(section))
            sections += section
        return header + ids + table + data + (b"" if killed else places + sections)

    def pipe_head(self, compression=None):
        """The pipe form, up to the end of its tracing data."""
        tracing = padded(self.tracing_data())
        return b"".join([
            b"PERFILE2" + words(16),
            *(record(64, event.attributes() + self.ids(event)) for event in self.events),
            *(record(80, words(n) + padded(data)) for n, data in self.features(compression).items()),
            record(66, pack("<II", len(tracing), 0)) + tracing,
        ])  # fmt: skip

    def pipe(self, compression=None):
        return self.pipe_head(compression) + self.build_id_records(67) + self.data(compression)


def summary(profile, *fields):
    """Each row's fields, or else its name, with its count and total."""
    return sorted(
        (*(entry[field] for field in fields or ["name"]), entry["contended"], entry["wait_total_ns"])
        for entry in profile["entries"]
    )


class PerfCase(SavedCase):
    """A test with a home of its own, where perf's cache has the made-up kernel's symbols."""

    def setUp(self):
        super().setUp()
        self.environment = {**os.environ, "HOME": str(self.tmp), "TMPDIR": str(self.tmp)}
        self.environment.pop("PERF_BUILDID_DIR", None)
        self.cached = self.tmp / ".debug" / "[kernel.kallsyms]" / BUILD_ID / "kallsyms"
        self.cached.parent.mkdir(parents=True)
        self.cached.write_text(kallsyms())

    def lockstat(self, *args, **options):
        return super().lockstat(*args, env=self.environment, **options)

    def save(self, content, name="perf.data"):
        """Saves a recording, or bytes, and returns the path."""
        path = self.tmp / name
        path.write_bytes(content.file() if isinstance(content, Recording) else content)
        return path

    def read(self, content, *args, warnings=()):
        """Returns the profile, and requires one warning with each fragment, and no others."""
        result = self.lockstat("contention", "--format", "json", "-i", self.save(content), *args)
        printed = [line for line in result.stderr.splitlines() if "warning:" in line]
        self.assertEqual(len(printed), len(warnings), result.stderr)
        for fragment in warnings:
            self.assertEqual(sum(fragment in line for line in printed), 1, result.stderr)
        return json.loads(result.stdout)

    def rows(self, content, *args, **options):
        return summary(self.read(content, *args, **options))

    def unanswered(self, content, args, status, *fragments):
        self.refused(["contention", "-i", self.save(content), *args], status, *fragments)
