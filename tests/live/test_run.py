"""Starting and ending: commands, signals, streams, and a kernel that cannot be traced."""

import csv
import io
import json
import os
import signal
import struct
import subprocess
import time

from tests.live.support import (
    GUEST,
    WORKLOAD,
    LiveCase,
    Tracer,
    after_mounting,
    bpf_descriptors,
    bpf_objects,
    count,
    rows,
    wait_until_unloaded,
)
from tests.support import TIMEOUT

ONE_WAIT = f"{WORKLOAD} mutex --hold 10 >/dev/null"


class Commands(LiveCase):
    def test_a_failed_command_gets_its_report(self):
        for script, status in (("exit 7", 7), ("kill -SEGV $$", 128 + signal.SIGSEGV)):
            profile = self.profile("--", "sh", "-c", f"{ONE_WAIT}; {script}", status=4)
            self.assertEqual(count(rows(profile, "pipe_ioctl")), 1)
            self.assertEqual(profile["meta"]["exit_status"], status)

    def test_a_missing_command(self):
        self.refused(["contention", "-a", "type", "--", "no-such-program"], 4, "no-such-program")

    def test_the_commands_output_stays_out_of_other_formats(self):
        command = ["-a", "type", "--", "echo", "spoken"]
        self.assertTrue(self.lockstat("contention", *command).stdout.startswith("spoken\n"))
        result = self.lockstat("contention", "--format", "csv", *command)
        self.assertNotIn("spoken", result.stdout)
        self.assertIn("spoken\n", result.stderr)

    def test_the_command_inherits_nothing_of_lockstats(self):
        command = ["sh", "-c", "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd"]
        expected = subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)
        result = self.lockstat("contention", "-a", "type", "--output", "/dev/null", *command)
        self.assertEqual(result.stdout, expected)

    def test_duration_stops_a_stuck_command_which_is_no_failure(self):
        saved = self.tmp / "saved.json"
        result = self.lockstat(
            *("contention", "-d", 3 if GUEST else 0.5, "--save", saved),
            *("--", WORKLOAD, "mutex", "--hold", 1_000_000),
        )
        self.assertRegex(result.stdout, r"pipe_ioctl\+0x\w+ +\(1 unfinished\)")
        profile = json.loads(saved.read_text())
        self.assertIsNone(profile["meta"]["exit_status"])
        pid = json.loads(result.stdout.splitlines()[0])["pid"]
        self.assertFalse(os.path.exists(f"/proc/{pid}"))

    def test_ctrl_c_reaches_the_command_too_and_is_no_failure(self):
        process = self.spawn(
            *(self.program, "contention", "--format", "json"),
            *("--", WORKLOAD, "mutex", "--hold", 1_000_000),
            start_new_session=True,
        )
        next(line for line in process.stderr if "blocked" in line)
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(rows(Tracer(process).result(), "pipe_ioctl")[0]["contended"], 1)

    def test_a_bare_sleep_earns_a_hint(self):
        self.assertIn("--all-cpus", self.lockstat("con", "-t", "--", "sleep", "0.01").stderr)


class Endings(LiveCase):
    def test_sigterm_and_sighup_give_a_report(self):
        tracers = self.tracers(["-t"], ["-t"])
        [waiter] = self.workload("mutex", "--hold", 10).finish()
        for how, tracer in zip((signal.SIGTERM, signal.SIGHUP), tracers):
            profile = tracer.stop(how)
            self.assertEqual(profile["meta"]["scope"], {"all_cpus": True})
            self.assertIn(waiter["tid"], [entry["tid"] for entry in profile["entries"]])

    def test_a_command_that_ends_at_once_never_hangs(self):
        for _ in range(2 if GUEST else 100):
            pair = [self.spawn(self.program, "contention", "-t", "-q", "true") for _ in range(2)]
            for process in pair:
                process.communicate(timeout=TIMEOUT)
                self.assertEqual(process.returncode, 0)

    def test_sigint_during_start_up_never_hangs(self):
        for step in range(4 if GUEST else 20):
            process = self.spawn(self.program, "contention", "--format", "json", "sleep", "1000")
            time.sleep(step * (0.5 if GUEST else 0.01))
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=TIMEOUT)
            # Before lockstat has read its options, the signal still has its usual effect.
            if process.returncode != -signal.SIGINT:
                self.assertEqual((process.returncode, json.loads(output)["version"]), (0, 1))

    def test_killing_lockstat_leaves_nothing_in_the_kernel(self):
        tracer = self.tracer("-p", os.getpid())
        objects = bpf_descriptors(tracer.process.pid)
        self.assertEqual({kind for kind, _ in objects & bpf_objects()}, {"map", "prog", "link"})
        tracer.process.kill()
        self.assertEqual(wait_until_unloaded(objects), set())

    def test_a_closed_pipe_does_not_cost_the_saved_profile(self):
        reader, writer = os.pipe()
        os.close(reader)
        saved = self.tmp / "saved.json"
        self.lockstat("con", "-l", "--save", saved, "--", "sh", "-c", ONE_WAIT, stdout=writer, status=3)
        os.close(writer)
        self.assertEqual(json.loads(saved.read_text())["meta"]["aggregate"], ["addr"])
        self.assertGreater(count(json.loads(saved.read_text())["entries"]), 0)
        self.assertEqual(saved.stat().st_mode & 0o777, 0o600)


class HostileNames(LiveCase):
    def test_a_task_name_stays_text(self):
        saved = self.tmp / "saved.json"
        result = self.lockstat(
            *("contention", "-t", "--save", saved),
            *("--", WORKLOAD, "mutex", "--name", b'=a\x1b[2J",\n\xff'),
        )
        escaped = '=a\\x1b[2J",\\x0a\\xff'
        self.assertIn(escaped, result.stdout)
        self.assertNotIn("\x1b", result.stdout)
        self.assertEqual(json.loads(saved.read_text())["entries"][0]["comm"], escaped)
        table = self.lockstat("contention", "-i", saved, "--format", "csv").stdout
        self.assertEqual(next(csv.DictReader(io.StringIO(table)))["comm"], "'" + escaped)


class UntraceableKernels(LiveCase):
    def test_no_btf(self):
        prefix = after_mounting("mount -t tmpfs none /sys/kernel/btf")
        self.refused(["contention", "true"], 3, "no BTF", "CONFIG_DEBUG_INFO_BTF", prefix=prefix)

    def test_no_tracepoints(self):
        # Valid BTF with one type, int.
        types, strings = struct.pack("<4I", 1, 1 << 24, 4, 32), b"\0int\0"
        header = struct.pack("<HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(strings))
        (self.tmp / "btf").write_bytes(header + types + strings)
        prefix = after_mounting(f"mount --bind {self.tmp}/btf /sys/kernel/btf/vmlinux")
        self.refused(["contention", "-t", "true"], 3, "tracepoints", "5.19", prefix=prefix)

    def test_root_of_a_user_namespace(self):
        prefix = ["unshare", "--user", "--map-root-user"]
        self.refused(["contention", "true"], 3, "no privileges", prefix=prefix)
