"""A thread that was already blocked when lockstat attached."""

import time

from tests.live.support import KINDS, MS, REALTIME, function, rows
from tests.live.test_sleeps import SleepCase, slept
from tests.live.user_support import bare, of_thread, of_thread_in

LOCKS = {"mutex": "pipe_inode_info.mutex", "rwsem-read": "inode.i_rwsem", "rwsem-write": "inode.i_rwsem"}


class AlreadyBlocked(SleepCase):
    def stuck(self, kind, waiters):
        workload = self.workload(kind, "--waiters", waiters, "--hold", 0, "--pause", "blocked")
        tids = [waiter["tid"] for waiter in workload.reach("armed")["waiters"]]
        workload.reach("blocked")
        return workload, tids

    def test_each_kind_with_its_caller_lock_and_owner(self):
        stuck = {kind: self.stuck(kind, 3) for kind in LOCKS}
        pids = ",".join(str(workload.pid) for workload, _ in stuck.values())
        described, plain = self.tracers(["-a", "caller,task,addr,owner", "-p", pids], ["-a", "task", "-p", pids])
        time.sleep(0.1)
        profile, by_task = described.stop(), plain.stop()
        self.assert_consistent(profile)
        for kind, (_, tids) in stuck.items():
            lock_type, caller = KINDS[kind]
            entries = [entry for entry in rows(profile, caller) if entry["tid"] in tids]
            with self.subTest(kind):
                self.assertEqual(sorted((e["tid"], e["unfinished"]) for e in entries), [(tid, 1) for tid in tids])
                self.assertGreaterEqual(min(entry["wait_total_ns"] for entry in entries), 100 * MS)
                found = {(e["type"], e["lock"], e["owner"]) for e in entries}
                if REALTIME and kind == "rwsem-write":
                    # The first writer waits for the readers in no queue, and the others wait for it.
                    self.assertEqual({(t, lock) for t, lock, _ in found}, {(lock_type, None), ("rt-mutex", LOCKS[kind])})
                    continue
                self.assertEqual(len({entry["addr"] for entry in entries}), 1)
                self.assertEqual({(t, lock) for t, lock, _ in found}, {(lock_type, LOCKS[kind])})
                self.assertNotIn("[unknown]", {owner for _, _, owner in found})
                self.assertEqual([e["type"] for e in by_task["entries"] if e["tid"] in tids], [lock_type] * 3)

    def test_one_that_ends_counts_from_the_start_of_the_run_to_its_end(self):
        workload, (tid,) = self.stuck("mutex", 1)
        before = time.monotonic_ns()
        scope = ["-a", "caller,holder", "--tid", f"{tid},{workload.pid}"]
        wanted, unwanted = self.tracers([*scope, "-Y", KINDS["mutex"][0]], [*scope, "-Y", "spinlock"])
        time.sleep(0.1)
        workload.finish()
        latest = time.monotonic_ns() - before
        entries = rows(wanted.result(), "pipe_ioctl")
        self.assertEqual((entries[0]["contended"], entries[0]["unfinished"]), (1, 0))
        self.assertIn(sum(entry["wait_total_ns"] for entry in entries), range(100 * MS, latest))
        self.assertNotEqual(entries[0]["holder"], "[unknown]")
        self.assertEqual([entry for entry in unwanted.result()["entries"] if entry["type"] != "spinlock"], [])

    def test_the_locks_that_have_no_tracepoint_and_other_sleeps(self):
        workloads = [self.paused(f"stuck={scene}") for scene in ("socket", "flock", "completion", "pipe")]
        options = ["--locks", "kernel,user", "-a", "caller,task,addr,owner", "--min-wait", "50ms"]
        tracer = self.tracer(*options, "-p", ",".join(str(workload.pid) for workload in workloads))
        time.sleep(0.1)
        profile = tracer.stop()
        for workload in workloads:
            workload.finish()
        socket = self.only(of_thread_in(profile, "socket", "tcp_sendmsg"))
        file = self.only(of_thread(profile, "flock"))
        self.assertEqual((socket["type"], socket["unfinished"]), ("socket-lock", 1))
        self.assertRegex(socket["object"], r"^tcp 127\.0\.0\.1:\d+ -> ")
        self.assertEqual((bare(file), file["object"], file["owner"]), ("wait_for_keeper", str(self.locked), "keeper"))
        self.assertEqual([(e["comm"], function(e)) for e in profile["unsure"]], [("completion", "kernel_clone")])
        self.assertIn(slept(profile)["readv"], range(100 * MS, profile["meta"]["duration_ns"]))
