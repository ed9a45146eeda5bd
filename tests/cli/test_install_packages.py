"""tools/scripts/install-packages, on a machine that is made of stand-ins."""

import shutil
import subprocess

from tests.support import ROOT, Case

SCRIPT = ROOT / "tools" / "scripts" / "install-packages"


class InstallPackages(Case):
    def setUp(self):
        super().setUp()
        for name in ("awk", "cat", "env", "sed", "sort", "tr", "uname", "xargs", "echo"):
            (self.tmp / name).symlink_to(shutil.which(name))
        (self.tmp / "calls").touch()
        self.stand_in("id", "echo 0")
        self.stand_in("apt-get", 'echo "$*" >> calls')
        self.stand_in("dpkg-query", "case $4 in clang) exit 1;; bpftool) echo not-installed;; *) echo installed; esac")

    def stand_in(self, name, body):
        (self.tmp / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.tmp / name).chmod(0o755)

    def install(self, release, *jobs, status=0):
        """Returns what it said, and the calls to apt-get and sudo."""
        if release:
            (self.tmp / "os-release").write_text(release)
        environment = {"PATH": str(self.tmp), "OS_RELEASE": "os-release"}
        result = subprocess.run([SCRIPT, *jobs], env=environment, cwd=self.tmp, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertNotIn("not found", result.stderr)
        return result.stderr, (self.tmp / "calls").read_text().splitlines()

    def test_debian_installs_only_what_is_missing(self):
        self.assertEqual(self.install("ID=debian\n", "stress"), ("", []))
        _, calls = self.install("ID=raspbian\nID_LIKE=debian\n", "build", "test")
        self.assertEqual(calls, ["-qq update", "-qq install --no-install-recommends clang bpftool"])

    def test_without_root(self):
        advice = "as root, run: apt-get install clang bpftool\n"
        self.stand_in("id", "echo 1000")
        said, calls = self.install("ID=debian\n", status=1)
        self.assertEqual((said, calls), (f"install-packages: {advice}", []))
        self.stand_in("sudo", "exit 1")
        self.assertIn(advice, self.install("ID=debian\n", status=1)[0])
        self.stand_in("sudo", 'echo sudo >> calls; "$@"')
        self.assertEqual(self.install("ID=debian\n")[1][::2], ["sudo", "sudo"])

    def test_other_distributions_are_told_their_own_names(self):
        for release, pattern in (
            ("ID=fedora\n", r"dnf install make .* elfutils-libelf-devel "),
            ('ID="rocky"\nID_LIKE="rhel centos fedora"\n', r"dnf install .*\n.*EPEL"),
            ("ID=manjaro\nID_LIKE=arch\n", r"pacman -S --needed .* bpf "),
            ('ID="opensuse-leap"\nID_LIKE="suse opensuse"\n', r"zypper install .* libjansson-devel "),
            ("ID=alpine\n", r"apk add .* elfutils-dev .*\n.*musl"),
            ("ID_LIKE=debian\nID=ubuntu\n", r"apt-get install .* linux-tools-\d"),
            ("ID=gentoo\n", r"what Debian calls: make .* libbpf-dev "),
        ):
            with self.subTest(release):
                said, calls = self.install(release, "build", "test")
                self.assertRegex(said, pattern)
                self.assertNotIn(" - ", said)
                self.assertEqual(calls, [])

    def test_no_os_release(self):
        self.assertIn("unknown distribution", self.install(None)[0])

    def test_unknown_job(self):
        said, calls = self.install("ID=debian\n", "build", "tests", status=2)
        self.assertRegex(said, "'tests'.* build .* test ")
        self.assertEqual(calls, [])
