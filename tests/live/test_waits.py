"""Waits of known length get the right caller, task, count and time."""

import time

from tests.live.support import (
    GUEST,
    IS_ARM64,
    KINDS,
    MS,
    MUTEX,
    REALTIME,
    WORKLOAD,
    LiveCase,
    count,
    function,
    mutex_rows,
    rows,
)


class KnownWaits(LiveCase):
    def check_sleeping(self, kind, waiters):
        profile, timed = self.trace(
            ["-a", "caller,task"], kind, "--waiters", waiters, "--rounds", 2, "--hold", 250
        )
        lock_type, caller = KINDS[kind]
        found = {e["tid"]: e for e in rows(profile, caller) if e["type"] == lock_type}
        self.assertEqual(sorted(found), sorted(wait["tid"] for wait in timed))
        for wait in timed:
            entry = found[wait["tid"]]
            self.assertEqual((entry["comm"], entry["contended"]), ("waiter", 1))
            self.assertEqual((entry["unfinished"], entry["aborted"]), (0, 0))
            self.assertEqual(entry["stacks"][0]["frames"][0]["function"].split(".")[0], caller)
            self.assertGreaterEqual(entry["wait_total_ns"], 250 * MS)
        self.assert_as_timed(
            sum(e["wait_total_ns"] for e in found.values()), sum(w["ns"] for w in timed), 0
        )
        self.assertEqual(profile["lost"]["total"], 0)
        self.assert_consistent(profile)

    def test_mutex(self):
        self.check_sleeping("mutex", 8)

    def test_rwsem_read(self):
        self.check_sleeping("rwsem-read", 3)

    def test_rwsem_write(self):
        self.check_sleeping("rwsem-write", 1)

    def test_spinlock_then_idle_leaves_no_phantom(self):
        lock_type, caller = KINDS["spinlock"]
        workload = self.workload("spinlock", "--rounds", 8, "--hold", 100 if GUEST else 25, "--pause", "start,idle")
        workload.reach("start")
        tracer = self.tracer("-a", "caller,task", "-p", workload.pid)
        workload.resume()
        timed = [workload.reach("done")["waiters"][0] for _ in range(8)]
        time.sleep(2)
        profile = tracer.stop()

        entry = self.only(
            [e for e in rows(profile, caller) if (e["comm"], e["type"]) == ("waiter", lock_type)]
        )
        self.assertEqual(entry["tid"], timed[0]["tid"])
        if GUEST:
            # Four virtual CPUs on fewer real ones do not always arrive in the order planned.
            self.assertIn(entry["contended"], range(1, 9))
            self.assertLessEqual(entry["wait_total_ns"], sum(w["ns"] for w in timed))
        else:
            waited = [wait["ns"] for wait in timed if wait["ns"] > MS]
            self.assertEqual(entry["contended"], len(waited))
            self.assert_as_timed(entry["wait_total_ns"], sum(waited), 0)
        self.assertEqual(profile["totals"]["unfinished"], 0)
        self.assertLess(profile["totals"]["wait_max_ns"], 2000 * MS)

    def test_readers_of_a_spinlock_that_nobody_holds_do_not_wait(self):
        tracer = self.tracer("--comm", "waiter", "--max-stack", 1)
        # On PREEMPT_RT two readers are enough for a wait, if they happen to come together.
        for _ in range(40 if REALTIME else 1):
            self.workload("spinlock", "--rounds", 0, "--hold", 0).finish()
        self.workload("mutex", "--hold", 10).finish()
        profile = tracer.stop()
        self.assertEqual(rows(profile, KINDS["spinlock"][1]), [])
        self.assertEqual(count(rows(profile, "pipe_ioctl")), 1)

    def test_readers_released_at_once_keep_exact_min_and_max(self):
        lock_type, caller = KINDS["rwsem-read"]
        profile, timed = self.trace(["-a", "caller"], "rwsem-read", "--waiters", 64)
        entry = self.only([e for e in rows(profile, caller) if e["type"] == lock_type])
        self.assertEqual(entry["contended"], 64)
        self.assertGreaterEqual(entry["wait_min_ns"], 100 * MS)
        self.assertLessEqual(entry["wait_min_ns"], min(wait["ns"] for wait in timed))
        self.assertLessEqual(entry["wait_max_ns"], max(wait["ns"] for wait in timed))
        self.assertLess(entry["wait_min_ns"], entry["wait_max_ns"])
        self.assertEqual(profile["lost"]["total"], 0)
        self.assert_consistent(profile)

    def test_a_killed_waiter_is_aborted(self):
        lock_type, caller = KINDS["rwsem-read"]
        profile, timed = self.trace(["-a", "caller,process"], "rwsem-read", "--kill")
        entry = self.only([e for e in rows(profile, caller) if e["type"] == lock_type])
        self.assertEqual((entry["pid"], entry["process"]), (timed[0]["tid"], "waiter"))
        self.assertEqual((entry["contended"], entry["aborted"], entry["unfinished"]), (1, 1, 0))
        self.assertGreaterEqual(entry["wait_total_ns"], 100 * MS)
        self.assertEqual(profile["totals"]["aborted"], 1)

    def test_a_waiter_that_outlasts_the_run_is_unfinished_under_every_key(self):
        keys = ["caller", "task", "addr", "process", "cgroup", "type"]
        workload = self.workload("mutex", "--pause", "armed,blocked")
        tid = workload.reach("armed")["waiters"][0]["tid"]
        tracers = self.tracers(*(["-a", key, "--tid", tid, "-Y", MUTEX] for key in keys))
        workload.resume()
        workload.reach("blocked")
        # The waiter may have been seen asleep for another reason, just before its wait.
        time.sleep(0.3)

        found = {}
        for key, tracer in zip(keys, tracers):
            profile = tracer.stop()
            found[key] = entry = self.only([e for e in profile["entries"] if e["unfinished"]])
            self.assertEqual((entry["unfinished"], entry["type"]), (1, MUTEX))
            self.assertGreaterEqual(entry["wait_max_ns"], 200 * MS)
            self.assert_consistent(profile)
        self.assertEqual(function(found["caller"]), "pipe_ioctl")
        self.assertEqual((found["task"]["name"], found["task"]["tid"]), ("waiter", tid))
        self.assertEqual(found["addr"]["name"], "pipe_inode_info.mutex")
        self.assertEqual(
            (found["process"]["name"], found["process"]["pid"]), ("workload", workload.pid)
        )
        self.assertTrue(found["cgroup"]["name"].startswith("/"))
        self.assertEqual(found["type"]["name"], MUTEX)

    def test_attaching_in_mid_wait_invents_no_long_wait(self):
        in_time = self.tracer("--comm", "waiter")
        workload = self.workload("mutex", "--waiters", 3, "--hold", 1, "--pause", "blocked")
        workload.reach("blocked")
        time.sleep(1)
        tracer = self.tracer("-p", workload.pid)
        workload.finish()
        profile = tracer.result()
        self.assert_consistent(profile)
        self.assertEqual(profile["totals"]["unfinished"], 0)
        self.assertEqual(count(mutex_rows(in_time.stop())), 3)

    def test_a_second_tracer_changes_no_caller(self):
        alone, _ = self.trace([], "mutex", "--waiters", 2)
        self.tracer("-a", "type")
        beside, _ = self.trace([], "mutex", "--waiters", 2)

        def stacks(profile):
            entry = self.only(mutex_rows(profile))
            return entry["name"], entry["contended"], [s["frames"] for s in entry["stacks"]]

        self.assertEqual(stacks(beside), stacks(alone))

    def test_a_tiny_table_loses_names_and_never_waits(self):
        profile, _ = self.trace(
            ["-M", 1, "-a", "task,caller", "--min-wait", "90ms", "-Y", KINDS["rwsem-read"][0]],
            *("rwsem-read", "--waiters", 100),
        )
        other = [entry for entry in profile["entries"] if entry["name"] == "[other]"]
        self.assertEqual(profile["totals"]["contended"], 100)
        self.assertGreater(count(other), 0)
        self.assertEqual(profile["lost"]["table"], count(other))
        self.assertEqual(profile["lost"]["stack"], count(rows(profile, "[no stack]")))
        self.assertEqual(self.stderr.count("raise -M"), 1)
        self.assert_consistent(profile)

    def test_no_stack_from_the_shortcut_is_wrong(self):
        # arm64 has no shortcut. And on a busy host, its emulated CPUs take turns only outside the storms' locks.
        for load in ("churn",) if IS_ARM64 else ("mutex-storm", "spinlock-storm", "churn"):
            with self.subTest(load):
                seconds = 2 if GUEST else 1
                result = self.profile("--self-check", "--", WORKLOAD, load, "--seconds", seconds)
                stacks = result["meta"]["kernel_stacks"]
                self.assertEqual(stacks["wrong"], 0)
                self.assertEqual(stacks["checked"], stacks["shortcut"])
                if IS_ARM64:
                    self.assertEqual((stacks["shortcut"], stacks["unwound"] > 0), (0, True))
                else:
                    self.assertGreater(stacks["shortcut"], stacks["unwound"])
                self.assertEqual(result["lost"]["total"], 0)
                self.assertGreater(result["totals"]["contended"], 0)
                self.assert_consistent(result)

    def test_max_stack_counts_from_the_caller(self):
        profile, _ = self.trace(["--max-stack", 2], "mutex")
        entry = self.only(mutex_rows(profile))
        stack = self.only(entry["stacks"])
        self.assertEqual((len(stack["frames"]), stack["truncated"]), (2, True))
