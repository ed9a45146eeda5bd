"""Callers, types and locks in programs from each linker, C library and language."""

import itertools
from pathlib import Path

from tests.binaries.support import CHAIN, NEEDS_MICROMAMBA, BuildCase, fetched, go_build, go_roots, patch, run, section_offset
from tests.live.test_user_symbols import marked_line
from tests.live.user_support import SOURCES, bare, functions

# For each step: its type, its caller and its lock.
WAITS = {
    "mutex": ("pthread-mutex", "take_table", "table_lock"),
    "read": ("pthread-rwlock:R", "read_index", "index_lock"),
    "write": ("pthread-rwlock:W", "write_index", "index_lock"),
    "stdio": ("libc-lock", "write_log", None),
    "condvar": ("condvar", "await_work", None),
    "sem": ("sem", "await_ticket", "tickets"),
    "barrier": ("barrier", "await_round", None),
}
ALL_TYPES = "pthread-mutex,pthread-rwlock,libc-lock,futex,condvar,sem,barrier"


class Linkers(BuildCase):
    def test_each_linker_with_and_without_pie(self):
        layouts = [[], ["-Wl,-z,noseparate-code"], ["-Wl,--section-start=movable=0x800000"]]
        for linker, pie, layout in itertools.product(("bfd", "gold", "lld", "mold"), ("-pie", "-no-pie"), layouts):
            if linker == "gold" and layout == layouts[1]:
                continue  # it has no other layout than that
            with self.subTest(linker=linker, pie=pie, layout=layout):
                program = self.build("-g", f"-fuse-ld={linker}", pie, *layout)
                profile, _ = self.trace_command(["-u", "-a", "caller,lock"], program, "mutex")
                entry = self.only(profile["entries"])
                frames = self.only(entry["stacks"])["frames"][:3]
                self.assertEqual((entry["lock"], functions(frames)), ("table_lock", CHAIN))
                said = run("addr2line", "-f", "-e", program, *(frame["address"] for frame in frames)).splitlines()
                self.assertEqual(said[::2], ["lock_table", *CHAIN[1:]])
                self.assertRegex(said[1], rf"shipped.c:{marked_line('shipped.c', 'lock_table')}\b")


class Libraries(BuildCase):
    def assert_all_waits(self, program):
        # Twice, since an old rwlock sleeps on a counter, and only its first values look like flags.
        steps = [*WAITS, *["read", "write"] * 4]
        profile, _ = self.trace_command(["-u", "-a", "caller,task,addr", "-Y", ALL_TYPES], program, *steps)
        found = [entry for entry in profile["entries"] if entry["comm"] in WAITS]
        for step, (kind, caller, lock) in WAITS.items():
            rows = [entry for entry in found if entry["comm"] == step and entry["type"] == kind]
            self.assertEqual([bare(entry) for entry in rows], [caller] * steps.count(step), found)
            for entry in rows:
                self.assertEqual(functions(entry["stacks"][0]["frames"][:3]), [caller, *CHAIN[1:]])
                self.assertEqual(entry["lock"] if lock else None, lock)
        self.assertNotIn("futex", [entry["type"] for entry in profile["entries"]])
        self.assertEqual((profile["lost"]["total"], profile["unsure"]), (0, []))

    def test_musl(self):
        for linking, level in itertools.product(([], ["-static"]), ("-O0", "-Os", "-O3")):
            with self.subTest(linking=linking, level=level):
                self.assert_all_waits(self.build(level, *linking, compiler="musl-gcc"))

    def test_a_program_with_no_unwind_tables_at_all(self):
        for level in "-O0", "-O2":
            with self.subTest(level):
                self.assert_all_waits(self.build(level, "-fno-asynchronous-unwind-tables", compiler="musl-gcc"))

    def test_old_glibc(self):
        for version in "2.17", "2.28":
            with self.subTest(version):
                root = fetched() / f"glibc-{version}"
                if not root.exists():
                    self.skipTest(NEEDS_MICROMAMBA)
                flags = [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64"]
                flags += [f"-Wl,-rpath,{root}/lib64,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2"]
                program = self.build(*flags)
                self.assertIn("libpthread.so.0", run("readelf", "-d", program))
                self.assert_all_waits(program)
                # The unwinder of a newer gcc asks for that function, and is never run here.
                self.assert_all_waits(self.build(*flags[:4], "-static", "-Wl,--defsym=_dl_find_object=abort"))


CXX = """
#include <mutex>
#include <thread>
std::mutex lock;
volatile int sink;
namespace core {
__attribute__((noinline)) void worker() { lock.lock(); lock.unlock(); sink = 1; }
}
namespace alloc {
__attribute__((noinline)) void reload() {
    lock.lock();
    std::thread thread(core::worker);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    lock.unlock();
    thread.join();
}
}
int main() { alloc::reload(); return 0; }
"""
RUST = """
use std::{sync::Mutex, thread, time::Duration};
static TABLE: Mutex<u32> = Mutex::new(0);
#[inline(never)]
fn update() -> Vec<u32> { (0..1).map(|_| 1).chain(std::iter::empty()).map(|n| n + *TABLE.lock().unwrap()).collect() }
fn main() {
    let guard = TABLE.lock().unwrap();
    let worker = thread::spawn(update);
    thread::sleep(Duration::from_millis(300));
    drop(guard);
    worker.join().unwrap();
}
"""


class Languages(BuildCase):
    def test_a_cxx_namespace_may_have_the_name_of_a_rust_crate(self):
        source = self.tmp / "names.cc"
        source.write_text(CXX)
        for options in [], ["--lines"]:
            program = self.build("-g", compiler="g++", source=source)
            profile, _ = self.trace_command(["-u", "-a", "ucaller,holder", *options], program)
            entry = self.held(profile["entries"])
            self.assertEqual((entry["ucaller"], entry["holder"]), ("core::worker", "alloc::reload"))

    def test_rusts_own_crates_are_skipped_live_and_when_named_later(self):
        source, saved = self.tmp / "app.rs", self.tmp / "saved.json"
        source.write_text(RUST)
        for mangling in [], ["-Csymbol-mangling-version=v0"]:
            with self.subTest(mangling):
                run("/usr/bin/rustc", "-g", *mangling, source, cwd=self.tmp)
                options = ["-u", "-a", "ucaller,lock", "--max-stack", 64]
                live = self.trace_command(options, self.tmp / "app")[0]["entries"][0]
                self.assertRegex(live["ucaller"], r"^app::update")
                self.assertEqual(live["lock"], "app::TABLE")
                self.assertEqual({frame.get("language") for frame in live["stacks"][0]["frames"][:4]}, {"rust"})

                self.split_off(self.tmp / "app", self.tmp / "symbols" / "app")
                self.trace_command([*options, "--save", saved], self.tmp / "app")
                later = self.profile("-i", saved, "--symbols", self.tmp / "symbols")["entries"][0]
                self.assertEqual((later["ucaller"], later["lock"]), (live["ucaller"], live["lock"]))
                self.assertEqual(later["stacks"][0]["frames"][:4], live["stacks"][0]["frames"][:4])

    def test_a_damaged_go_table_is_a_reason(self):
        program = go_build(self, go_roots()["Debian's"], self.tmp / "go", "-ldflags=-s -w", SOURCES / "shipped.go")
        # The runtime has no use for the number of files, or for where they are, until it panics.
        patch(program, section_offset(program, ".gopclntab") + 48, b"\xff" * 8)
        entry = self.trace_command(["-a", "ucaller", "-Y", "rwsem"], program, self.tmp / "log")[0]["entries"][0]
        self.assertEqual(entry["missing"], {"ucaller": "damaged-file"})

    def test_go_however_it_is_linked(self):
        builds = {
            "whole": ([], {}),
            "stripped": (["-ldflags=-s -w"], {}),
            "pie": (["-ldflags=-s -w", "-buildmode=pie"], {}),
            "external": (["-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld", "-buildmode=pie"], {"CGO_ENABLED": 1}),
        }
        expected = [(name, marked_line("shipped.go", name)) for name in ("writeBlock", "appendRecord")]
        for (release, root), (name, (flags, variables)) in itertools.product(go_roots().items(), builds.items()):
            with self.subTest(release=release, build=name):
                program = go_build(self, root, self.tmp / name, *flags, SOURCES / "shipped.go", **variables)
                options = ["-a", "ucaller", "-Y", "rwsem", "-S", "write_iter"]
                entry = self.trace_command(options, program, self.tmp / "log")[0]["entries"][0]
                self.assertEqual((entry["name"], entry["stacks"][0]["truncated"]), ("main.appendRecord", False))

                entry = self.trace_command([*options, "--lines"], program, self.tmp / "log")[0]["entries"][0]
                own = [f for f in entry["stacks"][0]["frames"] if f.get("function", "").startswith("main.")][:2]
                self.assertEqual([(f["function"].removeprefix("main."), f["line"]) for f in own], expected)
                self.assertEqual([(Path(f["file"]).name, f["inlined"]) for f in own], [("shipped.go", True), ("shipped.go", False)])
