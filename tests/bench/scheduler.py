"""What timing sleeps in the scheduler costs system calls, context switches and hand-offs."""

import json
import os
import signal
import subprocess
from pathlib import Path

from tests.bench.measure import ROUNDS, Figures, Words, events, medians, print_table, print_target
from tests.support import LOCKSTAT, OUT

HANDOFFS = OUT / "tests" / "user" / "handoffs"
TRACER: Words = [LOCKSTAT, "contention", "--format", "json"]
UNTRACED = "no tracer"


def slowdowns(title: str, load: str, tracers: dict[str, tuple[Words, float | None]]) -> None:
    """Each tracer's words lead up to the load, and come with the slowdown that it aims at."""

    def measure(tracer: Words) -> Figures:
        return {"ns": events([*tracer, HANDOFFS, load, 0.2])["counted"]["best_ns"]}

    # Telling a single percent takes many short runs, since the machine's speed drifts.
    table = medians({UNTRACED: []} | {name: words for name, (words, _) in tracers.items()}, measure, 5 * ROUNDS)
    print_table(title, table)
    for name, (_, target) in tracers.items():
        ratio = table[name]["ns"] / table[UNTRACED]["ns"]
        if target:
            print_target(f"time with {name}, as a ratio", round(ratio, 2), target)
        else:
            print(f"  time with {name}, as a ratio: {ratio:.2f}")


def calls() -> None:
    for title, load in ("getppid()", "getppid"), ("open() and close()", "open"):
        slowdowns(title, load, {"lockstat -u": ([*TRACER, "-u", "--"], 1.02)})


def switches() -> None:
    tracers: dict[str, tuple[Words, float | None]] = {
        "lockstat": ([*TRACER, "--"], 1.04),
        "lockstat -Y mutex,rwsem,spinlock": ([*TRACER, "-Y", "mutex,rwsem,spinlock", "--"], 1),
        "lockstat -u": ([*TRACER, "-u", "--"], 1.08),
    }
    slowdowns("two threads that take turns by pipe", "switches", tracers)


def naps() -> None:
    slowdowns("a nap of 10 us", "nap", {"lockstat": ([*TRACER, "--"], None), "lockstat -u": ([*TRACER, "-u", "--"], None)})


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def handoffs() -> None:
    seconds = 2

    def measure(tracer: Words) -> Figures:
        if not tracer:
            return {"turns/s": events([HANDOFFS, "pairs", seconds])["counted"]["per_second"]}
        script = f"read -r _; exec {HANDOFFS} pairs {seconds}"
        with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as load:
            words = [*map(str, tracer), "-p", str(load.pid)]
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as lockstat:
                assert lockstat.stderr
                next(line for line in lockstat.stderr if line.startswith(b"lockstat: tracing"))
                before = cpu_seconds(lockstat.pid)
                counted = json.loads(load.communicate(b"\n")[0])
                used = cpu_seconds(lockstat.pid) - before
                os.kill(lockstat.pid, signal.SIGINT)
                profile = json.loads(lockstat.communicate()[0])
        return {
            "turns/s": counted["per_second"],
            "sleeps": counted["sleeps"],
            "waits": profile["totals"]["contended"],
            "dropped": profile["lost"]["total"] - profile["lost"]["stack"],
            "no stack": profile["lost"]["stack"],
            "own CPU, ms": used * 1e3,
        }

    name = "lockstat -u -Y sem"
    table = medians({UNTRACED: [], name: [*TRACER, "-u", "-Y", "sem"]}, measure)
    print_table("hand-offs, deep in the stack", table)
    traced = table[name]
    print_target("waits dropped", traced["dropped"], 0)
    print_target("throughput kept, in %", 100 * traced["turns/s"] / table[UNTRACED]["turns/s"], 75, at_most=False)
    print_target("lockstat's own CPU, in %", traced["own CPU, ms"] / seconds / 10, 5)


SECTIONS = {
    "scheduler-calls": calls,
    "scheduler-switches": switches,
    "scheduler-naps": naps,
    "scheduler-handoffs": handoffs,
}
