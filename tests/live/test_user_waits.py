"""Waits for user locks get the right type, caller, task, lock, count and time."""

import csv
import errno
import io
import json
import re
import time
from pathlib import Path

from tests.live.support import ANY_KERNEL, GUEST, IS_ARM64, MS, Workload, after_mounting, count, host_only
from tests.live.user_support import BY_THREAD, IDLE_TYPES, WAITS, UserCase, bare, of_thread

# Each scene's type, its caller, and the error that ends its wait.
SCENES = {
    "mutex": ("pthread-mutex", "wait_mutex", 0),
    "timed": ("pthread-mutex", "wait_timed", 0),
    "timeout": ("pthread-mutex", "wait_in_vain", errno.ETIMEDOUT),
    "pi": ("pthread-mutex", "wait_mutex", 0),
    "pi2": ("pthread-mutex", "wait_monotonic", 0),
    "shared": ("pthread-mutex", "wait_indirect", 0),
    "read": ("pthread-rwlock:R", "wait_read", 0),
    "write": ("pthread-rwlock:W", "wait_write", 0),
    "write-on-read": ("pthread-rwlock:W", "wait_write", 0),
    "stdio": ("libc-lock", "wait_stdio", 0),
    "arena": ("libc-lock", "wait_arena", 0),
    "plain": ("futex", "wait_plain", 0),
    "bitset": ("futex", "wait_bitset", 0),
    "requeue": ("futex", "wait_plain", 0),
    "requeue-pi": ("futex", "wait_requeue_pi", 0),
    "waitv": ("futex", "wait_vector", 0),
    "futex2": ("futex", "wait_futex2", 0),
    "interrupted": ("futex", "wait_plain", errno.EINTR),
}
IDLE_CALLERS = ["wait_condvar", "wait_semaphore", "wait_barrier", "wait_join"]


class KnownWaits(UserCase):
    def check_scenes(self, **options):
        profile, timed = self.trace_steps(BY_THREAD, "eagain", *SCENES, **options)
        self.assertEqual([wait["name"] for wait in timed], ["eagain", *SCENES])
        self.assertEqual(of_thread(profile, "eagain"), [])
        traced_ns = timed_ns = 0
        for wait in timed[1:]:
            with self.subTest(name := wait["name"]):
                if (name, wait["error"]) == ("futex2", errno.ENOSYS):
                    self.assertEqual(of_thread(profile, name), [])
                    continue
                lock_type, caller, error = SCENES[name]
                self.assertEqual(wait["error"], error)
                entry = self.only(of_thread(profile, name))
                self.assertEqual((entry["space"], entry["type"]), ("user", lock_type))
                self.assertRegex(entry["caller"], rf"^{caller}\+0x[0-9a-f]+$")
                self.assertEqual(entry["dso"], str(WAITS))
                self.assertEqual((entry["pid"], entry["tid"]), (wait["pid"], wait["tid"]))
                self.assertEqual((entry["aborted"], entry["unfinished"]), (bool(error), 0))
                self.assert_called_from(profile, name, WAITS, caller, "run_waiter")
                self.assertGreaterEqual(entry["wait_total_ns"], 100 * MS)
                self.assertLessEqual(entry["wait_total_ns"], wait["ns"])
                traced_ns += entry["wait_total_ns"]
                timed_ns += wait["ns"]
        self.assert_as_timed(traced_ns, timed_ns, 1)
        self.assertEqual((profile["meta"]["locks"], profile["lost"]["total"]), (["user"], 0))

    def test_every_kind_with_a_stock_libc(self):
        self.check_scenes()

    def test_every_kind_with_whatever_debug_files_are_installed(self):
        self.check_scenes(prefix=())

    def test_idle_and_unsure_waits_are_kept_apart_and_taking_the_mutex_back_is_not(self):
        profile, _ = self.trace_steps(BY_THREAD, *IDLE_TYPES, "hold=20", "retake")
        entry = self.only(profile["entries"])
        self.assertEqual((entry["comm"], entry["contended"]), ("retake", 1))
        self.assertEqual((entry["type"], bare(entry)), ("pthread-mutex", "wait_condvar"))
        self.assertGreaterEqual(entry["wait_total_ns"], 20 * MS)
        self.assertEqual(profile["meta"]["idle"]["types"], ["barrier", "join"])
        self.assertGreaterEqual(profile["meta"]["idle"]["wait_total_ns"], 200 * MS)
        unsure = {(row["comm"], row["type"]): row["wait_total_ns"] for row in profile["unsure"]}
        self.assertEqual(set(unsure), {("condvar", "condvar"), ("sem", "sem"), ("retake", "condvar")})
        self.assertGreaterEqual(min(unsure["condvar", "condvar"], unsure["sem", "sem"]), 100 * MS)

        text = self.lockstat("contention", "-u", "--", WAITS, "barrier", "mutex").stdout
        self.assertRegex(text, rf"(?s)wait_mutex\+0x\w+ \({re.escape(str(WAITS))}\).*\bidle\b")
        self.assertNotIn("wait_barrier", text)

    def test_idle_waits_are_shown_when_asked_for(self):
        options = [*BY_THREAD, "-Y", ",".join(IDLE_TYPES)]
        profile, _ = self.trace_steps(options, "hold=20", "mutex", *IDLE_TYPES)
        self.assertEqual({entry["type"] for entry in profile["entries"]}, set(IDLE_TYPES))
        for name, caller in zip(IDLE_TYPES, IDLE_CALLERS):
            with self.subTest(name):
                self.assertEqual(self.only(of_thread(profile, name))["type"], name)
                self.assert_called_from(profile, name, WAITS, caller)

    def test_deadlocks_from_before_and_during_the_run_are_unfinished(self):
        workload = self.paused("as=before", "deadlock", "pause", "as=during", "deadlock", "pause")
        tracer = self.tracer(*BY_THREAD, "-p", workload.pid)
        time.sleep(0.1)
        workload.resume()
        workload.reach("paused")
        profile = tracer.stop()

        self.assert_consistent(profile)
        before, during = of_thread(profile, "before"), of_thread(profile, "during")
        self.assertEqual((len(before), len(during), profile["totals"]["unfinished"]), (2, 2, 4))
        for entry in before + during:
            self.assertEqual((entry["type"], bare(entry)), ("pthread-mutex", "lock_both"))
            self.assertEqual((entry["contended"], entry["unfinished"], entry["aborted"]), (1, 1, 0))
            self.assertGreaterEqual(entry["wait_total_ns"], (200 if entry in before else 100) * MS)

    def test_waits_that_exit_cuts_short_are_counted_once(self):
        profile, _ = self.trace_steps(BY_THREAD, "deadlock")
        found = [(bare(e), e["contended"]) for e in of_thread(profile, "deadlock")]
        self.assertEqual(found, [("lock_both", 1)] * 2)
        self.assertEqual(profile["totals"]["aborted"] + profile["totals"]["unfinished"], 2)


class Locks(UserCase):
    def locks(self, *steps):
        profile, _ = self.trace_steps(["-u", "-a", "addr"], "hold=10", *steps)
        return sorted((e["lock"], e["contended"], e["derived"]) for e in profile["entries"])

    def test_each_lock_is_one_named_row(self):
        found = self.locks(*"mutex timed member read write write-on-read heap retake".split())
        expected = [
            ("cache_lock", 2, False),
            ("heap@wait_indirect", 1, True),
            ("index_lock", 3, False),
            ("queue_lock", 1, False),
            ("table+0x40", 1, False),
        ]
        self.assertEqual(found, expected)

    def test_one_address_in_two_processes_is_two_locks_unless_it_is_shared(self):
        expected = [
            *[("cache_lock", 1, False)] * 2,
            *[("heap@wait_indirect", 1, True)] * 2,
            ("shared@wait_indirect", 2, True),
            *[("unshared_lock", 1, False)] * 2,
        ]
        self.assertEqual(self.locks("twice", "mutex", "heap", "shared", "unshared"), expected)


class KeysAndFilters(UserCase):
    def test_each_filter(self):
        steps = ["hold=1", "mutex", "pause", "hold=1500", "as=long", "mutex", "hold=10"]
        steps += ["member", "heap", "read", "write", "wrapped"]
        workload = Workload(self.spawn(WAITS, *steps))
        address = workload.reach("done")["waiters"][0]["lock"]
        workload.reach("paused")
        cases = {
            ("-L", "table+0x40,index_lock"): {"member", "read", "write"},
            ("-L", f"{address},heap@wait_indirect"): {"long", "heap"},
            ("-S", "wait_wrapped"): {"wrapped"},
            ("-Y", "pthread-rwlock"): {"read", "write"},
            ("--min-wait", "1.4s"): {"long"},
            ("--comm", "heap"): {"heap"},
        }
        tracers = self.tracers(*(["-u", "-a", "task", "-p", workload.pid, *c] for c in cases))
        workload.finish()
        for (case, threads), tracer in zip(cases.items(), tracers):
            with self.subTest(case):
                found = sorted((e["name"], e["contended"]) for e in tracer.result()["entries"])
                self.assertEqual(found, [(name, 1) for name in sorted(threads)])

    def test_skip_frame_moves_the_caller_out(self):
        profile, _ = self.trace_steps([*BY_THREAD, "--skip-frame", "lock_wr*"], "wrapped")
        self.assertEqual(bare(self.only(profile["entries"])), "wait_wrapped")
        self.assert_called_from(profile, "wrapped", WAITS, "wait_wrapped", "run_waiter")

    def test_each_key_of_a_saved_profile_which_holds_no_stack_bytes(self):
        saved = self.tmp / "saved.json"
        keys = "caller,ucaller,task,addr,process,cgroup,type"
        live, timed = self.trace_steps(
            ["-u", "-a", keys, "--save", saved], "hold=10", "mutex", "as=mutex", "member", "read"
        )
        self.assertEqual(self.profile("-i", saved, "-a", keys)["entries"], live["entries"])
        callers = {bare(entry): entry["caller"] for entry in live["entries"]}
        cases = {
            ("-a", "caller"): [(callers["wait_mutex"], 2), (callers["wait_read"], 1)],
            ("-a", "ucaller"): [("wait_mutex", 2), ("wait_read", 1)],
            ("-a", "task"): [("mutex", 1), ("mutex", 1), ("read", 1)],
            ("-a", "addr"): [("cache_lock", 1), ("index_lock", 1), ("table+0x40", 1)],
            ("-a", "type"): [("pthread-mutex", 2), ("pthread-rwlock:R", 1)],
            ("-a", "process", "-Y", "pthread-mutex"): [("waits", 2)],
            ("-a", "cgroup", "-L", "table+0x40"): [(live["entries"][0]["cgroup"], 1)],
            ("-a", "task", "-S", "wait_read"): [("read", 1)],
        }
        for case, expected in cases.items():
            with self.subTest(case):
                entries = self.profile("-i", saved, *case)["entries"]
                self.assertEqual(sorted((e["name"], e["contended"]) for e in entries), expected)
        self.assertEqual({e["tid"] for e in live["entries"]}, {wait["tid"] for wait in timed})
        table = self.lockstat("contention", "-i", saved, "-a", "ucaller", "--format", "csv").stdout
        self.assertEqual(sum("wait_read" in row for row in csv.reader(io.StringIO(table))), 1)

        canary = b"sEcReT!?"
        number = int.from_bytes(canary, "little")
        for form in (canary.decode(), canary.hex(), f"{number:x}", str(number), "c0VjUmVUIT9z"):
            self.assertNotIn(form, saved.read_text())


class WithKernelLocks(UserCase):
    def test_both_kinds_in_one_table(self):
        profile, _ = self.trace_steps(["--locks", "kernel,user"], "mutex", "mmap")
        user = [entry for entry in profile["entries"] if entry["space"] == "user"]
        self.assertEqual(count(e for e in user if bare(e) == "wait_mutex"), 1)
        self.assertIn("kernel", {entry["space"] for entry in profile["entries"]})
        self.assertEqual(profile["meta"]["locks"], ["kernel", "user"])

    def test_mmap_lock_leads_back_to_the_program(self):
        profile, _ = self.trace_steps(["-a", "ucaller", "--max-stack", 64], "mmap")
        self.assertEqual({entry["space"] for entry in profile["entries"]}, {"kernel"})
        first = profile["entries"][0]
        self.assertEqual((first["name"], first["ucaller"]), ("map_and_unmap",) * 2)
        for stack in first["stacks"]:
            in_kernel = [frame["kernel"] for frame in stack["frames"]]
            self.assertEqual(in_kernel, sorted(in_kernel, reverse=True))
            found = [(frame.get("function"), frame.get("dso")) for frame in stack["frames"]]
            self.assertIn(("map_and_unmap", str(WAITS)), found)

    def test_folded_stacks_mark_kernel_frames(self):
        options = ["--user-stacks", "--format", "folded", "--max-stack", 64]
        folded = self.lockstat("contention", *options, "--", WAITS, "mmap").stdout
        own = re.escape(f";map_and_unmap ({WAITS});")
        self.assertRegex(folded, rf"(?m)^waits;.*{own}[^;]*libc[^;]*(;[^;]+_\[k\])+ \d+$")

    def test_a_kernel_report_with_little_to_show_suggests_user_locks(self):
        saved = self.tmp / "saved.json"
        result = self.lockstat("contention", "--save", saved, "--", WAITS, "hold=500", "mutex")
        profile = json.loads(saved.read_text())
        # Starting threads on an overloaded emulator can take more than a little.
        little = profile["totals"]["wait_total_ns"] < profile["meta"]["duration_ns"] // 100
        self.assertEqual(" -u shows" in result.stderr, little, result.stderr)
        self.assertTrue(little or GUEST)


@host_only(ANY_KERNEL)
class WithoutThePreemptCount(UserCase):
    def test_one_warning_says_that_interrupts_may_be_misnamed(self):
        options, warning = ["-a", "ucaller"], "a wait in an interrupt may be charged"
        self.trace_steps(options, "mmap")
        self.assertNotIn(warning, self.stderr)

        # Per-CPU variables are found by their distance from the run queues. arm64 keeps the count in the task.
        btf = Path("/sys/kernel/btf/vmlinux").read_bytes()
        (self.tmp / "btf").write_bytes(btf.replace(b"\0runqueues\0", b"\0elsewhere\0"))
        masked = after_mounting(f"mount --bind {self.tmp}/btf /sys/kernel/btf/vmlinux")
        profile, _ = self.trace_steps(options, "mmap", prefix=masked)
        self.assertEqual(self.stderr.count(warning), 0 if IS_ARM64 else 1, self.stderr)
        self.assertEqual(profile["entries"][0]["name"], "map_and_unmap")
