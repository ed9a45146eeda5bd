"""Kernels that are configured differently, or change while they are traced."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.live.support import IS_ARM64, WORKLOAD, function, load_module, rows
from tests.vm.support import GuestCase, contend


class GlobalLocks(GuestCase):
    def test_tasklist_lock_by_name(self):
        forks = "for j in 1 2 3 4; do (for i in $(seq 150); do (:); done) & done; wait"
        profile = self.profile("-a", "addr", "-L", "tasklist_lock", "--", "sh", "-c", forks)
        self.assertEqual({entry["name"] for entry in profile["entries"]}, {"tasklist_lock"})


class Restrictions(GuestCase):
    def test_hidden_kallsyms_give_addresses_and_one_warning(self):
        lines = Path("/proc/kallsyms").read_text().splitlines()
        module = sorted(line for line in lines if line.endswith("[known]"))
        self.set_file("/proc/sys/kernel/kptr_restrict", 2)
        tracer = self.tracer("--min-wait", "150ms", "-Y", "semaphore")
        contend("hold", "semaphore", 200)
        name = self.only(tracer.stop()["entries"])["name"]

        self.assertIn("known_take_semaphore", [s for s in module if s < name[2:]][-1])
        warnings = [line for line in tracer.stderr.splitlines() if "kallsyms" in line]
        self.assertIn("kptr_restrict", self.only(warnings))
        self.refused(["contention", "-L", "tasklist_lock"], 3, "kptr_restrict")
        report = json.loads(self.lockstat("doctor", "--format", "json").stdout)
        symbols = self.only([check for check in report["checks"] if check["name"] == "symbols"])
        self.assertEqual(symbols["status"], "warning")
        self.assertIn("kptr_restrict", symbols["fix"])

    def as_nobody(self, *capabilities):
        # The checkout may be where only its owner can reach it.
        self.tmp.chmod(0o755)
        self.program = shutil.copy(type(self).program, self.tmp)
        granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
        identity = ["--reuid=65534", "--regid=65534", "--clear-groups"]
        return ["setpriv", *identity, f"--inh-caps={granted}", f"--ambient-caps={granted}"]

    def test_capabilities_instead_of_root(self):
        self.workload("mutex", "--rounds", 100000, "--hold", 20).reach("done")
        options = ["-a", "caller,task,cgroup", "-G", "/", "--comm", "waiter", "-d", 1]
        profile = self.profile(*options, prefix=self.as_nobody("bpf", "perfmon", "syslog"))
        self.assertGreater(len(rows(profile, "pipe_ioctl")), 0)
        self.assertGreater(len(self.profile("-t", "-d", 1, prefix=self.as_nobody("bpf", "perfmon"))["entries"]), 0)
        for lacking in (["bpf"], ["perfmon"]):
            self.refused(["contention", "true"], 3, "CAP_PERFMON", prefix=self.as_nobody(*lacking))

    def test_a_kernel_without_unwind_tables_loses_the_shortcut_alone(self):
        kallsyms = self.tmp / "kallsyms"
        subprocess.run(f"grep -v orc_unwind /proc/kallsyms >{kallsyms}", shell=True, check=True)
        result = self.lockstat(
            *("contention", "--format", "json", "--kallsyms", kallsyms, "--", WORKLOAD, "mutex")
        )
        profile = json.loads(result.stdout)
        # No kernel for arm64 has them, so there is nothing to warn of.
        self.assertEqual(result.stderr.count("the stack shortcut is off"), 0 if IS_ARM64 else 1)
        self.assertEqual(profile["meta"]["kernel_stacks"]["shortcut"], 0)
        self.assertEqual(function(profile["entries"][0]), "pipe_ioctl")


class Changes(GuestCase):
    def test_a_cpu_that_goes_offline_keeps_its_waits(self):
        tracer = self.tracer("-L", "known_semaphore", "-Y", "semaphore")
        for _ in range(3):
            contend("hold", "semaphore", 1)
        self.set_file("/sys/devices/system/cpu/cpu1/online", 0)
        self.assertEqual(self.only(tracer.stop()["entries"])["contended"], 3)

        started_without = self.tracer("-L", "known_semaphore", "-Y", "semaphore", "-C", 1)
        Path("/sys/devices/system/cpu/cpu1/online").write_text("1")
        contend("hold", "semaphore", 1)
        self.assertEqual(self.only(started_without.stop()["entries"])["contended"], 1)

    def test_a_module_loaded_during_the_run_is_named(self):
        subprocess.run(["rmmod", "known"], check=True)
        tracer = self.tracer("-Y", "semaphore", "--min-wait", "50ms")
        load_module("known")
        contend("hold", "semaphore", 100)
        self.assertEqual(function(self.only(tracer.stop()["entries"])), "known_take_semaphore")
