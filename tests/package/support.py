"""What the tests of building and packaging share."""

import json
import os
import subprocess

from tests.live.support import LiveCase, count, mutex_rows
from tests.support import OUT

KEYS = ("caller", "task")
WAITERS = 3
LOAD = ("mutex", "--waiters", WAITERS, "--rounds", 1, "--hold", 250)

# Only to turn a hang into a failure, on however busy a machine.
PATIENCE = 1800


def run(*words, status=0, **options):
    """Returns all that a command printed. It inherits nothing from the make that runs the tests."""
    environment = {"PATH": os.environ["PATH"], "HOME": os.path.expanduser("~"), **options.pop("env", {})}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    result = subprocess.run(list(map(str, words)), env=environment, text=True, timeout=PATIENCE, **options)
    assert result.returncode == status, f"{words} exited with {result.returncode}:\n{result.stdout}"
    return result.stdout


def files_under(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


def deb():
    version = run(OUT / "lockstat", "--version").split()[1]
    return OUT / f"lockstat_{version}_{run('dpkg', '--print-architecture').strip()}.deb"


class PackageCase(LiveCase):
    def assert_known_rows(self, key, profile):
        """The profile by that key has the waits that LOAD makes."""
        if key == "caller":
            found = mutex_rows(profile)
            self.assertEqual(count(found), WAITERS, profile)
        else:
            found = [entry for entry in profile["entries"] if entry["name"] == "waiter"]
            self.assertEqual(len(found), WAITERS, profile)
        self.assertGreaterEqual(sum(entry["wait_total_ns"] for entry in found), WAITERS * 250_000_000)

    def assert_traces(self, lockstat, workload, prefix=()):
        for key in KEYS:
            words = (*prefix, lockstat, "contention", "-a", key, "--format", "json", "--", workload, *LOAD)
            self.assert_known_rows(key, json.loads(run(*words, stderr=subprocess.DEVNULL, cwd=self.tmp)))
