"""Without privileges, the demo shows a bundled profile and says so."""

import subprocess

from tests.cli.profiles import UNPRIVILEGED
from tests.support import OUT, ROOT, Case


class Demo(Case):
    def test_without_privileges(self):
        output = subprocess.check_output([*UNPRIVILEGED, ROOT / "tests" / "demo", OUT], text=True)
        self.assertIn("no privileges", output)
        self.assertIn("bundled profile", output)
        self.assertRegex(output, r"\d+ +[\d.]+ ms .* rwsem:W +vm_mmap_pgoff\+0x")
