"""What the tests that trace the running kernel share."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

from tests.support import HOST_ONLY, OUT, TIMEOUT, Case

WORKLOAD = OUT / "tests" / "workload"
GUEST = os.environ.get("LOCKSTAT_GUEST")
PREEMPTIBLE_GUEST = bool(GUEST) and int(os.uname().release.split(".")[0]) >= 7
IS_ARM64 = os.uname().machine == "aarch64"
REALTIME = "PREEMPT_RT" in os.uname().version
CPUS = sorted(os.sched_getaffinity(0))
MS = 1_000_000

# What each kind of wait is reported as, and the function that the workload makes it in.
MUTEX = "rt-mutex" if REALTIME else "mutex"
KINDS = {
    "mutex": (MUTEX, "pipe_ioctl"),
    "rwsem-read": ("rwlock-rt:R" if REALTIME else "rwsem:R", "iterate_dir"),
    "rwsem-write": ("rwlock-rt:W" if REALTIME else "rwsem:W", "chmod_common"),
    "spinlock": ("rt-mutex" if REALTIME else "spinlock", "eventfd_show_fdinfo"),
}


BY_THE_CLOCK = "it judges by the clock, which means nothing in an emulator"
ANY_KERNEL = "it does not depend on the kernel"


def host_only(reason):
    """Leaves a test, or a class of them, out of the guests. The runner counts them, by reason."""
    # An arm64 guest has another build of lockstat, which the host's run says nothing about.
    return unittest.skipIf(GUEST and not (IS_ARM64 and reason == ANY_KERNEL), HOST_ONLY + reason)


def load_module(name):
    """One of tests/vm/module/, in a guest."""
    if not Path("/sys/module", name).exists():
        subprocess.run(["insmod", Path(os.environ.get("LOCKSTAT_MODULES", OUT / "tests" / "modules")) / GUEST / f"{name}.ko"], check=True)


def function(entry):
    """A row's calling function, without its offset or a compiler's suffix."""
    return entry["caller"].split("+")[0].split(".")[0]


def rows(profile, caller):
    return [entry for entry in profile["entries"] if function(entry) == caller]


def mutex_rows(profile):
    """The mutex workload's waits, without those for the spinlock that its waiters queue under."""
    return [entry for entry in rows(profile, "pipe_ioctl") if entry["type"] == MUTEX]


def count(entries):
    return sum(entry["contended"] for entry in entries)


def events(output, name):
    return [json.loads(line) for line in output.splitlines() if line.startswith(f'{{"event": "{name}"')]


def timed_waits(output):
    """The waits that a workload timed itself, from its output."""
    return [waiter for event in events(output, "done") for waiter in event["waiters"]]


def after_mounting(script):
    return ["unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]


def eventually(function):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if result := function():
                return result
        except OSError:
            pass
        time.sleep(0.05)
    raise AssertionError("it never happened")


def let_catch_up(pid):
    """Returns once that lockstat has read all that has happened so far: it naps between two reads."""

    def sleeps():
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    for _ in range(2):
        before = sleeps()
        eventually(lambda: sleeps() > before and "poll" in Path(f"/proc/{pid}/wchan").read_text())


def bpf_descriptors(pid):
    """The (kind, id) of each BPF object that a process has open."""
    found = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        for line in info.read_text().splitlines():
            name, _, value = line.partition(":")
            if name in ("map_id", "prog_id", "link_id"):
                found.add((name[:-3], int(value)))
    return found


def bpf_listing(kind):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    return json.loads(subprocess.check_output(["bpftool", "-j", kind], env={"PATH": path}))


def bpf_objects():
    """The (kind, id) of each BPF object that the kernel has."""
    # A listing has bpftool's own objects in it, and gaps where some are being freed.
    return {(kind, item["id"]) for kind in ("map", "prog", "link") for item in bpf_listing(kind) if "id" in item}


def wait_until_unloaded(objects):
    """Returns those of the BPF objects that the kernel does not get round to freeing."""
    deadline = time.monotonic() + 30
    while (objects := objects & bpf_objects()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return objects


def kernel_complaints():
    """The lines of the kernel's log that tell of a fault."""
    pattern = r"BUG|WARNING:|Oops|Call Trace|lockup|stall|blocked for more|deadlock|general protection"
    log = subprocess.check_output(["dmesg"], text=True, errors="replace")
    return [line for line in log.splitlines() if re.search(rf"\b({pattern})", line)]


class Workload:
    """A workload in the background, which can be stopped at its events."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def reach(self, event):
        for line in self.process.stdout:
            if (details := json.loads(line))["event"] == event:
                return details
        raise AssertionError(f"the workload ended before '{event}'")

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self):
        """Lets it run to its end, and returns the waits that it timed from here on."""
        self.process.stdin.close()
        output = self.process.stdout.read()
        assert self.process.wait(TIMEOUT) == 0
        return timed_waits(output)


class Tracer:
    """lockstat in the background."""

    def __init__(self, process):
        self.process = process
        self.stderr = ""

    def wait_until_tracing(self):
        for line in self.process.stderr:
            self.stderr += line
            if line.startswith("lockstat: tracing"):
                return self
        raise AssertionError(f"lockstat did not start: {self.stderr}")

    def result(self):
        output, rest = self.process.communicate(timeout=TIMEOUT)
        self.stderr += rest
        assert self.process.returncode == 0, self.stderr
        return json.loads(output)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.result()


class LiveCase(Case):
    def setUp(self):
        super().setUp()
        if os.geteuid():
            self.skipTest("tracing needs root")
        if len(CPUS) < 2:
            self.skipTest("contention needs two CPUs")

    def spawn(self, *words, **options):
        """Starts a process that is killed at the end of the test if it is still there."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        process = subprocess.Popen(words, text=True, **{**streams, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def workload(self, *args, prefix=()):
        return Workload(self.spawn(*prefix, WORKLOAD, *args, stderr=None))

    def tracers(self, *argument_lists):
        """Starts several at once, and returns when all are tracing."""
        started = [
            Tracer(self.spawn(self.program, "contention", "--format", "json", *arguments))
            for arguments in argument_lists
        ]
        return [tracer.wait_until_tracing() for tracer in started]

    def tracer(self, *arguments):
        return self.tracers(arguments)[0]

    def trace(self, options, *workload, **more):
        """Traces a workload as the COMMAND. Returns the profile, and the waits that it timed."""
        result = self.lockstat(
            "contention", "--format", "json", *options, "--", WORKLOAD, *workload, **more
        )
        self.stderr = result.stderr
        return json.loads(result.stdout), timed_waits(result.stderr)

    def only(self, entries):
        self.assertEqual(len(entries), 1, entries)
        return entries[0]

    def held(self, entries):
        """The one row that is left beside the time in which the waiter had been woken."""
        return self.only([entry for entry in entries if entry["holder"] != "[none]"])

    def assert_consistent(self, profile):
        """What must hold of any profile."""
        entries = profile["entries"]
        if PREEMPTIBLE_GUEST and "mappings-missed" in str(entries + profile.get("unsure", [])):
            self.disturbance = "the kernel skipped both twins of a feed"
        self.assertEqual(profile["totals"]["contended"], count(entries))
        self.assertEqual(
            profile["totals"]["wait_total_ns"], sum(e["wait_total_ns"] for e in entries)
        )
        for entry in entries:
            self.assertEqual(sum(n for _, n in entry["histogram"]), entry["contended"])
            self.assertLessEqual(entry["wait_min_ns"], entry["wait_max_ns"], entry)
            self.assertLessEqual(entry["wait_max_ns"], profile["meta"]["duration_ns"], entry)
        # By holder or cause a wait's time is spread over rows, and only their sum has all of it.
        is_split = {"holder", "cause"} & set(profile["meta"]["aggregate"])
        for whole in [profile["totals"]] if is_split else entries:
            self.assertLessEqual(whole["wait_min_ns"], whole["wait_avg_ns"], whole)
            self.assertLessEqual(whole["wait_avg_ns"], whole["wait_max_ns"], whole)

    def assert_as_timed(self, traced_ns, timed_ns, at_least_ns):
        """A traced wait lies within the call that made it. An emulator's clock says no more."""
        self.assertLessEqual(traced_ns, timed_ns)
        self.assertGreaterEqual(traced_ns, at_least_ns)
        if not GUEST:
            self.assertGreaterEqual(traced_ns, timed_ns * 0.98)
