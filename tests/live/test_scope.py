"""Only what is in scope is counted, and all of it."""

import json
import os
from pathlib import Path

from tests.live.support import CPUS, WORKLOAD, LiveCase, Tracer, Workload, events, mutex_rows, rows, timed_waits


def waiters(profile):
    """The name of the thread in each of the workloads' known waits."""
    entries = mutex_rows(profile)
    return sorted(entry["comm"] for entry in entries for _ in range(entry["contended"]))


def cgroup_root():
    for line in Path("/proc/self/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    return None


class Scope(LiveCase):
    KEYS = ("-a", "caller,task")

    def test_a_command_takes_in_its_descendants_and_nothing_else(self):
        self.workload("mutex", "--name", "outsider", "--rounds", 100000, "--hold", 5)
        script = (
            f"{WORKLOAD} mutex --name child --waiters 2; "
            f"({WORKLOAD} mutex --name grandchild --processes; true)"
        )
        profile = self.profile(*self.KEYS, "--", "sh", "-c", script)
        self.assertEqual(waiters(profile), ["child", "child", "grandchild"])
        self.assertEqual(profile["meta"]["scope"], {"command": ["sh", "-c", script]})
        self.assertEqual(profile["meta"]["exit_status"], 0)

    def test_pid_takes_in_later_threads_and_ends_with_the_processes(self):
        def paused(name, *more):
            workload = self.workload("mutex", "--name", name, "--pause", "start", *more)
            workload.reach("start")
            return workload

        first, second = paused("first", "--waiters", 2), paused("second")
        others = paused("outsider"), paused("its-child", "--processes")
        tracer = self.tracer(*self.KEYS, "-p", f"{first.pid},{second.pid},{others[1].pid}")
        for workload in (first, *others, second):
            workload.finish()
        self.assertEqual(waiters(tracer.result()), ["first", "first", "second"])

    def test_children_takes_in_old_and_new_descendants(self):
        script = (
            f"({WORKLOAD} mutex --name old-grandchild --pause start; true) <&0; "
            f"{WORKLOAD} mutex --name new-child --processes"
        )
        self.workload("mutex", "--name", "outsider", "--rounds", 100000, "--hold", 5)
        family = Workload(self.spawn("sh", "-c", script, stderr=None))
        family.reach("start")
        with_children, alone = self.tracers(*([*self.KEYS, "-p", family.pid, *more] for more in (["--children"], [])))
        family.finish()
        profile = with_children.result()
        self.assertEqual(waiters(profile), ["new-child", "old-grandchild"])
        self.assertEqual(profile["meta"]["scope"], {"pids": [family.pid], "children": True})
        self.assertEqual(waiters(alone.result()), [])

    def test_a_process_that_has_gone_is_a_warning_while_others_remain(self):
        gone = self.spawn("true")
        gone.wait()
        workload = self.workload("mutex", "--pause", "start")
        workload.reach("start")
        tracer = self.tracer(*self.KEYS, "-p", f"{gone.pid},{workload.pid}")
        workload.finish()
        self.assertEqual(waiters(tracer.result()), ["waiter"])
        self.assertIn(f"warning: no running process {gone.pid}:", tracer.stderr)
        self.refused(["contention", "-p", f"{gone.pid},{workload.pid}"], 3, f"{gone.pid}, {workload.pid}")

    def test_tid_takes_one_thread_and_ends_with_it(self):
        workload = self.workload("mutex", "--waiters", 3, "--pause", "armed,done")
        tid = workload.reach("armed")["waiters"][1]["tid"]
        self.refused(["contention", "-p", tid], 2, f"--tid {tid}")
        tracer = self.tracer(*self.KEYS, "--tid", tid)
        workload.resume()
        profile = tracer.result()
        self.assertEqual(waiters(profile), ["waiter"])
        self.assertEqual({entry["tid"] for entry in profile["entries"]}, {tid})

    def test_comm_and_cpu_and_the_whole_machine(self):
        long_name = "longer-than-the-kernel-keeps"
        by_comm, by_process, by_cpu, by_both, everything = self.tracers(
            [*self.KEYS, "--comm", long_name, "--comm", "second"],
            [*self.KEYS, "--comm", "workload"],
            [*self.KEYS, "-C", CPUS[1]],
            [*self.KEYS, "-C", CPUS[0], "--comm", "second"],
            self.KEYS,
        )
        for name, cpu in ((long_name, 0), ("second", 1), ("third", 1)):
            self.workload("mutex", "--name", name, "--cpu", cpu).finish()
        everyone = [long_name[:15], "second", "third"]
        self.assertEqual(waiters(by_comm.stop()), everyone[:2])
        self.assertEqual(waiters(by_process.stop()), everyone)
        self.assertEqual(waiters(by_cpu.stop()), everyone[1:])
        self.assertEqual(waiters(by_both.stop()), [])
        self.assertEqual(waiters(everything.stop()), everyone)

    def test_with_a_scope_a_command_only_sets_the_duration(self):
        target = self.workload("mutex", "--name", "target", "--pause", "start,done")
        target.reach("start")
        script = f"echo >/proc/{target.pid}/fd/0; {WORKLOAD} mutex --name command --hold 1000"
        profile = self.profile(*self.KEYS, "-p", target.pid, "--", "sh", "-c", script)
        self.assertEqual(waiters(profile), ["target"])

    def test_cgroups_include_descendants_and_keep_their_names(self):
        root = cgroup_root()
        self.assertIsNotNone(root, "cgroup v2 is not mounted")
        top = f"/lockstat-test-{os.getpid()}"

        def make(path):
            directory = root / path[1:]
            directory.mkdir()
            self.addCleanup(lambda: directory.exists() and directory.rmdir())
            return directory

        def run_in(directory, name):
            enter = ["sh", "-c", f'echo $$ >{directory}/cgroup.procs && exec "$@"', "sh"]
            self.workload("mutex", "--name", name, "--hold", 800, prefix=enter).finish()

        parent, wanted, sibling = make(top), make(f"{top}/wanted,too"), make(f"{top}/sibling")
        tracer = self.tracer("-a", "caller,task,cgroup", "-G", f"{top}/wanted,too")
        short_lived = make(f"{top}/wanted,too/short-lived")
        run_in(short_lived, "below")
        short_lived.rmdir()
        for directory, name in ((wanted, "inside"), (sibling, "beside"), (parent, "above")):
            run_in(directory, name)
        profile = tracer.stop()

        self.assertEqual(
            {(e["comm"], e["cgroup"]) for e in rows(profile, "pipe_ioctl")},
            {("below", f"{top}/wanted,too/short-lived"), ("inside", f"{top}/wanted,too")},
        )
        self.refused(["contention", "-G", f"{top}/absent"], 2, "no cgroup", "absent")

    def test_in_a_pid_namespace_ids_are_the_namespaces(self):
        inside = ["unshare", "--pid", "--fork", "--mount-proc"]

        profile, timed = self.trace(self.KEYS, "mutex", prefix=inside)
        entry = self.only(mutex_rows(profile))
        self.assertEqual((entry["pid"], entry["tid"]), (events(self.stderr, "start")[0]["pid"], timed[0]["tid"]))

        until_stdin_ends = ["sh", "-c", "echo lockstat: tracing; exec cat"]
        options = ["--format", "json", *self.KEYS, "--all-cpus", "--", *until_stdin_ends]
        tracer = Tracer(self.spawn(*inside, self.program, "contention", *options))
        tracer.wait_until_tracing()
        self.workload("mutex", "--name", "outsider", "--waiters", 2).finish()
        outside = mutex_rows(tracer.result())
        self.assertEqual([e["comm"] for e in outside], ["outsider"] * 2)
        self.assertEqual({(e["pid"], e["tid"]) for e in outside}, {(None, None)})

        script = (
            f"mkfifo {self.tmp}/go; {WORKLOAD} mutex --pause start <>{self.tmp}/go >&2 & "
            f'exec "$@" -p $! -- sh -c "echo >{self.tmp}/go; exec sleep 100"'
        )
        result = self.lockstat(
            *("contention", "--format", "json", *self.KEYS),
            prefix=[*inside, "sh", "-c", script, "sh"],
        )
        found = {entry["tid"] for entry in rows(json.loads(result.stdout), "pipe_ioctl")}
        self.assertEqual(found, {timed_waits(result.stderr)[0]["tid"]})

    def test_a_target_in_a_namespace_below_is_followed(self):
        below = ["unshare", "--pid", "--fork", "--mount-proc", WORKLOAD, "mutex"]
        result = self.lockstat("contention", "--format", "json", *self.KEYS, "--", *below)
        profile = json.loads(result.stdout)
        self.assertEqual(waiters(profile), ["waiter"])
        self.assertGreater(rows(profile, "pipe_ioctl")[0]["tid"], timed_waits(result.stderr)[0]["tid"])
