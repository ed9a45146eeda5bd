"""Writes the seeds of the perf_data target into a directory."""

import sys
from pathlib import Path
from struct import pack

from tests.cli import perf_data as perf

USER_REGISTERS, USER_STACK = 1 << 12, 1 << 13
CODE = 0x400000


def busy(sample_type):
    recording = perf.Recording(sample_type)
    recording.mmap(0xFFFFFFFFC0000000, 0x2000, 0, "/lib/modules/some-fs.ko")
    recording.mmap(CODE, 0x1000, 0, "/bin/app", perf.WAITER, identity=perf.BUILD_ID)
    recording.mmap(CODE + 0x1000, 0x1000, 0, "/lib/libc.so", perf.WAITER, identity=(8, 1, 99))
    recording.cgroup(5, "/jobs/a")
    recording.fork(1, 101, perf.WAITER)
    recording.begin(10, perf.MUTEX | perf.SPIN, user_frames=[CODE + 0x1010, CODE + 0x20], cgroup=5)
    recording.wait(11, 12, perf.SPIN, perf.OTHER_LOCK, context=perf.HARDIRQ)
    recording.begin(13)
    recording.round()
    recording.wait(5, 20, perf.READER, tid=101, cpu=1)
    recording.end(30, ret=-4, cpu=2)
    recording.wait(32, 35, cookie=7)
    recording.deferred(36, 7, [CODE + 0x1010, CODE + 0x20])
    recording.lost(40, 3, cpu=1)
    recording.comm(41, 101, "other", by_exec=True)
    recording.begin(50, 0, tid=0, cpu=3)
    recording.exit(60, 101)
    recording.lost_samples(3)
    return recording


def with_copied_stacks():
    recording = perf.Recording()
    recording.mmap(CODE, 0x1000, 0, "/bin/app", perf.WAITER)
    first = len(recording.records)
    recording.wait(10, 20)
    copy = perf.words(2, *[CODE + 8] * 17, 16, CODE, CODE, 16)
    for index in range(first, len(recording.records)):
        recording.records[index] = perf.record(perf.SAMPLE_RECORD, recording.records[index][8:] + copy)
    plain = [event.attributes() for event in recording.events]
    content = recording.pipe()
    for attributes in plain:
        changed = bytearray(attributes)
        changed[24:32] = pack("<Q", perf.USUAL | USER_REGISTERS | USER_STACK)
        changed[80:88] = pack("<Q", 0xFF01FF)
        content = content.replace(attributes, changed)
    return content


directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
(directory / "file").write_bytes(busy(perf.USUAL | perf.CGROUP).file())
(directory / "pipe").write_bytes(busy(perf.USUAL | perf.IDENTIFIER).pipe())
(directory / "compressed").write_bytes(busy(perf.USUAL).pipe(perf.COMPRESSED))
(directory / "copied-stacks").write_bytes(with_copied_stacks())
