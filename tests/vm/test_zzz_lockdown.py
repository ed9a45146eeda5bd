"""Named to run last of all, since a kernel that is locked down stays so."""

import json
import subprocess

from tests.vm.support import GuestCase


class Lockdown(GuestCase):
    def test_it_is_named_as_the_cause(self):
        script = f"mount -t securityfs none {self.tmp} && echo confidentiality >{self.tmp}/lockdown"
        subprocess.run(["unshare", "--mount", "sh", "-c", script], check=True)
        result = self.lockstat("contention", "-a", "task", "--", "true", status=3)
        self.assertRegex(result.stderr, r"\Alockstat: kernel lockdown is in confidentiality mode.*\n\Z")
        checks = json.loads(self.lockstat("doctor", "--format", "json", status=3).stdout)["checks"]
        self.assertIn("lockdown=integrity", next(check["fix"] for check in checks if check["name"] == "lockdown"))
