"""What the command-line and live tests share: where things are, and running lockstat."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUT = Path(os.environ.get("LOCKSTAT_OUT", ROOT / "out"))
DATA = ROOT / "tests" / "data"
LOCKSTAT = OUT / "lockstat"
SANITIZED = OUT / "sanitized" / "lockstat"

# Starts the reason for a skip that is by design, which CI does not take for a failure.
HOST_ONLY = "host only: "

# Only there to turn a hang into a failure.
TIMEOUT = 300


def words(text):
    """The text on one line, wherever it was broken."""
    return " ".join(text.split())


class Case(unittest.TestCase):
    """A test with a scratch directory, self.tmp."""

    program = LOCKSTAT
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="lockstat-test-")
        self.addCleanup(scratch.cleanup)
        self.tmp = Path(scratch.name)

    def lockstat(self, *args, status=0, prefix=(), **options):
        """Runs lockstat, behind the words of `prefix`, and requires that exit status."""
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        words = [w if isinstance(w, bytes) else str(w) for w in (*prefix, self.program, *args)]
        result = subprocess.run(words, stderr=subprocess.PIPE, timeout=TIMEOUT, **options)
        # Strict decoding: all that lockstat prints is UTF-8, whatever it was given.
        result.stdout = (result.stdout or b"").decode()
        result.stderr = result.stderr.decode()
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def profile(self, *args, **options):
        """The JSON report of `lockstat contention ARGS`."""
        return json.loads(self.lockstat("contention", "--format", "json", *args, **options).stdout)

    def refused(self, args, status, *fragments, **options):
        """Requires that status, no report, and one line on stderr with each fragment in it."""
        result = self.lockstat(*args, status=status, **options)
        self.assertEqual(result.stdout, "")
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        for fragment in fragments:
            self.assertIn(fragment, result.stderr)
