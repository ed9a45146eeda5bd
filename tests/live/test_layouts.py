"""Code has its own names wherever it is put, and never those of other code."""

import subprocess

from tests.live.support import Workload, count, let_catch_up
from tests.live.user_support import BY_THREAD, PROGRAMS, UserCase, functions

SHIPPED, IN_LIBRARY = PROGRAMS / "shipped", PROGRAMS / "shipped-in-library"
CHAIN = ["take_table", "serve", "run_waiter"]
MOVES = ["mremap", "mmap", "memfd", "mprotect"]


class Layouts(UserCase):
    def attached(self, *commands):
        """Each command's innermost frames, with lockstat attached at its first pause."""
        workloads = [Workload(self.spawn(*command, "mutex", "pause", stderr=None)) for command in commands]
        for workload in workloads:
            workload.reach("paused")
        tracer = self.tracer(*BY_THREAD, "-p", ",".join(str(workload.pid) for workload in workloads))
        for workload in workloads:
            workload.resume()
            workload.reach("paused")
        let_catch_up(tracer.process.pid)
        stacks = {entry["pid"]: self.only(entry["stacks"]) for entry in tracer.stop()["entries"]}
        return [stacks[workload.pid]["frames"][:3] for workload in workloads]

    def test_a_second_executable_segment(self):
        program = PROGRAMS / "shipped-in-parts"
        self.assertEqual(subprocess.check_output(["readelf", "-lW", program], text=True).count(" R E "), 2)
        profile, _ = self.trace_command(BY_THREAD, program, "mutex")
        self.assert_called_from(profile, "mutex", program, *CHAIN)
        self.assertEqual(functions(*self.attached([program, "pause"])), CHAIN)

    def test_code_that_is_moved_before_or_during_the_run(self):
        cases = [(program, how) for program in (SHIPPED, IN_LIBRARY) for how in MOVES] + [(SHIPPED, "munmap")]
        commands = [
            [program, *steps] for program, how in cases for steps in ([f"move={how}", "pause"], ["pause", f"move={how}"])
        ]
        for command, frames in zip(commands, self.attached(*commands)):
            with self.subTest(command):
                self.assertEqual(functions(frames), CHAIN)

    def test_a_program_that_moves_its_code_and_exits_at_once(self):
        script = "; ".join(f"{SHIPPED} move={how} mutex" for how in ("mremap", "mmap", "munmap", "mprotect"))
        profile, _ = self.trace_command(BY_THREAD, "sh", "-c", script)
        self.assertEqual([functions(e["stacks"][0]["frames"][:3]) for e in profile["entries"]], [CHAIN] * 4)

    def test_other_code_at_the_same_address_does_not_take_the_name(self):
        orders = ["move=overwrite", "pause"], ["pause", "move=overwrite"]
        for frames in self.attached(*([program, *steps] for program in (SHIPPED, IN_LIBRARY) for steps in orders)):
            self.assertEqual(functions(frames), ["take_table", None])
            self.assertEqual(frames[1], {"kernel": False, "missing": "jit-without-map"})

    def heap_locks(self, *steps):
        profile, _ = self.trace_command(["-u", "-a", "addr"], SHIPPED, *steps)
        self.assertEqual(len({entry["addr"] for entry in profile["entries"]}), 1, "the address was not used again")
        return sorted((entry["lock"], entry["contended"], entry["derived"]) for entry in profile["entries"])

    def test_a_heap_lock_does_not_inherit_the_name_of_the_last_at_its_address(self):
        found = self.heap_locks("session", "buffer", "session", "session", "buffer")
        self.assertEqual(found, [("heap@use_buffer", 2, True), ("heap@use_session", 3, True)])

    def test_functions_that_wait_at_the_same_moment_share_a_heap_lock(self):
        found = self.heap_locks("together", "session", "session")
        self.assertEqual(found, [("heap@use_session", 4, True)])


class NewTasks(UserCase):
    def test_waits_in_clone_and_in_the_dynamic_linker_have_their_stacks(self):
        """Which locks are contended is up to the kernel, so it goes on until both kinds have waited."""
        script = f"for j in 1 2 3 4; do (for i in $(seq 25); do {SHIPPED} sem sem sem sem sem sem; done) & done; wait"
        seen = set()
        for _ in range(40):
            profile, _ = self.trace_command(["-a", "ucaller"], "sh", "-c", script)
            for entry in profile["entries"]:
                for stack in entry["stacks"]:
                    user = [frame for frame in stack["frames"] if not frame["kernel"]]
                    if user and "ld-linux" in user[-1].get("dso", ""):
                        seen.add("linker")
                        self.assertEqual((entry["name"], stack["truncated"]), ("[runtime]", False), stack)
                    if "kernel_clone" in functions(stack["frames"]) and SHIPPED.name in str(user):
                        seen.add("clone")
                        self.assertIn("pthread_create", functions(user))
            reasons = {entry.get("missing", {}).get("ucaller") for entry in profile["entries"]}
            self.assertLessEqual(reasons, {None, "stripped", "stack-not-present"}, profile)
            if len(seen) == 2:
                break
        self.assertEqual(seen, {"linker", "clone"}, count(profile["entries"]))
