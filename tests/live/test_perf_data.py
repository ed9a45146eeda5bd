"""A recording that perf makes of a known wait. Guests run this one alone, for lack of time."""

import os
import subprocess

from tests.live.support import KINDS, MS, WORKLOAD, LiveCase, rows, timed_waits
from tests.support import TIMEOUT

DEBIAN_PERF = "perf"
PERFS = [DEBIAN_PERF, *filter(None, [os.environ.get("PERF")])]
EVENTS = ["-e", "lock:contention_begin,lock:contention_end"]


class RecordingCase(LiveCase):
    def setUp(self):
        super().setUp()
        self.data = self.tmp / "perf.data"
        self.at_home = ["env", "-u", "PERF_BUILDID_DIR", f"HOME={self.tmp}"]

    def lockstat(self, *args, prefix=(), **options):
        return super().lockstat(*args, prefix=(*self.at_home, *prefix), **options)

    def perf(self, *args, perf=DEBIAN_PERF):
        # perf mounts tracefs if nobody has, so it gets mounts of its own.
        return [str(word) for word in (*self.at_home, "unshare", "--mount", perf, *args)]

    def run_perf(self, *args, **which):
        result = subprocess.run(self.perf(*args, **which), capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def record(self, options, *workload, command=("lock", "record", "-N"), **which):
        """Records a workload in self.data, and returns its output."""
        self.data.unlink(missing_ok=True)
        words = [*command, "--no-bpf-event", "-o", self.data, *options, "--", WORKLOAD, *workload]
        return self.run_perf(*words, **which)

    def assert_known_waits(self, profile, kind, timed, at_least_ms):
        """Requires, of a profile by caller and task, one wait for each that was timed."""
        lock_type, caller = KINDS[kind]
        found = [e for e in rows(profile, caller) if e["type"] == lock_type and e["comm"] == "waiter"]
        self.assertTrue(timed)
        self.assertEqual(
            sorted((e["tid"], e["contended"], e["unfinished"]) for e in found),
            sorted((wait["tid"], 1, 0) for wait in timed),
        )
        self.assert_as_timed(
            sum(e["wait_total_ns"] for e in found),
            sum(wait["ns"] for wait in timed),
            len(timed) * at_least_ms * MS,
        )
        self.assertEqual((profile["lost"]["total"], profile["meta"]["perf_data"]["left_out"]), (0, 0))
        self.assert_consistent(profile)


class KnownWait(RecordingCase):
    def test_readers_of_an_rwsem(self):
        # On PREEMPT_RT, a reader waits for an rtmutex within its wait for the rwsem.
        timed = timed_waits(self.record(["-B"], "rwsem-read", "--waiters", 3, "--hold", 250))
        profile = self.profile("-i", self.data, "-a", "caller,task")
        self.assert_known_waits(profile, "rwsem-read", timed, 250)
        for wait in timed:
            waited = sum(e["wait_total_ns"] for e in profile["entries"] if e["tid"] == wait["tid"])
            self.assertLess(waited, wait["ns"] + 200 * MS, "an inner wait was counted again")
