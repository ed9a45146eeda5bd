"""User locks on the whole machine, and without root."""

import os
import shutil

from tests.live.support import Workload
from tests.live.test_harm import HarmCase
from tests.live.test_scope import cgroup_root
from tests.live.user_support import BY_THREAD, WAITS, UserCase, bare, of_thread
from tests.vm.support import GuestCase, contend


class UserLocks(UserCase, GuestCase):
    def test_the_whole_machine(self):
        earlier = self.paused("deadlock", "pause", "as=earlier", "mutex", "pause")
        tracer = self.tracer(*BY_THREAD)
        earlier.resume()
        earlier.reach("paused")
        Workload(self.spawn(WAITS, "hold=1", "as=later", "read")).finish()
        profile = tracer.stop()

        self.assert_consistent(profile)
        self.assert_called_from(profile, "earlier", WAITS, "wait_mutex")
        self.assert_called_from(profile, "later", WAITS, "wait_read")
        stuck = [(bare(e), e["unfinished"]) for e in of_thread(profile, "deadlock")]
        self.assertEqual(stuck, [("lock_both", 1)] * 2)

    def test_a_wait_in_an_interrupt_is_not_the_interrupted_programs(self):
        tracer = self.tracer("-a", "ucaller,addr", "-L", "known_irq_lock,known_semaphore")
        contend("interrupt", "semaphore", 100)
        callers = {entry["lock"]: entry["ucaller"] for entry in tracer.stop()["entries"]}
        self.assertEqual(callers["known_irq_lock"], "[kernel]")
        self.assertNotEqual(callers["known_semaphore"], "[kernel]")

    def test_nor_is_one_in_an_interrupt_of_user_code(self):
        """Such an interrupt runs on the task's own kernel stack, as a system call does."""
        self.spawn("taskset", "-c", "1", "sh", "-c", "while :; do :; done")
        self.test_a_wait_in_an_interrupt_is_not_the_interrupted_programs()

    def test_capabilities_instead_of_root(self):
        # The checkout may be where only its owner can reach it.
        self.tmp.chmod(0o755)
        self.program, waits = (shutil.copy(path, self.tmp) for path in (self.program, WAITS))
        granted = "-all,+bpf,+perfmon"
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        nobody += [f"--inh-caps={granted}", f"--ambient-caps={granted}"]
        profile, _ = self.trace_command(BY_THREAD, waits, "mutex", "read", prefix=nobody)
        self.assert_called_from(profile, "mutex", os.path.realpath(waits), "wait_mutex")
        self.assertEqual(self.only(of_thread(profile, "read"))["type"], "pthread-rwlock:R")


class Unmounting(HarmCase, GuestCase):
    def test_in_the_wide_scopes(self):
        group = cgroup_root() / "unmounting"
        group.mkdir()
        self.addCleanup(group.rmdir)
        workload = self.plugin_user(["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh"])
        tracers = [self.start_tracer(*scope) for scope in ([], ["--comm", "waits"], ["-G", group.name])]
        self.unmount_after_dlclose(workload, *tracers)
