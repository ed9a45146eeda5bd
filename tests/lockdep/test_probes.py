"""Every probe under hard loads, in a kernel with lockdep and the lockup detectors."""

import json
import re
import signal

from tests.live.support import GUEST, WORKLOAD, bpf_descriptors, bpf_listing, eventually
from tests.live.user_support import PROGRAMS
from tests.stress import test_stress
from tests.support import ROOT, TIMEOUT

SECONDS = 40
# Tables this small are read and cleared all the time.
EVERYTHING = ["--locks", "kernel,user", "--user-stacks", "-a", "caller,task,addr,cgroup,owner,holder"]
EVERYTHING += ["-M", 256, "-I", "500ms", "--format", "json", "-E", 1]


def program_names(pid):
    """The programs that a process has loaded, by the first 15 letters of their names."""
    ids = {number for kind, number in bpf_descriptors(pid) if kind == "prog"}
    return {item["name"][:15] for item in bpf_listing("prog") if item.get("id") in ids}


class Probes(test_stress.StressCase):
    def setUp(self):
        if GUEST != "lockdep":
            self.skipTest("this runs only under make test-lockdep")
        super().setUp()

    def trace_everything(self, *load):
        """Runs a load beside the full probe and the lean one. Returns the full one's programs."""
        outputs = [self.tmp / "full", self.tmp / "lean"]
        options = [EVERYTHING, ["-a", "caller,lock", "-M", 16, "-I", "100ms", "--format", "json", "-E", 1]]
        tracers = [
            self.spawn(self.program, "contention", *words, stdout=path.open("w"), stderr=self.log)
            for words, path in zip(options, outputs)
        ]
        eventually(lambda: all(path.stat().st_size for path in outputs))
        programs = eventually(lambda: program_names(tracers[0].pid))
        self.assertEqual(self.spawn(*load, stdout=self.log, stderr=self.log).wait(TIMEOUT), 0)
        for tracer, path in zip(tracers, outputs):
            tracer.send_signal(signal.SIGINT)
            self.assertEqual(tracer.wait(TIMEOUT), 0)
            intervals = [json.loads(line) for line in path.read_text().splitlines()]
            waits = sum(interval["totals"]["contended"] for interval in intervals)
            print(f"    {path.name}: {waits:,} waits in {len(intervals)} intervals")
            self.assertGreater(waits, 0)
        return programs

    @property
    def log(self):
        return (self.tmp / "log").open("a")

    def test_allocator_pressure(self):
        load = self.stress_ng("mmap", "dentry", "vm", seconds=SECONDS)
        self.trace_everything(*load, "--vm-bytes", "60%")

    def test_tasks_that_come_and_go(self):
        self.trace_everything(*self.stress_ng("fork", "pthread", seconds=SECONDS), "--pthread-max", 16)

    def test_futexes_and_pipes(self):
        self.trace_everything(*self.stress_ng("futex", "pipe", seconds=SECONDS))

    def test_sockets_and_the_locks_between_processes(self):
        self.trace_everything(*self.stress_ng("sock", "flock", "lockf", "sem-sysv", seconds=SECONDS))

    def test_every_program_is_loaded_for_a_storm_of_sleepers(self):
        storms = f"{PROGRAMS / 'loads'} sleepers 10 & {WORKLOAD} mutex-storm --seconds 10; wait"
        sources = "".join(path.read_text() for path in (ROOT / "bpf").rglob("*.bpf.h"))
        names = {name[:15] for name in re.findall(r'SEC\(".*"\)\nint (\w+)', sources)}
        names |= {(name + twin)[:15] for name in re.findall(r"\nTWINS\((\w+)", sources) for twin in ("", "_twin")}
        self.assertEqual(self.trace_everything("sh", "-c", storms), names)

    def test_starts_and_kills_under_allocator_pressure(self):
        load = self.spawn(*self.stress_ng("mmap", "dentry", seconds=10 * TIMEOUT))
        self.addCleanup(load.wait)
        self.addCleanup(load.terminate)
        for _ in range(3):
            tracer = self.spawn(self.program, "contention", *EVERYTHING, stderr=self.log)
            self.assertEqual(json.loads(tracer.stdout.readline())["meta"]["interval"]["number"], 1)
            tracer.kill()
            tracer.wait(TIMEOUT)
