"""User frames are named from the file that was mapped, or not at all."""

import ctypes
import os
import re
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

from tests.live.support import MS, after_mounting, count
from tests.live.user_support import (
    BY_THREAD,
    PROGRAMS,
    SOURCES,
    WAITS,
    UserCase,
    bare,
    functions,
    of_thread,
)

FIRST, OTHER = PROGRAMS / "libfirst.so", PROGRAMS / "libother.so"
STRIPPED = PROGRAMS / "stripped"
COMPILED = "Lcom/example/Cache;::get hot"
IN_OPEN = 0x20


def in_library(path, thread):
    return [f"load={path}", f"as={thread}", "plugin"]


def jit_map(pid):
    return Path(f"/tmp/perf-{pid}.map")


def build_id(path):
    return re.search(r"Build ID: (\w+)", subprocess.getoutput(f"readelf -n '{path}'"))[1]


def marked_line(source, function):
    lines = (SOURCES / source).read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"the line of {function} " in f"{line} ")


class Stacks(UserCase):
    def test_chains_through_libc_and_the_vdso_and_those_that_are_cut_short(self):
        profile, _ = self.trace_steps(BY_THREAD, "hold=10", "qsort", "vdso", "deep", "astray")
        with self.subTest("qsort"):
            self.assert_called_from(profile, "qsort", WAITS, "compare_under_lock")
            frames = self.stack(profile, "qsort")["frames"]
            in_libc = frames[1 : functions(frames).index("wait_sorting")]
            self.assertGreaterEqual(len(in_libc), 2)
            for frame in in_libc:
                self.assertRegex(frame["dso"], r"^/.*/libc\.so\.6$")
                self.assertIn(frame.get("function"), (None, "qsort", "qsort_r"))
        with self.subTest("vdso"):
            self.assert_called_from(profile, "vdso", WAITS, "lock_wrapper", "lock_if_in_vdso")
            frames = self.stack(profile, "vdso")["frames"]
            self.assertIn("[vdso]", [frame.get("dso") for frame in frames])
            self.assertIn("wait_in_handler", functions(frames))
        with self.subTest("deep"):
            stack = self.stack(profile, "deep")
            self.assertEqual(set(functions(stack["frames"])), {"lock_wrapper", "descend"})
            self.assertTrue(stack["truncated"])
        with self.subTest("astray"):
            stack = self.stack(profile, "astray")
            self.assertEqual(functions(stack["frames"]), ["lock_wrapper", "wait_astray", None])
            self.assertNotIn("dso", stack["frames"][2])
            self.assertTrue(stack["truncated"])
        self.assertEqual(profile["meta"]["user_stacks"]["truncated"], 2)

    def test_a_repeated_stack_is_unwound_from_the_cache(self):
        profile, _ = self.trace_steps(["-u", "--self-check"], "hold=1", *["mutex"] * 50)
        self.assertEqual(self.only(profile["entries"])["contended"], 50)
        figures = profile["meta"]["user_stacks"]
        self.assertGreaterEqual(figures["unwound"], 50)
        self.assertLess(figures["parsed"], figures["steps"] / 10)

    def test_cpp_guards_are_skipped_and_names_demangled(self):
        script = f"cd {shlex.quote(str(PROGRAMS))} && ./guards-O2 && ./guards-O0"
        options = ["-u", "-a", "caller,task,addr"]
        profile, timed = self.trace_command(options, "sh", "-c", script)
        expected = [
            ("add", "pthread-mutex", "shop::till"),
            ("pay", "pthread-mutex", "shop::till"),
            ("browse", "pthread-rwlock:R", "shop::prices"),
        ]
        self.assertEqual(len(timed), 6)
        for wait, (method, lock_type, lock) in zip(timed, expected * 2):
            with self.subTest(wait):
                entry = self.only([e for e in profile["entries"] if e["tid"] == wait["tid"]])
                self.assertRegex(bare(entry), rf"^shop::Cart::{method}(\(void\*\))?$")
                self.assertEqual((entry["type"], entry["lock"]), (lock_type, lock))

    def test_filters_take_names_with_commas(self):
        for option, names in ("-L", "shop::Shelf<int, long>::all,shop::prices"), ("-S", "browse,<int, long>::stock"):
            profile, _ = self.trace_command(["-u", "-a", "task", option, names], PROGRAMS / "guards-O2", "shelf")
            self.assertCountEqual([entry["comm"] for entry in profile["entries"]], ["shelf", "shared_lock"])

    def test_lines_and_inlined_callers(self):
        steps = ["hold=10", "mutex", "inlined", f"exec={PROGRAMS / 'guards-O2'}"]
        profile, _ = self.trace_steps([*BY_THREAD, "--lines"], *steps)
        for thread, source, function in (
            ("mutex", "locks.c", "wait_mutex"),
            ("inlined", "stacks.c", "inlined_helper"),
            ("lock_guard", "guards.cpp", "add"),
        ):
            with self.subTest(thread):
                entry = self.only(of_thread(profile, thread))
                self.assertEqual(Path(entry["file"]).name, source)
                self.assertEqual(entry["line"], marked_line(source, function))
        frames = self.stack(profile, "inlined")["frames"][:2]
        self.assertEqual(
            [(f["function"], f["line"], f.get("inlined", False)) for f in frames],
            [
                ("inlined_helper", marked_line("stacks.c", "inlined_helper"), True),
                ("wait_inlined", marked_line("stacks.c", "wait_inlined"), False),
            ],
        )

    def trace_running(self, *step_lists):
        """Traces a workload for each list. None exits before lockstat does."""
        workloads = [self.paused("hold=10", "pause", *steps, "pause") for steps in step_lists]
        pids = ",".join(str(workload.pid) for workload in workloads)
        tracer = self.tracer(*BY_THREAD, "--save", self.tmp / "saved.json", "-p", pids)
        for workload in workloads:
            self.addCleanup(jit_map(workload.pid).unlink, missing_ok=True)
            workload.resume()
            workload.reach("paused")
        return tracer.stop()

    def test_a_jit_map_and_a_fifo_in_place_of_one(self):
        profile = self.trace_running(["jit"], ["jit-fifo"])
        self.assertEqual(bare(self.only(of_thread(profile, "jit"))), COMPILED)
        self.assertNotIn("function", self.stack(profile, "jit-fifo")["frames"][0])

    def test_a_jit_map_outlasts_its_process(self):
        profile, timed = self.trace_steps(BY_THREAD, "jit", "run=sleep 1")
        jit_map(timed[0]["pid"]).unlink()
        self.assertEqual(bare(self.only(profile["entries"])), COMPILED)

    def test_frames_as_text_and_folded(self):
        saved = self.tmp / "saved.json"
        library = shutil.copy(FIRST, self.tmp / "semi;colon.so")
        stripped = in_library(STRIPPED / "libbare.so", "bare")
        profile = self.trace_running(["astray", *stripped, *in_library(library, "a;b"), "jit"])
        output = self.lockstat("contention", "-i", saved, "--format", "folded").stdout

        lines = [line.rsplit(" ", 1) for line in output.splitlines()]
        folded = {int(ns): stack.split(";") for stack, ns in lines}
        self.assertEqual(len(lines), 4, lines)
        for entry in profile["entries"]:
            comm, *frames = folded[entry["wait_total_ns"]]
            stack = self.only(entry["stacks"])
            self.assertEqual(comm, entry["comm"].replace(";", ":"))
            self.assertEqual(len(frames), len(stack["frames"]) + stack["truncated"], frames)
        astray = f"astray;[truncated];[unknown];wait_astray ({WAITS});lock_wrapper ({WAITS}) "
        self.assertIn(astray, output)
        self.assertIn(COMPILED.replace(";", ":"), output)

        text = self.lockstat("contention", "-i", saved, "-v").stdout
        self.assertRegex(text, rf"wait_astray\+0x\w+ \({re.escape(str(WAITS))}\)\n.*\[unknown\]")
        self.assertRegex(text, rf"\s0x\w+ \({re.escape(str(STRIPPED / 'libbare.so'))}\)")


class Files(UserCase):
    def copy(self, source, name):
        return Path(shutil.copy(source, self.tmp / name))

    def assert_in_library(self, profile, thread, path, waiter="wait_in_first"):
        with self.subTest(thread):
            self.assert_called_from(profile, thread, path, waiter, "plugin_enter")

    def test_names_survive_dlclose_fork_and_exec(self):
        fixed = PROGRAMS / "waits-fixed"
        steps = ["hold=10", "as=pie", "mutex", *in_library(FIRST, "first"), "unload"]
        steps += [*in_library(OTHER, "other"), "forks=1", "as=child", "plugin"]
        steps += [f"exec={fixed}", "hold=10", "as=fixed", "mutex"]
        profile, timed = self.trace_steps(["-u", "-a", "caller,task,addr"], *steps)

        self.assertEqual(timed[1]["code"], timed[2]["code"], "the address was not used again")
        self.assert_in_library(profile, "first", FIRST)
        self.assert_in_library(profile, "other", OTHER, "wait_in_other")
        self.assert_in_library(profile, "child", OTHER, "wait_in_other")
        self.assert_called_from(profile, "pie", WAITS, "wait_mutex")
        self.assert_called_from(profile, "fixed", fixed, "wait_mutex")
        self.assertEqual(
            {entry["comm"]: entry["lock"] for entry in profile["entries"]},
            {wait["name"]: "plugin_lock" for wait in timed[1:4]}
            | {"pie": "cache_lock", "fixed": "cache_lock"},
        )
        self.assertEqual(self.stack(profile, "other")["frames"][0]["build_id"], build_id(OTHER))

    def test_short_children_that_dlopen_contend_and_exit(self):
        paths = [self.copy(FIRST, f"lib{i}.so") for i in range(3)]
        script = "; ".join(
            shlex.join([str(WAITS), f"hold={hold}", *in_library(path, path.name)])
            for path, hold in zip(paths, (50, 1, 0))
        )
        profile, _ = self.trace_command(BY_THREAD, "sh", "-c", script)
        for path in paths:
            self.assert_in_library(profile, path.name, path)

    def changed_files(self):
        """For each way of changing a library once it is mapped: its path, and the steps."""
        changes = {
            "deleted": "rm {0}",
            "replaced": f"rm {{0}} && cp {shlex.quote(str(OTHER))} {{0}}",
            "fifo": "rm {0} && mkfifo {0}",
        }
        for name, script in changes.items():
            path = self.copy(FIRST, name)
            yield path, [f"load={path}", f"run={script.format(path)}"]

    def test_files_changed_during_the_run(self):
        changed = dict(self.changed_files())
        steps = [s for path, some in changed.items() for s in (*some, f"as={path.name}", "plugin")]
        profile, _ = self.trace_steps(BY_THREAD, "hold=400", *steps)
        for path in changed:
            self.assert_in_library(profile, path.name, path)

    def test_files_changed_before_the_run_or_in_another_mount_namespace(self):
        workloads = {
            path: self.paused(*steps, "pause", f"as={path.name}", "plugin", "pause")
            for path, steps in self.changed_files()
        }
        covered = self.copy(OTHER, "covered")
        workloads[covered] = self.paused(
            *(f"load={covered}", "pause", "as=covered", "plugin", "pause"),
            prefix=after_mounting(f"mount --bind {shlex.quote(str(FIRST))} {covered}"),
        )
        tracer = self.tracer(*BY_THREAD, "-p", ",".join(str(w.pid) for w in workloads.values()))
        for workload in workloads.values():
            workload.resume()
            workload.reach("paused")
        profile = tracer.stop()
        for path in workloads:
            self.assert_in_library(profile, path.name, path)

    def test_a_container_gets_its_own_names_or_none(self):
        def contained(name, hold):
            path = self.copy(OTHER, name)
            inside = after_mounting(f"mount --bind {self.copy(FIRST, f'{name}.real')} {path}")
            return shlex.join([*inside, str(WAITS), f"hold={hold}", *in_library(path, name)])

        script = f"{contained('lasting', 1000)} && {contained('fleeting', 0)}"
        profile, _ = self.trace_command(BY_THREAD, "sh", "-c", script)
        self.assert_in_library(profile, "lasting", self.tmp / "lasting")
        self.assertNotIn("wait_in_other", functions(self.stack(profile, "fleeting")["frames"]))

    def test_stripped_libraries_with_and_without_debug_files(self):
        paths = {n: self.copy(STRIPPED / f"lib{n}.so", n) for n in ("bare", "linked", "byid")}
        os.mkfifo(self.tmp / "libbare.debug")
        shutil.copy(STRIPPED / "symbols" / "liblinked.debug", self.tmp)
        identity = build_id(paths["byid"])
        by_id = self.debug_files / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
        by_id.parent.mkdir(parents=True)
        shutil.copy(STRIPPED / "symbols" / "libbyid.debug", by_id)
        steps = [step for name, path in paths.items() for step in in_library(path, name)]
        profile, _ = self.trace_steps(BY_THREAD, "hold=10", *steps)

        self.assert_in_library(profile, "bare", paths["bare"], None)
        self.assert_in_library(profile, "linked", paths["linked"], "wait_in_linked")
        if os.path.isdir("/usr/lib/debug"):
            self.assert_in_library(profile, "byid", paths["byid"], "wait_in_byid")
        # In this library, addresses are file offsets.
        symbols = subprocess.check_output(["nm", "-S", PROGRAMS / "libbare.so"], text=True)
        start, size = (int(n, 16) for n in re.search(r"(\w+) (\w+) t wait_in_", symbols).groups())
        self.assertIn(self.stack(profile, "bare")["frames"][0]["offset"] - start, range(size))

    def test_an_odd_file_costs_its_own_names_at_most(self):
        image = FIRST.read_bytes()
        (section_headers,) = struct.unpack_from("<Q", image, 0x28)
        odd = {
            "cut": image[: section_headers - 1000],
            "far-sections": image[:0x28] + struct.pack("<Q", 1 << 62) + image[0x30:],
            "bad-sections": image[:section_headers].ljust(len(image), b"\xff"),
        }
        for name, content in odd.items():
            (self.tmp / name).write_bytes(content)
        steps = [step for name in odd for step in in_library(self.tmp / name, name)]
        steps += [*in_library(OTHER, "sound"), "mutex"]
        profile, _ = self.trace_steps([*BY_THREAD, "--lines"], "hold=10", *steps)
        for name in odd:
            frame = self.stack(profile, name)["frames"][0]
            self.assertIn(frame.get("function"), (None, "wait_in_first"))
            self.assertEqual(frame["dso"], str(self.tmp / name))
        self.assert_in_library(profile, "sound", OTHER, "wait_in_other")
        self.assert_called_from(profile, "mutex", WAITS, "wait_mutex")

    def watch_opens(self, path):
        """Returns a function that tells how often the file has been opened since."""
        libc = ctypes.CDLL(None)
        queue = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.addCleanup(os.close, queue)
        # The kernel merges an event with its like just before. The directory's come between.
        watches = [libc.inotify_add_watch(queue, bytes(p), IN_OPEN) for p in (path, path.parent)]
        self.assertGreater(min(watches), 0)

        def opens():
            events, found = os.read(queue, 1 << 20), 0
            while events:
                watch, _, _, name_size = struct.unpack_from("iIII", events)
                found += watch == watches[0]
                events = events[16 + name_size :]
            return found

        return opens

    def test_a_library_of_100_processes_and_two_paths_is_opened_once(self):
        paths = [self.copy(FIRST, "one.so"), self.tmp / "two.so"]
        os.link(*paths)
        script = "; ".join(
            shlex.join([str(WAITS), "hold=10", f"load={path}", "forks=50", "plugin"])
            for path in paths
        )
        opens = self.watch_opens(paths[0])
        profile, _ = self.trace_command([*BY_THREAD, "--lines"], "sh", "-c", script)

        self.assertEqual(opens() - len(paths), 1)
        entries = of_thread(profile, "plugin")
        self.assertEqual((len({entry["pid"] for entry in entries}), count(entries)), (100, 100))
        self.assertEqual({bare(entry) for entry in entries}, {"wait_in_first"})
        self.assertGreaterEqual(min(entry["wait_total_ns"] for entry in entries), 10 * MS)
