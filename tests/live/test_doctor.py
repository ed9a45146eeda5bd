"""lockstat doctor tells what works, and gives a fix for what does not."""

import json
import os
import shutil
from pathlib import Path

from tests.live.support import BY_THE_CLOCK, GUEST, IS_ARM64, LiveCase, after_mounting, host_only
from tests.live.user_support import PROGRAMS

CHECKS = (
    "privileges lockdown btf architecture tracepoints scheduler user-locks already-blocked releases lock-types symbols "
    "lock-names cgroups self-test stack-shortcut spinlocks lock-members"
).split()
TRACING = "/sys/kernel/tracing"


class Doctor(LiveCase):
    def checks(self, status=0, **options):
        result = self.lockstat("doctor", "--format", "json", status=status, **options)
        report = json.loads(result.stdout)
        self.assertEqual((report["ok"], result.stderr), (status == 0, ""))
        self.assertEqual([check["name"] for check in report["checks"]], CHECKS)
        for check in report["checks"]:
            self.assertEqual(bool(check["fix"]), check["status"] in ("warning", "failed"), check)
        return {check["name"]: check for check in report["checks"]}

    def test_a_healthy_machine(self):
        prefix = after_mounting(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
        checks = self.checks(prefix=prefix)
        symbols = Path("/proc/kallsyms").read_text()
        unlock = "queued_spin_release_traced" if IS_ARM64 else "pv_queued_spin_unlock_traced"
        named, traced = " tasklist_lock\n" in symbols, f" {unlock}\n" in symbols
        self.assertEqual(checks.pop("releases")["status"], "ok" if traced else "warning")
        self.assertEqual(checks.pop("lock-names")["status"], "ok" if named else "warning")
        self.assertEqual(checks.pop("stack-shortcut")["status"], "skipped" if IS_ARM64 else "ok")
        del checks["spinlocks"]
        self.assertEqual([check for check in checks.values() if check["status"] != "ok"], [])
        self.assertIn("pipe_ioctl", checks["self-test"]["detail"])

    def test_the_spinlock_blind_spot(self):
        flags = Path("/proc/cpuinfo").read_text().split()
        blind = bool(GUEST) and "hypervisor" in flags
        check = self.checks()["spinlocks"]
        self.assertEqual(check["status"], "warning" if blind else "ok")
        if blind:
            self.assertIn("CONFIG_PARAVIRT_SPINLOCKS", check["fix"])

    def test_without_privileges(self):
        self.tmp.chmod(0o755)
        self.program = shutil.copy(self.program, self.tmp)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        checks = self.checks(status=3, prefix=nobody)
        self.assertIn("CAP_BPF", checks["privileges"]["fix"])
        self.assertEqual(checks["self-test"]["status"], "skipped")
        text = self.lockstat("doctor", status=3, prefix=nobody).stdout
        self.assertRegex(text, r"^failed +privileges +no privileges to trace\n +fix: run as root")

    def test_probes_that_do_not_load(self):
        checks = self.checks(status=3, prefix=["unshare", "--user", "--map-root-user"])
        self.assertIn("user namespace", checks["self-test"]["fix"])

    def test_renumbered_flags(self):
        directory = self.tmp / "events" / "lock" / "contention_begin"
        os.makedirs(directory)
        (directory / "format").write_text(
            "name: contention_begin\nID: 1\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
            "\tfield:unsigned int flags;\toffset:8;\tsize:4;\tsigned:0;\n\n"
            'print fmt: "%s", __print_flags(REC->flags, "|", { (1U << 0), "SPIN" }, '
            '{ (1U << 6), "MUTEX" })\n'
        )
        checks = self.checks(3, prefix=after_mounting(f"mount --bind {self.tmp} {TRACING}"))
        self.assertIn("MUTEX", checks["lock-types"]["detail"])


@host_only(BY_THE_CLOCK)
class BusyMachine(LiveCase):
    def test_spinners_that_start_late_earn_no_warning(self):
        """Each spinner reaches its CPU only after the self-test's first, short run is over."""
        late = ["env", f"LD_PRELOAD={PROGRAMS}/late.so"]
        text = self.lockstat("doctor", prefix=late).stdout
        self.assertRegex(text, r"\nok +spinlocks ")
