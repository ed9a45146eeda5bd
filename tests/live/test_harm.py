"""lockstat holds nothing of what it traces that the workload could miss, and changes nothing."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.live.support import Tracer, Workload, eventually, host_only, let_catch_up
from tests.live.user_support import BY_THREAD, PROGRAMS, WAITS, UserCase, bare, of_thread
from tests.support import TIMEOUT
from tests.terminal import Terminal

LIBRARY = PROGRAMS / "libfirst.so"
PATH = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
WITHOUT_SYS_ADMIN = ("setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin")


class HarmCase(UserCase):
    """Has a mount namespace of its own, in which self.volume is a tmpfs."""

    def setUp(self):
        super().setUp()
        self.volume = self.tmp / "volume"
        self.volume.mkdir()
        keeper = self.spawn("unshare", "--mount", "sh", "-c", "echo; exec cat")
        keeper.stdout.readline()
        self.inside = ["nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt"]
        self.mount("-t", "tmpfs", "none")

    def run_inside(self, *words):
        result = subprocess.run([*self.inside, *map(str, words)], capture_output=True, text=True, env=PATH)
        self.assertEqual((result.returncode, result.stderr), (0, ""), words)
        return result.stdout

    def mount(self, *words):
        self.run_inside("mount", *words, self.volume)
        self.run_inside("cp", LIBRARY, WAITS, self.volume)

    def start_tracer(self, *options, prefix=()):
        words = [*self.inside, *prefix, self.program, "contention", "--format", "json", *BY_THREAD]
        return Tracer(self.spawn(*words, *options)).wait_until_tracing()

    def plugin_user(self, prefix=()):
        """A workload that pauses before it loads the library, once it has waited in it, and after dlclose."""
        steps = ["pause", f"load={self.volume / LIBRARY.name}", "hold=300", "plugin", "pause", "unload"]
        return self.paused(*steps, "pause", "pause", prefix=[*self.inside, *prefix])

    @staticmethod
    def step(workload):
        workload.resume()
        workload.reach("paused")

    def use_and_unmount(self, workload, *tracer_pids):
        """A file that is gone before lockstat hears of it can have no names, so this lets it hear."""
        self.step(workload)
        for pid in tracer_pids:
            let_catch_up(pid)
        self.step(workload)
        self.run_inside("umount", self.volume)

    def assert_named(self, profile, thread="plugin", function="wait_in_first"):
        self.assertEqual({bare(entry) for entry in of_thread(profile, thread)}, {function})

    def unmount_after_dlclose(self, workload, *tracers):
        self.use_and_unmount(workload, *(tracer.process.pid for tracer in tracers))
        for tracer in tracers:
            self.assert_named(tracer.stop())


class Unmounting(HarmCase):
    def test_a_command_unmounts_where_it_ran_from_in_a_namespace_of_its_own(self):
        script = f"mount -t tmpfs none {self.volume} && cp {WAITS} {self.volume}"
        script += f" && {self.volume}/waits mutex pause && umount {self.volume}"
        command = "unshare", "--mount", "sh", "-c", script
        process = self.spawn(*self.stock, self.program, "contention", "--format", "json", *BY_THREAD, *command)
        next(line for line in process.stderr if '"paused"' in line)
        let_catch_up(process.pid)
        Workload(process).resume()
        profile = Tracer(process).result()
        self.assert_consistent(profile)
        self.assert_named(profile, "mutex", "wait_mutex")

    def test_a_process_that_was_attached_to(self):
        workload = self.plugin_user()
        self.unmount_after_dlclose(workload, self.start_tracer("-p", workload.pid))


@host_only("it needs loop devices and ext4, or judges by the clock")
class Holding(HarmCase):
    def test_without_the_privilege_to_copy_a_mount(self):
        workload = self.plugin_user(WITHOUT_SYS_ADMIN)
        self.unmount_after_dlclose(workload, self.start_tracer("-p", workload.pid, prefix=WITHOUT_SYS_ADMIN))

    def test_intervals(self):
        workload = self.plugin_user()
        saved = self.tmp / "saved.json"
        tracer = self.start_tracer("-p", workload.pid, "-I", "50ms", "--save", saved, "--output", os.devnull)
        self.use_and_unmount(workload, tracer.process.pid)
        workload.finish()
        self.assertEqual(tracer.process.wait(), 0)
        self.assert_named(json.loads(saved.read_text()))

    def test_top(self):
        workload = self.plugin_user()
        terminal = Terminal(self)
        terminal.top("-u", "-I", "100ms", "-p", workload.pid, prefix=self.inside)
        terminal.expect("No waits in this interval")
        self.use_and_unmount(workload, terminal.pid())
        workload.finish()
        terminal.expect(r"ENDED[\s\S]*wait_in_first")

    def test_kernel_locks_with_user_stacks_and_lines(self):
        script = f"{self.volume}/waits mmap && umount {self.volume}"
        profile, _ = self.trace_command(["-a", "ucaller", "--lines"], "sh", "-c", script, prefix=self.inside)
        self.assertIn(str(self.volume / "waits"), {entry.get("ucaller_dso") for entry in profile["entries"]})

    def test_a_jit_map_on_a_tmp_of_its_own(self):
        # The checkout may itself be under /tmp.
        script = f"cd {WAITS.parent} && mount -t tmpfs none /tmp && ./{WAITS.name} jit 'run=sleep 1' && umount /tmp"
        profile, _ = self.trace_command(BY_THREAD, "unshare", "--mount", "sh", "-c", script)
        self.assert_named(profile, "jit", "Lcom/example/Cache;::get hot")

    def test_a_loop_device_is_free_as_soon_as_it_is_unmounted(self):
        image = self.tmp / "image"
        self.run_inside("umount", self.volume)
        self.run_inside("truncate", "-s", "8M", image)
        self.run_inside("mkfs.ext4", "-q", image)
        self.mount("-o", "loop", image)
        workload = self.plugin_user()
        tracer = self.start_tracer("-p", workload.pid)
        self.use_and_unmount(workload, tracer.process.pid)
        eventually(lambda: not self.run_inside("losetup", "--associated", image))
        self.assert_named(tracer.stop())

    def used_blocks(self):
        blocks, free = map(int, self.run_inside("stat", "-f", "-c", "%b %f", self.volume).split())
        return blocks - free

    def delete_while_mapped(self, workload):
        self.step(workload)
        self.run_inside("rm", self.volume / LIBRARY.name, self.volume / WAITS.name)
        self.assertGreater(self.used_blocks(), 0)
        self.step(workload)
        eventually(lambda: not self.used_blocks())

    def test_a_deleted_files_space_is_freed_and_its_names_are_kept(self):
        workload = self.plugin_user()
        tracer = self.start_tracer("--lines", "-p", workload.pid)
        self.delete_while_mapped(workload)
        profile = tracer.stop()
        self.assert_named(profile)
        self.assertEqual(Path(self.only(profile["entries"])["file"]).name, "plugin.c")

    def test_and_so_it_is_while_nobody_reads_the_intervals(self):
        workload = self.plugin_user()
        tracer = self.start_tracer("-I", "10ms", "-p", workload.pid)
        eventually(lambda: "pipe_write" in Path(f"/proc/{tracer.process.pid}/wchan").read_text())
        self.delete_while_mapped(workload)
        workload.finish()
        self.assertIn("wait_in_first", tracer.process.communicate(timeout=TIMEOUT)[0])

    def test_nothing_of_a_process_stays_open_after_its_exit(self):
        def is_held():
            links = Path(f"/proc/{tracer.process.pid}/fd").iterdir()
            return any(link.samefile(program) for link in links)

        program = shutil.copy(WAITS, self.tmp)
        command = "sh", "-c", f"{program} mutex pause >&2; exec sleep 1000"
        tracer = Tracer(self.spawn(self.program, "contention", "--format", "json", *BY_THREAD, *command))
        eventually(is_held)
        Workload(tracer.process).resume()
        eventually(lambda: not is_held())
        self.assert_named(tracer.stop(), "mutex", "wait_mutex")

    def test_reading_a_file_leaves_its_access_time_alone(self):
        library = self.volume / LIBRARY.name
        workload = self.paused(f"load={library}", "pause", "plugin", "pause", prefix=self.inside)
        self.run_inside("touch", "-a", "-d", "@1000", library)
        tracer = self.start_tracer("-p", workload.pid)
        self.step(workload)
        self.assert_named(tracer.stop())
        self.assertEqual(self.run_inside("stat", "-c", "%X", library), "1000\n")
