"""What the tests of user locks share. tests/workloads/user/waits.c lists the workload's steps."""

import json

from tests.live.support import LiveCase, Workload, after_mounting, function, timed_waits
from tests.support import OUT, ROOT

PROGRAMS = (OUT / "tests" / "user").resolve()
WAITS = PROGRAMS / "waits"
SOURCES = ROOT / "tests" / "workloads" / "user"
BY_THREAD = ["-u", "-a", "caller,task", "--max-stack", 64]
IDLE_TYPES = ["condvar", "sem", "barrier", "join"]


def bare(entry):
    """A row's calling function, without its offset."""
    return entry["caller"].rsplit("+0x", 1)[0]


def of_thread(profile, name):
    return [entry for entry in profile["entries"] if entry["comm"] == name]


def of_thread_in(profile, name, kernel_function):
    """Outside the call that it times, a thread meets kernel locks too: as it naps, faults and exits."""
    return [entry for entry in of_thread(profile, name) if function(entry) == kernel_function]


def functions(frames):
    return [frame.get("function") for frame in frames]


class UserCase(LiveCase):
    def setUp(self):
        super().setUp()
        # It stands in for /usr/lib/debug, where libc6-dbg would give libc the symbols it lacks.
        self.debug_files = self.tmp / "debug"
        self.debug_files.mkdir()
        self.stock = after_mounting(
            f"{{ [ ! -d /usr/lib/debug ] || mount --bind {self.debug_files} /usr/lib/debug; }}"
        )

    def trace_command(self, options, *command, prefix=None):
        """Returns the profile, and the waits that the command timed."""
        result = self.lockstat(
            *("contention", "--format", "json", *options, "--", *command),
            prefix=self.stock if prefix is None else prefix,
        )
        self.stderr = result.stderr
        profile = json.loads(result.stdout)
        self.assert_consistent(profile)
        return profile, timed_waits(result.stderr)

    def trace_steps(self, options, *steps, **more):
        return self.trace_command(options, WAITS, *steps, **more)

    def paused(self, *steps, prefix=()):
        """Starts the workload in the background, and returns at its first pause."""
        workload = Workload(self.spawn(*prefix, WAITS, *steps, stderr=None))
        workload.reach("paused")
        return workload

    def stack(self, profile, thread):
        """The stack of the one wait of the thread with that name."""
        entry = self.only(of_thread(profile, thread))
        self.assertEqual(entry["contended"], 1, entry)
        return self.only(entry["stacks"])

    def assert_called_from(self, profile, thread, dso, *callers):
        """Requires those innermost frames, and a stack that goes on to the thread's start."""
        stack = self.stack(profile, thread)
        found = [(frame.get("function"), frame.get("dso")) for frame in stack["frames"]]
        self.assertEqual(found[: len(callers)], [(name, str(dso)) for name in callers])
        self.assertIn("run_waiter", functions(stack["frames"]))
        self.assertFalse(stack["truncated"], stack)
