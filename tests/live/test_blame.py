"""Owners, holders and deadlocks, where the culprit is known."""

import json
import time
from pathlib import Path

from tests import schema
from tests.live.support import BY_THE_CLOCK, GUEST, MS, MUTEX, Workload, count, host_only
from tests.live.user_support import PROGRAMS, WAITS, UserCase, functions

BLAME = PROGRAMS / "blame"


def total(entries):
    return sum(entry["wait_total_ns"] for entry in entries)


def held_in(profile, name):
    return [e for e in profile["entries"] if e["holder"].split("+")[0].split(".")[0] == name]


def thread_named(pid, name):
    (tid,) = (t.name for t in Path(f"/proc/{pid}/task").iterdir() if (t / "comm").read_text().strip() == name)
    return int(tid)


class BlameCase(UserCase):
    def blame(self, options, *command):
        result = self.lockstat("contention", "--format", "json", *options, "--", *command)
        self.stderr = result.stderr
        profile = json.loads(result.stdout)
        self.assertEqual(profile["totals"]["wait_total_ns"], total(profile["entries"]))
        self.assertEqual(profile["totals"]["contended"], count(profile["entries"]))
        if not GUEST:
            self.assertEqual(schema.problems(profile), [])
        return profile


class KernelLocks(BlameCase):
    def test_a_sleeping_owner_is_named_with_its_own_stack_while_it_still_holds_on(self):
        workload = self.workload("mutex", "--pause", "armed,blocked")
        waiter = workload.reach("armed")["waiters"][0]["tid"]
        holder = thread_named(workload.pid, "holder")
        tracer = self.tracer("-a", "owner,holder", "--user-stacks", "--tid", waiter, "-Y", MUTEX)
        workload.resume()
        workload.reach("blocked")
        # The waiter may have been seen asleep for another reason, just before its wait.
        time.sleep(0.3)
        profile = tracer.stop()

        entry = self.only([e for e in profile["entries"] if e["unfinished"]])
        self.assertEqual((entry["owner"], entry["owner_tid"]), ("holder", holder))
        self.assertEqual(entry["holder"], "read_pipe_into_page")
        self.assertGreaterEqual(entry["wait_total_ns"], 200 * MS)
        names = [name.split(".")[0] for name in functions(entry["stacks"][0]["frames"]) if name]
        self.assertEqual(names[0], "handle_userfault")
        # The function that took the mutex lies beyond the fault.
        self.assertTrue({"pipe_read", "anon_pipe_read"} & set(names), names)
        self.assertEqual(profile["meta"]["stacks_of"], "holder")
        blocked = self.only(profile["meta"]["blocked"])
        self.assertEqual((blocked["tid"], blocked["owner_tid"], blocked["deadlock"]), (waiter, holder, None))

    def test_a_read_held_rwsem_is_owned_by_readers(self):
        profile, _ = self.trace(["-o", "-a", "task", "--min-wait", "80ms"], "rwsem-write")
        entry = self.only([e for e in profile["entries"] if e["comm"] == "waiter" and "W" in e["type"]])
        self.assertEqual((entry["name"], entry["owner_tid"]), ("[readers]", None))

    def test_a_reader_of_mmap_lock_is_blamed_by_its_own_function(self):
        profile = self.blame(["-a", "holder", "--user-stacks"], BLAME, "snapshot")
        first = profile["entries"][0]
        self.assertEqual((first["name"], first["holder_dso"]), ("reload_snapshot", str(BLAME)))
        if not GUEST:
            self.assertGreater(first["wait_total_ns"], 0.7 * profile["totals"]["wait_total_ns"])
        self.assertIn(first["stacks"][0]["frames"][0]["function"], ("__mm_populate", "mm_populate"))


class UserLocks(BlameCase):
    def test_opposite_orders_are_a_deadlock_even_from_before_the_run(self):
        workload = Workload(self.spawn(BLAME, "deadlock", stderr=None))
        tids = workload.reach("stuck")
        saved = self.tmp / "saved.json"
        result = self.lockstat("contention", "-uo", "-p", workload.pid, "-d", "0.1", "--save", saved)
        profile = json.loads(saved.read_text())

        self.assertEqual(
            {(w["tid"], w["lock"], w["owner_tid"], w["deadlock"]) for w in profile["meta"]["blocked"]},
            {
                (tids["forward"], "second_lock", tids["backward"], 1),
                (tids["backward"], "first_lock", tids["forward"], 1),
                (tids["bystander"], "first_lock", tids["forward"], None),
            },
        )
        self.assertIn("2 threads are in a deadlock", result.stderr)
        self.assertRegex(
            result.stdout,
            rf"Deadlock:\n(.*\n)?  forward \({tids['forward']}\) has waited .* for second_lock "
            rf"\(pthread-mutex\), held by backward \({tids['backward']}\)\n",
        )
        self.assertEqual(self.lockstat("contention", "-i", saved).stdout, result.stdout)

    def test_a_mutex_shared_between_processes_in_a_pid_namespace(self):
        profile = self.blame(["-u", "-a", "owner,holder"], "unshare", "--pid", "--fork", "--mount-proc", BLAME, "shared")
        entry = self.only(held_in(profile, "publish"))
        self.assertEqual((entry["owner"], entry["contended"]), ("publisher", 1))
        # The mutex says 1, which is the id in the workload's namespace.
        self.assertGreater(entry["owner_tid"], 1)


@host_only(BY_THE_CLOCK)
class HostOnly(BlameCase):
    """These judge by the clock, or do not depend on the kernel."""

    def test_the_blame_for_a_mutex_follows_the_time_that_it_is_held(self):
        profile = self.blame(["-u", "-a", "holder"], BLAME, "split")
        long, short = (total(held_in(profile, name)) for name in ("rebuild_table", "look_up"))
        self.assertAlmostEqual(long / (long + short), 0.9, delta=0.05)
        self.assertGreater(long + short, 0.97 * profile["totals"]["wait_total_ns"])

    def test_splitting_by_holder_keeps_each_waiters_figures(self):
        saved = self.tmp / "saved.json"
        workload = self.workload("mutex", "--waiters", 4, "--rounds", 2, "--pause", "start")
        workload.reach("start")
        # A thread can also wait for a mutex as it exits.
        only_the_pipe = ["-Y", MUTEX, "-S", "pipe_ioctl"]
        tracer = self.tracer("-a", "task,holder", "-p", workload.pid, *only_the_pipe, "--save", saved)
        timed = workload.finish()
        self.assertGreater(total(held_in(tracer.result(), "handle_userfault")), 800 * MS)
        by_task = self.profile("-i", saved, "-a", "task")
        self.assert_consistent(by_task)
        waiters = [e for e in by_task["entries"] if e["comm"] == "waiter"]
        self.assertEqual(count(waiters), 8)
        self.assert_as_timed(total(waiters), sum(w["ns"] for w in timed), 800 * MS)
        self.refused(["contention", "-i", saved, "-S", "pipe"], 2, "cannot answer -S")

    def test_only_a_mutex_has_an_owner(self):
        scenes = dict.fromkeys(("mutex", "timed", "timeout", "pi", "retake"), True)
        scenes |= dict.fromkeys(("read", "stdio"), False)
        profile = self.blame(["-u", "-a", "task,owner"], WAITS, *scenes)
        owners = {e["comm"]: e["owner"] for e in profile["entries"] if e["comm"] in scenes}
        self.assertEqual(owners, {s: "waits" if owned else "[unknown]" for s, owned in scenes.items()})
