"""The .deb, unpacked. tests/debootstrap/ installs it."""

import re

from tests.live.support import WORKLOAD
from tests.package.support import PackageCase, deb, files_under, run


class Deb(PackageCase):
    def setUp(self):
        super().setUp()
        self.root = self.tmp / "root"
        run("dpkg-deb", "--raw-extract", deb(), self.root)
        self.program = self.root / "usr" / "bin" / "lockstat"

    def test_it_traces(self):
        self.assert_traces(self.program, WORKLOAD)

    def test_it_depends_on_the_packages_of_its_libraries(self):
        libraries = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", self.program))
        architecture = run("dpkg", "--print-architecture").strip()
        owners = run("dpkg-query", "--search", *(f"*/{name}" for name in libraries))
        depends = run("dpkg-deb", "--field", deb(), "Depends")
        self.assertEqual(
            {item.split()[0] for item in depends.split(",")},
            set(re.findall(rf"(?m)^(\S+):{architecture}: ", owners)),
        )

    def test_it_is_whole_and_starts_nothing(self):
        self.assertEqual(files_under(self.root / "DEBIAN"), ["control", "md5sums"])
        checked = run("md5sum", "--check", "DEBIAN/md5sums", cwd=self.root)
        for name in ("man1/lockstat-top.1.gz", "vendor-completions/_lockstat", "profile.schema.json"):
            self.assertIn(f"/{name}: OK", checked)
        self.assertEqual(files_under(self.root / "lib"), ["systemd/system/lockstat.service"])
        unit = self.root / "lib" / "systemd" / "system" / "lockstat.service"
        self.assertIn("\nExecStart=/usr/bin/lockstat ", unit.read_text())
