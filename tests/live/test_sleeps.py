"""The waits that only the scheduler shows, against the workload's own clock."""

import errno
import json
import os
import re
import signal
from pathlib import Path

from tests import schema
from tests.live.support import ANY_KERNEL, GUEST, IS_ARM64, MS, REALTIME, count, events, eventually, function, host_only
from tests.live.user_support import BY_THREAD, PROGRAMS, UserCase, bare, of_thread, of_thread_in

HANDOFFS = PROGRAMS / "handoffs"
RESTART_SYSCALL = 128 if IS_ARM64 else 219
LONG_WAITS = ["-a", "caller,task,addr,holder", "--min-wait", "20ms"]
# Before Linux 6.15 a VMA's lock is an rwsem, and before 6.4 there is only the mmap_lock.
HAS_VMA_COUNT = b"\0vma_writer_wait\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()


def total(entries):
    return sum(entry["wait_total_ns"] for entry in entries)


def slept(profile):
    return {sleep["call"]: sleep["total_ns"] for sleep in profile["meta"].get("sleeps", [])}


class SleepCase(UserCase):
    def setUp(self):
        super().setUp()
        self.locked = self.tmp / "a lock"
        os.environ["LOCKED_FILE"] = str(self.locked)

    def assert_timed(self, entries, wait, at_least_ms=100):
        self.assertEqual({entry["tid"] for entry in entries}, {wait["tid"]})
        self.assert_as_timed(total(entries), wait["ns"], at_least_ms * MS)


class KernelLocks(SleepCase):
    def test_a_socket_with_its_ends_and_its_holder(self):
        profile, (wait,) = self.trace_steps(LONG_WAITS, "hold=300", "socket")
        entries = of_thread_in(profile, "socket", "tcp_sendmsg")
        entry, (ports,) = self.held(entries), events(self.stderr, "socket")
        self.assertEqual((entry["type"], entry["lock"], entry["contended"]), ("socket-lock", "sock.sk_lock", 1))
        self.assertEqual(entry["holder"].split("+")[0], "tcp_sendmsg")
        self.assertEqual(entry["object"], f"tcp 127.0.0.1:{ports['from']} -> 127.0.0.1:{ports['to']}")
        self.assert_timed(entries, wait, 300)
        self.assertTrue(GUEST or schema.problems(profile) == [])

    def test_a_vma_writer_behind_a_reader(self):
        profile, (wait,) = self.trace_steps(["-a", "caller,task,addr", "--min-wait", "5ms"], "hold=0", "vma")
        entry = max(of_thread(profile, "vma"), key=lambda entry: entry["wait_total_ns"])
        if HAS_VMA_COUNT:
            self.assertEqual((entry["type"], entry["lock"]), ("vma-lock", "vm_area_struct.vm_refcnt"))
            self.assertNotEqual(int(entry["addr"], 16), 0)
        else:
            self.assertEqual(entry["type"], "rwlock-rt:W" if REALTIME else "rwsem:W")
        self.assertIn("madvise", entry["caller"])
        self.assert_timed(of_thread_in(profile, "vma", function(entry)), wait, 5)

    def test_a_percpu_writer_is_counted_once(self):
        profile, timed = self.trace_steps(["-Y", "pcpu-sem", "-a", "caller,addr"], "hold=100", *["percpu"] * 4)
        entry = self.only(profile["entries"])
        self.assertEqual((entry["type"], function(entry)), ("pcpu-sem:W", "locks_start"))
        self.assertIn(entry["contended"], range(1, 5))
        self.assertIn(entry["lock"], ("file_rwsem", "global@locks_start"))
        self.assert_as_timed(entry["wait_total_ns"], sum(wait["ns"] for wait in timed), 1)
        # With no stacks in the rows, and under -L, it has the same name.
        profile, _ = self.trace_steps(["-a", "lock", "-L", entry["lock"]], "hold=100", *["percpu"] * 4)
        alone = self.only(profile["entries"])
        self.assertEqual((alone["lock"], alone.get("derived", False)), (entry["lock"], "@" in entry["lock"]))

    def test_a_completion_is_unsure_and_a_pipe_is_only_sleep(self):
        saved = self.tmp / "saved.json"
        options = ["-a", "caller,task", "--save", saved, "--comm", "completion", "--comm", "pipe"]
        profile, (completion, pipe) = self.trace_steps(options, "hold=300", "completion", "pipe")
        row = profile["unsure"][0]
        self.assertEqual((row["type"], function(row), row["contended"]), ("sleep", "kernel_clone", 1))
        self.assert_timed([row], completion, 300)
        self.assertLess(profile["totals"]["wait_total_ns"], row["wait_total_ns"])
        # The completion's child is in the same call for as long.
        self.assertLessEqual(slept(profile)["readv"], pipe["ns"] + completion["ns"])
        self.assertGreaterEqual(slept(profile)["readv"], 500 * MS)

        result = self.lockstat("contention", "-i", saved)
        self.assertRegex(result.stdout, r"\nUnsure: .*\n\n.*\n\n.* sleep +kernel_clone")
        self.assertNotIn("no waits", result.stderr)
        self.assertEqual(self.profile("-i", saved, "-Y", "sleep")["entries"][0], row)

    def test_what_y_leaves_out_is_not_traced(self):
        profile, _ = self.trace_steps(["-Y", "mutex"], "socket")
        self.assertEqual((profile["meta"]["types"], profile["unsure"], slept(profile)), (["mutex"], [], {}))


@host_only("it needs loop devices")
class Disk(SleepCase):
    def test_a_folio_lock_is_contention_and_the_disk_is_not(self):
        profile, (folio, disk) = self.trace_steps(LONG_WAITS, "hold=300", "folio", "disk")
        entry = self.held(profile["entries"])
        self.assertEqual((entry["type"], entry["lock"], entry["contended"]), ("folio-lock", "folio.flags", 1))
        self.assertIn("filemap_get_folio", entry["caller"])
        self.assertIn("write", entry["holder"])
        self.assert_timed(profile["entries"], folio, 300)
        self.assertEqual(of_thread({"entries": profile["unsure"]}, "disk"), [])
        self.assertAlmostEqual(slept(profile)["sync_file_range"] / disk["ns"], 1, delta=0.02)


class ProcessLocks(SleepCase):
    def test_each_kind_with_its_object_owner_and_holder(self):
        scenes = ["flock", "posix", "ofd", "sysv", "flock-cut", "sysv-cut"]
        profile, timed = self.trace_steps(["-u", "-a", "caller,task,addr,owner,holder"], "hold=200", *scenes)
        for wait in timed:
            with self.subTest(name := wait["name"]):
                entry, is_cut = self.held(of_thread(profile, name)), name.endswith("-cut")
                self.assertEqual((wait["error"], entry["aborted"]), (errno.EINTR, 1) if is_cut else (0, 0))
                self.assertEqual((bare(entry), entry["owner"]), ("wait_for_keeper", "keeper"))
                self.assertRegex(entry["holder"], r"^\[unknown\]$" if is_cut else r"^keeper_lets_go\+")
                if name.startswith("sysv"):
                    self.assertEqual((entry["type"], entry["lock"]), ("sysv-sem", "sysv@wait_for_keeper"))
                    self.assertRegex(entry["object"], r"^semaphore 1 of set \d+$")
                else:
                    self.assertEqual((entry["type"], entry["object"]), ("file-lock", str(self.locked)))
                    self.assertEqual((entry["lock"], int(entry["addr"], 16)), (entry["object"], self.locked.stat().st_ino))
                self.assert_timed(of_thread(profile, name), wait, 200)

    def test_a_semaphore_that_only_counts_is_unsure_unless_it_is_asked_for(self):
        profile, (wait,) = self.trace_steps(BY_THREAD, "hold=200", "sysv-count")
        self.assertEqual(profile["entries"], [])
        self.assert_timed(profile["unsure"], wait, 200)
        profile, _ = self.trace_steps([*BY_THREAD, "-Y", "sysv-sem"], "sysv-count")
        self.assertEqual((count(profile["entries"]), profile["unsure"]), (1, []))

    def locker(self, held, wanted):
        """One process that takes a file, and at a line of input waits for another."""
        script = "open(A, '>', $ARGV[0]); open(B, '>', $ARGV[1]); $| = 1; flock(A, 2); print qq(\\n); <STDIN>; flock(B, 2)"
        process = self.spawn("perl", "-e", script, self.tmp / held, self.tmp / wanted)
        process.stdout.readline()
        return process

    def send_on(self, process):
        process.stdin.close()
        eventually(lambda: re.search(rf"-> *FLOCK .* {process.pid} ", Path("/proc/locks").read_text()))
        # It is in the lock's queue a moment before it sleeps.
        eventually(lambda: not Path(f"/proc/{process.pid}/syscall").read_text().startswith("running"))

    def test_a_cycle_is_a_deadlock_and_a_queue_leads_to_the_true_owner(self):
        first, second, third, fourth = (self.locker(*files) for files in ("ab", "ba", "ca", "da"))
        self.send_on(first)
        self.send_on(third)
        tracer = self.tracer("-u", "-o", "-p", ",".join(str(p.pid) for p in (first, second, third, fourth)))
        self.send_on(second)
        self.send_on(fourth)
        profile = tracer.stop()
        a, b = str(self.tmp / "a"), str(self.tmp / "b")
        self.assertEqual(
            {(w["tid"], w["lock"], w["owner_tid"], w["deadlock"]) for w in profile["meta"]["blocked"]},
            {(first.pid, b, second.pid, 1), (second.pid, a, first.pid, 1)}
            | {(third.pid, a, first.pid, None), (fourth.pid, a, first.pid, None)},
        )
        self.assertEqual({e["owner_tid"]: e["unfinished"] for e in profile["entries"]}, {first.pid: 3, second.pid: 1})
        self.assertIn("2 threads are in a deadlock", tracer.stderr)

    def test_a_lock_that_has_outlived_its_taker_has_no_owner(self):
        shell = self.spawn("sh", "-c", f"exec 9>{self.tmp}/a; flock 9; echo; read -r _")
        shell.stdout.readline()
        waiter = self.locker("b", "a")
        self.send_on(waiter)
        profile = self.tracer("-u", "-o", "-p", waiter.pid).stop()
        self.assertEqual(self.only(profile["entries"])["owner"], "[unknown]")


class UserStacks(SleepCase):
    def test_every_hand_off_is_counted_and_few_stacks_are_copied(self):
        profile, _ = self.trace_command(["-u", "-Y", "sem"], HANDOFFS, "pairs", 1)
        entry, (counted,) = self.only(profile["entries"]), events(self.stderr, "counted")
        stacks = profile["meta"]["user_stacks"]
        self.assertEqual((bare(entry), profile["lost"]["slot"], stacks["wrong"]), ("take_turns", 0, 0))
        # A thread's own count also has any sleep in a page fault.
        waits = count(profile["entries"] + profile["unsure"])
        self.assertIn(counted["sleeps"] - waits, range(10))
        self.assertGreater(stacks["recognised"], waits / 2)
        self.assertEqual([len(stack["frames"]) for stack in entry["stacks"]], [24])

    def test_stacks_that_differ_in_one_word_are_told_apart(self):
        for options in ([], ["--self-check"]):
            profile, _ = self.trace_command(["-u", *options], HANDOFFS, "twins", 50)
            stacks, figures = self.only(profile["entries"])["stacks"], profile["meta"]["user_stacks"]
            found = {stack["frames"][1]["function"]: stack["contended"] for stack in stacks}
            self.assertEqual(found, {"first_twin": 50, "second_twin": 100})
            self.assertGreater(figures["recognised"], 50)
            self.assertEqual((figures["checked"], figures["wrong"]), (figures["recognised"] if options else 0, 0))

    def test_a_herd_at_a_barrier_is_no_contention(self):
        threads = 100 if GUEST else 1000
        profile, _ = self.trace_command(["-u", "-Y", "barrier,futex"], HANDOFFS, "herd", threads)
        self.assertEqual({entry["type"] for entry in profile["entries"]}, {"barrier"})
        self.assertIn(count(profile["entries"]), (threads - 1, threads))

    def test_a_timed_wait_that_was_stopped_is_found_again(self):
        workload = self.paused("stuck=timed")
        waiter = next(t for t in Path(f"/proc/{workload.pid}/task").iterdir() if t.name != str(workload.pid))
        workload.process.send_signal(signal.SIGSTOP)
        eventually(lambda: ") T " in (waiter / "stat").read_text())
        workload.process.send_signal(signal.SIGCONT)
        eventually(lambda: (waiter / "syscall").read_text().startswith(f"{RESTART_SYSCALL} "))
        entry = self.only(self.tracer("-u", "-a", "caller,addr", "-p", workload.pid).stop()["entries"])
        self.assertEqual((entry["type"], bare(entry)), ("pthread-mutex", "wait_timed"))
        self.assertEqual((entry["lock"], entry["unfinished"]), ("cache_lock", 1))


@host_only(ANY_KERNEL)
class Emptiness(SleepCase):
    def test_an_empty_report_says_where_the_time_went(self):
        text = self.lockstat("contention", "-u", "--", "sh", "-c", "sleep 0.3; true").stdout
        self.assertRegex(text, r"No lock contention seen.*\nOther sleep: .*\b3\d\d\.\d\d ms in clock_nanosleep")


class Namespaces(SleepCase):
    def test_a_time_namespace_moves_no_wait(self):
        workload = self.paused("stuck")
        for offset in ("3600", "-1"):
            prefix = ["unshare", "--time", "--monotonic", offset, "--fork"]
            options = ["-u", "-p", workload.pid, "-d", "0.3", "--format", "json"]
            profile = json.loads(self.lockstat("contention", *options, prefix=prefix).stdout)
            self.assertIn(total(profile["entries"]), range(300 * MS, profile["meta"]["duration_ns"]))

    def test_a_pid_namespace_says_what_it_hides(self):
        prefix = ["unshare", "--pid", "--fork", "--mount-proc"]
        result = self.lockstat("contention", "--comm", "no such name", "-d", "0.05", prefix=prefix)
        self.assertIn("cannot see the waits that began before the run", result.stderr)
