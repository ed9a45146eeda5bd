"""The names in perf.data come from the kernel and the programs that were recorded, or are absent."""

import os
import re
import shutil
import subprocess

from tests.cli import perf_data as perf
from tests.cli.perf_data import BUILD_ID, TEXT, WAITER, PerfCase, Recording, address, kallsyms, stack
from tests.support import OUT
from tests.traces import Trace

MOVED = TEXT + 0x4000000
MODULE = 0xFFFFFFFFC0100000
NAMED = [("read_pipe+0x10", 1, 100)]
NO_NAMES = ["showing addresses instead of names"]


def one_wait(text=TEXT, mapped=True, **mapping):
    recording = Recording(kernel_mapped=False)
    if mapped:
        recording.map_kernel(text, **mapping)
    recording.wait(0, 100, frames=stack("read_pipe", text=text))
    return recording


class Kernel(PerfCase):
    def given(self, text):
        """The option that gives those symbols, which are then the only ones to be had."""
        self.cached.unlink(missing_ok=True)
        return "--kallsyms", self.save(text.encode(), "kallsyms")

    def assert_unnamed(self, recording, *args, text=TEXT):
        rows = self.rows(recording, *args, warnings=NO_NAMES)
        self.assertEqual(rows, [(hex(address("read_pipe", text) + 0x10), 1, 100)])

    def test_perfs_cache_by_build_id(self):
        self.assertEqual(self.rows(one_wait(MOVED)), NAMED)
        other = one_wait()
        other.build_ids["[kernel.kallsyms]"] = BUILD_ID[::-1]
        self.assert_unnamed(other)

    def test_perfs_cache_in_another_place(self):
        elsewhere = (self.tmp / ".debug").rename(self.tmp / "elsewhere")
        self.assert_unnamed(one_wait())
        self.environment["PERF_BUILDID_DIR"] = str(elsewhere)
        self.assertEqual(self.rows(one_wait()), NAMED)

    def test_the_build_id_in_the_kernels_mapping(self):
        recording = one_wait(MOVED, identity=BUILD_ID)
        recording.build_ids.clear()
        self.assertEqual(self.rows(recording.pipe()), NAMED)

    def test_a_cached_file_with_no_addresses_is_passed_over(self):
        for text in ("", "not symbols\n", re.sub(r"(?m)^\w+", "0" * 16, kallsyms())):
            self.cached.write_text(text)
            with self.subTest(text[:20]):
                self.assert_unnamed(one_wait())

    def test_a_given_file_comes_before_the_cache(self):
        path = self.save(kallsyms().replace("read_pipe", "given").encode(), "kallsyms")
        self.assertEqual(self.rows(one_wait(), "--kallsyms", path), [("given+0x10", 1, 100)])

    def test_symbols_are_moved_by_either_kind_of_mapping(self):
        options, lock = self.given(kallsyms()), address("global_mutex", MOVED)
        for mapping in ({}, {"identity": (0, 0, 0)}, {"size": perf.SYMBOLS["_edata"][1]}):
            recording = one_wait(MOVED, **mapping)
            recording.wait(200, 230, lock=lock, frames=stack("read_pipe", text=MOVED))
            with self.subTest(mapping):
                self.assertEqual(self.rows(recording, *options), [("read_pipe+0x10", 2, 130)])
                self.assertEqual(self.rows(recording, *options, "-l")[-1], ("global_mutex", 1, 30))

    def test_a_given_file_of_another_length_is_refused(self):
        options = self.given(kallsyms(_etext=("T", 0x1001000)))
        self.unanswered(one_wait(), options, 3, "kallsyms", "another build")

    def test_a_mapping_with_no_end_needs_a_build_id_or_symbols_of_the_same_boot(self):
        """That is what perf 6.1 writes on arm64."""

        def endless(text):
            return one_wait(text, size=2**64 - 1 - text)

        self.assertEqual(self.rows(endless(MOVED)), NAMED)
        self.assertEqual(self.rows(endless(TEXT), *self.given(kallsyms())), NAMED)
        self.unanswered(endless(MOVED), self.given(kallsyms()), 3, "kallsyms", "another boot")
        shifted = {name: (kind, offset + 0x8000) for name, (kind, offset) in perf.SYMBOLS.items() if offset}
        self.unanswered(endless(TEXT), self.given(kallsyms(**shifted)), 3, "kallsyms", "another build")

    def test_a_first_frame_that_comes_twice_does_not_hide_the_caller(self):
        """On arm64 perf repeats it. Without symbols, the caller is known only by its place in the stack."""
        self.cached.unlink()
        frames = [TEXT + 0x1010, *stack("read_pipe")]
        plain, doubled = Recording(), Recording()
        plain.wait(0, 100, frames=frames)
        doubled.wait(0, 100, frames=[frames[0], *frames])
        for recording in plain, doubled:
            self.assertEqual(self.rows(recording, "-q"), [(f"{address('read_pipe') + 0x10:#x}", 1, 100)])

    def test_with_no_mapping_symbols_must_fit_where_they_are(self):
        self.assertEqual(self.rows(one_wait(mapped=False)), NAMED)
        # Moved by less than its length, so that every frame is in some wrong function.
        nearby = TEXT - 0x100000
        self.assert_unnamed(one_wait(nearby, mapped=False), text=nearby)
        options = self.given(kallsyms())
        self.assertEqual(self.rows(one_wait(mapped=False), *options), NAMED)
        self.assert_unnamed(one_wait(nearby, mapped=False), *options, text=nearby)

    def test_with_no_symbols_only_what_needs_them_is_affected(self):
        self.cached.unlink()
        self.assert_unnamed(one_wait())
        self.assertEqual(self.rows(one_wait(), "-t"), [("waiter", 1, 100)])
        self.unanswered(one_wait(), ["-S", "pipe"], 3, "-S needs symbols")

    def vmlinux(self, build_id):
        lines = ['.section .kernel,"ax",@nobits', ".Lbase:"]
        for name, (_, offset) in perf.SYMBOLS.items():
            lines.append(f".globl {name}; .set {name}, .Lbase + {offset}")
        lines.append(f".skip {perf.SYMBOLS['_edata'][1]}\n")
        image = self.tmp / "vmlinux"
        subprocess.run(["as", "-o", f"{image}.o"], input="\n".join(lines), text=True, check=True)
        options = [f"--section-start=.kernel={TEXT:#x}", f"--build-id=0x{build_id}"]
        subprocess.run(["ld", "-e0", *options, "-o", image, f"{image}.o"], check=True)
        return image

    def test_vmlinux(self):
        self.cached.unlink()
        self.assertEqual(self.rows(one_wait(MOVED), "--vmlinux", self.vmlinux(BUILD_ID)), NAMED)
        other = BUILD_ID[::-1]
        self.unanswered(one_wait(), ["--vmlinux", self.vmlinux(other)], 3, other, BUILD_ID)

    def test_a_module_is_named_only_where_it_is_known_to_have_been(self):
        module = f"{MODULE:x} t first\t[my_fs]\n{MODULE + 0x100:x} t my_write\t[my_fs]\n"
        self.cached.write_text(kallsyms() + module)
        for case, text, start, path, named in (
            ("by its file", TEXT, MODULE, "/lib/modules/6.1.0/kernel/fs/my-fs.ko.xz", True),
            ("by its name", TEXT, MODULE, "[my_fs]", True),
            ("another module", TEXT, MODULE, "[other_fs]", False),
            ("loaded elsewhere", TEXT, MODULE - 0x1000, "[my_fs]", False),
            ("another boot", MOVED, MODULE, "[my_fs]", False),
            ("not mapped", TEXT, MODULE + 0x100000, "[other_fs]", False),
        ):
            recording = Recording(kernel_mapped=False)
            recording.map_kernel(text)
            recording.mmap(start, 0x4000, 0, path)
            recording.wait(0, 100, frames=[*stack(text=text)[:2], MODULE + 0x110])
            with self.subTest(case):
                name = "my_write+0x10" if named else hex(MODULE + 0x110)
                self.assertEqual([entry["caller"] for entry in self.read(recording)["entries"]], [name])


# Two libraries that differ only in the name of the function that waits.
FIRST, OTHER = (OUT / "tests" / "user" / f"lib{name}.so" for name in ("first", "other"))
BASE = 0x7F0000000000


def build_id(path):
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path], text=True))[1]


class Globals(PerfCase):
    def names(self, text, *args):
        """Three globals, of which only the first has a symbol, and a lock that is no global."""
        recording, start = Recording(kernel_mapped=False), perf.address("global_mutex", text)
        recording.map_kernel(text)
        callers = {
            start: ["read_pipe"],
            start + 0x1000: ["write_pipe"] * 3 + ["read_pipe"],
            start + 0x2000: ["write_pipe"] * 5 + ["handle_timer"] * 4,
            perf.LOCK: ["read_pipe"],
        }
        waits = [(lock, caller) for lock, some in callers.items() for caller in some]
        for n, (lock, caller) in enumerate(waits):
            recording.wait(n * 10, n * 10 + 5, lock=lock, frames=perf.stack(caller, text=text))
        found = self.read(recording, *args)["entries"]
        return {entry["lock"]: (entry["contended"], entry.get("derived"), entry.get("missing")) for entry in found}

    def test_one_without_a_symbol_is_named_after_a_function_in_every_boot(self):
        expected = {
            "global_mutex": (1, None, None),
            "global@write_pipe": (4, True, None),
            "global@handle_timer": (9, True, None),
            None: (1, None, {"lock": "unknown-memory"}),
        }
        for text, key in (perf.TEXT, "lock"), (perf.TEXT + 0x2000000, "lock"), (perf.TEXT, "addr"):
            self.assertEqual(self.names(text, "-a", key), expected)


class User(PerfCase):
    def setUp(self):
        super().setUp()
        self.library = self.tmp / "library.so"
        shutil.copy(FIRST, self.library)
        listing = subprocess.check_output(["nm", "--defined-only", FIRST], text=True).splitlines()
        starts = {name: BASE + int(value, 16) for value, _, name in map(str.split, listing)}
        self.frames = [starts["wait_in_first"] + 5, starts["plugin_enter"] + 5]

    def recording(self, identity):
        recording = Recording()
        for event in recording.events:
            event.flags &= ~perf.NO_USER_CALLCHAIN
        recording.mmap(BASE, 0x4000, 0, self.library, WAITER, identity=identity)
        recording.wait(0, 100, user_frames=self.frames)
        return recording

    def user_frames(self, recording, *args):
        """Those of each task's one stack, by tid."""
        found = {}
        for entry in self.read(recording, "-t", "--user-stacks", *args)["entries"]:
            (only,) = entry["stacks"]
            found[entry["tid"]] = [frame for frame in only["frames"] if not frame["kernel"]]
        return found

    def innermost(self, recording):
        return {tid: frames[0].get("function") for tid, frames in self.user_frames(recording).items()}

    def test_frames_have_functions_and_lines(self):
        frames = self.user_frames(self.recording(build_id(FIRST)), "--lines")[WAITER]
        self.assertEqual(
            [(frame["function"], frame["dso"], os.path.basename(frame["file"])) for frame in frames],
            [(name, str(self.library), "plugin.c") for name in ("wait_in_first", "plugin_enter")],
        )

    def test_ucaller_warns_of_frame_pointers(self):
        recording = self.recording(build_id(FIRST))
        recording.wait(200, 230)
        rows = self.rows(recording, "-a", "ucaller", warnings=["--call-graph dwarf"])
        self.assertEqual(rows, [("[kernel]", 1, 30), ("wait_in_first", 1, 100)])

    def test_deferred_frames_join_their_waits(self):
        recording = self.recording(build_id(FIRST))
        recording.fork(150, 200, WAITER)
        recording.wait(200, 210, cookie=7)
        recording.wait(205, 225, cookie=8, tid=200)
        recording.wait(220, 250, cookie=7)
        recording.deferred(260, 8, self.frames[1:], tid=200)
        recording.deferred(270, 7, self.frames)
        recording.deferred(280, 7, self.frames[1:])
        recording.wait(300, 301, cookie=9)
        recording.deferred(310, 9, [])
        recording.wait(400, 402, cookie=10)
        rows = self.rows(recording, "-a", "ucaller", warnings=["frame-pointer", "1 wait without a stack"])
        self.assertEqual(rows, [("[kernel]", 1, 1), ("[no stack]", 1, 2), ("plugin_enter", 1, 20), ("wait_in_first", 3, 140)])
        self.assertEqual(self.rows(recording, "-a", "type"), [("mutex", 6, 163)])
        timeline = ["-a", "ucaller", "--timeline", self.tmp / "timeline"]
        self.assertEqual(self.rows(recording, *timeline, warnings=["frame-pointer", "1 wait without a stack"]), rows)
        waits = Trace(self.tmp / "timeline").of("wait")
        self.assertEqual([wait.ns for wait in waits if "wait_in_first" in wait.args["stack"]], [100, 10, 30])

    def test_a_missing_file_is_said_to_be_and_can_be_given_with_symbols(self):
        recording = self.recording(build_id(FIRST))
        (self.tmp / "elsewhere").mkdir()
        self.library.rename(self.tmp / "elsewhere" / "any-name")
        frame = self.user_frames(recording)[WAITER][0]
        self.assertEqual((frame["missing"], frame["build_id"]), ("file-gone", build_id(FIRST)))
        frame = self.user_frames(recording, "--symbols", self.tmp / "elsewhere")[WAITER][0]
        self.assertEqual((frame["function"], frame["dso"]), ("wait_in_first", str(self.library)))

    def test_a_file_is_used_only_if_it_is_the_one_that_was_mapped(self):
        status = self.library.stat()
        major, minor, inode = os.major(status.st_dev), os.minor(status.st_dev), status.st_ino
        for case, identity, listed, name in (
            ("build id in the mapping", build_id(FIRST), None, "wait_in_first"),
            ("another build in the mapping", build_id(OTHER), None, None),
            ("build id in the table", (1, 2, 3), build_id(FIRST), "wait_in_first"),
            ("another build in the table", (major, minor, inode), build_id(OTHER), None),
            ("inode", (major, minor, inode), None, "wait_in_first"),
            ("another inode", (major, minor, inode + 1), None, None),
            ("another device", (major, minor + 1, inode), None, None),
            ("nothing to go by", None, None, None),
        ):
            recording = self.recording(identity)
            if listed:
                recording.build_ids[self.library] = listed
            with self.subTest(case):
                self.assertEqual(self.innermost(recording), {WAITER: name})

    def test_a_replaced_file_is_found_in_perfs_cache(self):
        identity = build_id(FIRST)
        cache = self.tmp / ".debug" / ".build-id" / identity[:2] / identity[2:]
        cache.mkdir(parents=True)
        self.library.rename(cache / "elf")
        shutil.copy(OTHER, self.library)
        self.assertEqual(self.innermost(self.recording(identity)), {WAITER: "wait_in_first"})

    def test_mappings_follow_forks_execs_and_later_mappings(self):
        recording = self.recording(build_id(FIRST))
        for tid in (200, 300, 400):
            recording.fork(tid, tid, WAITER)
        recording.comm(500, 300, "program", by_exec=True)
        recording.mmap(BASE, 0x4000, 0, OTHER, 400, time=600, identity=build_id(OTHER))
        for tid in (200, 300, 400):
            recording.wait(1000, 1100, tid=tid, user_frames=self.frames)
        self.assertEqual(
            self.innermost(recording),
            {WAITER: "wait_in_first", 200: "wait_in_first", 300: None, 400: "wait_in_other"},
        )
