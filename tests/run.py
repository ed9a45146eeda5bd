"""Runs suites of tests, and ends with one line that counts them. In CI a skip is a failure.

Tests that a guest leaves to the host, and expected failures, are counted by reason before that line.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support import HOST_ONLY, OUT, ROOT

EXPECTED = "expected failure: "
MAX_REPEATS = 3
SUITES = ["unit", "cli", "live", "binaries", "real", "viewers", "vm", "stress", "lockdep", "package", "debootstrap"]


def run_check_program(program: Path, only: str, counts: Counter[str]) -> None:
    with tempfile.NamedTemporaryFile("r") as log:
        environment = {**os.environ, "CK_TAP_LOG_FILE_NAME": log.name, "CK_VERBOSITY": "silent"}
        status = subprocess.run([program], cwd=ROOT, env=environment).returncode
        lines = [line for line in log if line.startswith(("ok", "not ok"))]
    failed = [line for line in lines if line.startswith("not ok")]
    passed = sum(line.startswith("ok") and only in line for line in lines)
    print(f"{program.relative_to(OUT)}: {passed} of {passed + len(failed)} ok")
    print("".join(failed), end="", flush=True)
    counts["passed"] += passed
    counts["failed"] += len(failed) or int(status != 0 or not lines)


class Result(unittest.TestResult):
    """Prints a line a test, and counts a test once however many of its subtests fail."""

    def __init__(self, counts: Counter[str]) -> None:
        super().__init__()
        self.counts = counts
        self.started = 0.0
        self.repeats: Counter[str] = Counter()

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.started = time.monotonic()

    def stopTest(self, test: unittest.TestCase) -> None:
        """A test that failed after lockstat had reported a disturbance by the kernel starts afresh."""
        super().stopTest(test)
        disturbance = getattr(test, "disturbance", "")
        if disturbance and self.failures and not self.errors and self.repeats[test.id()] < MAX_REPEATS:
            print(f"repeated{time.monotonic() - self.started:5.1f}s  {test.id()}: {disturbance}")
            self.repeats[test.id()] += 1
            self.failures = []
            type(test)(test.id().rpartition(".")[2]).run(self)
        else:
            self.settle(test.id())

    def settle(self, name: str) -> None:
        problems = self.failures + self.errors
        problems += [(case, "It is marked as an expected failure.") for case in self.unexpectedSuccesses]
        reason = self.skipped[0][1] if self.skipped else ""
        if self.expectedFailures:
            reason = EXPECTED + self.expectedFailures[0][0].shortDescription()
        outcome = "failed" if problems else "skipped" if reason else "passed"
        if outcome == "skipped" and reason.startswith((HOST_ONLY, EXPECTED)):
            outcome = "counted"
        elif outcome == "skipped" and os.environ.get("CI"):
            outcome = "failed"
        self.counts[reason if outcome == "counted" else outcome] += 1
        reason = f": {reason}" if reason else ""
        print(f"{outcome:8}{time.monotonic() - self.started:5.1f}s  {name}{reason}")
        for case, trace in problems:
            print(f"--- {case}\n{trace}")
        sys.stdout.flush()
        self.failures, self.errors, self.skipped = [], [], []
        self.expectedFailures, self.unexpectedSuccesses = [], []


def run_directory(name: str, texts: list[str], counts: Counter[str]) -> None:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{text}*" for text in texts]
    result = Result(counts)
    loader.discover(str(ROOT / "tests" / name), top_level_dir=str(ROOT)).run(result)
    if result.failures or result.errors:
        result.settle(f"tests.{name}, outside any test")


@contextmanager
def still_kallsyms() -> Iterator[None]:
    """Mounts a copy over /proc/kallsyms, since an emulated kernel takes half a second to print it."""
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(Path("/proc/kallsyms").read_bytes())
        copy.flush()
        os.chmod(copy.name, 0o444)
        subprocess.run(["mount", "--bind", copy.name, "/proc/kallsyms"], check=True)
        yield
        subprocess.run(["umount", "--lazy", "/proc/kallsyms"], check=True)


def keep_ignored_signals_from_children() -> None:
    """Under nohup or in the background, children would inherit deafness to the signals that tests send."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the tests with this in their names")
    parser.add_argument("--listed-in", type=Path, help="the same for each line of this file but the comments")
    parser.add_argument("--still-kallsyms", action="store_true", help="in a guest, give the live tests a copy")
    parser.add_argument("suites", nargs="+", choices=SUITES)
    arguments = parser.parse_args()

    lines = arguments.listed_in.read_text().splitlines() if arguments.listed_in else []
    texts = [line for line in lines if line and not line.startswith("#")] or [arguments.only]

    keep_ignored_signals_from_children()
    counts: Counter[str] = Counter()
    for suite in arguments.suites:
        if suite == "unit":
            for build in (OUT, OUT / "sanitized"):
                run_check_program(build / "tests" / "unit-tests", arguments.only, counts)
        else:
            with still_kallsyms() if arguments.still_kallsyms and suite == "live" else nullcontext():
                run_directory(suite, texts, counts)
    for reason, number in sorted(counts.items()):
        if reason.startswith((HOST_ONLY, EXPECTED)):
            print(f"{number:3} {reason}")
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return int(bool(counts["failed"]) or not counts.total())


if __name__ == "__main__":
    sys.exit(main())
