"""What tracing kernel locks costs, beside empty handlers and, if PERF names one, perf."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.bench.measure import (
    HELPER,
    ROUNDS,
    WORKLOAD,
    Figures,
    Words,
    events,
    medians,
    print_table,
    print_target,
    run,
    time_and_memory,
)
from tests.support import LOCKSTAT

PERF = os.environ.get("PERF")
ROWS = 100_000
STACKS_TO_CHECK = 5_000_000


def tracers() -> dict[str, Words]:
    """Each traces the whole machine while the words that follow it run."""
    found: dict[str, Words] = {"empty handlers": [HELPER, "empty"], "reading the clock": [HELPER, "clock"]}
    for key, perf_option in (("caller", []), ("task", ["-t"]), ("addr", ["-l"])):
        found[f"lockstat by {key}"] = [LOCKSTAT, "contention", "--all-cpus", "-a", key, "--"]
        if PERF:
            found[f"perf by {key}"] = [PERF, "lock", "contention", "-ab", *perf_option, "--"]
    found["lockstat with stacks"] = [LOCKSTAT, "contention", "--all-cpus", "-v", "--"]
    return found


def handler_times(tracer: Words, load: Words) -> Figures:
    programs = events([*tracer, HELPER, "stats", *load])["stats"]["programs"]
    # The kernel cuts names to 15 characters.
    (begin,) = (p for p in programs if "_begi" in p["name"])
    (end,) = (p for p in programs if p["name"].endswith("_end"))
    waits = end["runs"]
    return {"waits": waits, "begin + end ns": (begin["ns"] + end["ns"]) / waits, "end ns": end["ns"] / waits}


def compare_handlers(title: str, load: Words, limits: Figures) -> dict[str, Figures]:
    """The limits are on begin + end, to perf's, for each key."""
    table = medians(tracers(), lambda tracer: handler_times(tracer, load))
    print_table(title, table)
    for key, limit in limits.items() if PERF else ():
        ours, theirs = (table[f"{tool} by {key}"]["begin + end ns"] for tool in ("lockstat", "perf"))
        print_target(f"begin + end by {key}, to perf's", ours / theirs, limit)
    if PERF:
        ours, theirs = (table[name]["begin + end ns"] for name in ("lockstat with stacks", "perf by caller"))
        print_target("begin + end with stacks, to perf's by caller", ours / theirs, limits["caller"])
    return table


def storm(name: str) -> None:
    limits = {"caller": 0.15, "task": 0.6, "addr": 0.6}
    table = compare_handlers(name, [WORKLOAD, name, "--seconds", 1], limits)
    for key in limits:
        ratio = table[f"lockstat by {key}"]["end ns"] / table["empty handlers"]["end ns"]
        print_target(f"end by {key}, to the empty handler's", ratio, 2)


def throughput(name: str) -> None:
    """Timing the handlers slows them, so this has runs of its own: many, as the losses are small."""
    load: Words = [WORKLOAD, name, "--seconds", 0.25]
    by_caller = {title: words for title, words in tracers().items() if title.endswith("by caller")}
    table = medians(
        {"no tracer": [], **by_caller},
        lambda tracer: {"operations/s": events([*tracer, *load])["done"]["per_second"]},
        8 * ROUNDS,
    )
    for figures in table.values():
        figures["lost, in 1000"] = 1000 - 1000 * figures["operations/s"] / table["no tracer"]["operations/s"]
    print_table(f"{name}'s throughput", table)
    if PERF:
        ours, theirs = (table[f"{tool} by caller"]["lost, in 1000"] for tool in ("lockstat", "perf"))
        print_target("lost, in 1000", ours, theirs / 2)


def start_up() -> None:
    def measure(tracer: Words) -> Figures:
        # Not `true`: perf waits for ever if its command ends before perf has begun to wait.
        figures = time_and_memory([*tracer, "sleep", 0.01])
        figures["maps MB"] = events([*tracer, HELPER, "stats", "sleep", 0.01])["stats"]["map_bytes"] / 2**20
        figures["both MB"] = figures["peak MB"] + figures["maps MB"]
        return figures

    contenders: dict[str, Words] = {
        "empty handlers": [HELPER, "empty"],
        "lockstat": [LOCKSTAT, "contention", "--"],
        "lockstat, -M ten times": [LOCKSTAT, "contention", "-M", 163840, "--"],
    }
    if PERF:
        contenders["perf"] = [PERF, "lock", "contention", "-b", "--"]
    table = medians(contenders, measure, 3 * ROUNDS)
    print_table("start and stop", table)
    for figure, limit in {"wall ms": 1 / 3, "peak MB": 0.5, "both MB": 0.5}.items() if PERF else ():
        print_target(f"{figure}, to perf's", table["lockstat"][figure] / table["perf"][figure], limit)
    for figure, value in table["lockstat, -M ten times"].items():
        print_target(f"{figure} at ten times -M, to the default's", value / table["lockstat"][figure], 10)


def read_out() -> None:
    """lockstat is stopped while its table fills, and timed from when it goes on until it exits."""

    def measure(tracer: Words) -> Figures:
        with tempfile.TemporaryDirectory() as directory:
            report = Path(directory, "report")
            words = [*tracer, "-a", "task", "-M", 2 * ROWS, "--output", report]
            words += ["--", "sh", "-c", 'kill -STOP $PPID; exec "$@"', "sh"]
            words += [WORKLOAD, "crowd", "--waiters", ROWS * 11 // 10]
            with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as tool:
                assert tool.stdout
                while b'"start"' in tool.stdout.readline():
                    pass
                start = time.monotonic()
                tool.send_signal(signal.SIGCONT)
                messages = tool.stdout.read()
            elapsed = time.monotonic() - start
            if tool.returncode:
                raise SystemExit(f"lockstat exited with {tool.returncode}: {messages.decode()}")
            rows = report.read_text().count('"comm"' if "json" in tracer else "workload")
        return {"rows": rows, "wall ms": elapsed * 1e3}

    formats = "text", "json"
    table = medians({name: [LOCKSTAT, "contention", "--format", name] for name in formats}, measure)
    print_table("reading out", table)
    for name in formats:
        print_target(f"rows as {name}", table[name]["rows"], ROWS, at_most=False)
        print_target(f"seconds as {name}", table[name]["wall ms"] / 1e3, 0.5)


def self_check() -> None:
    loads: dict[str, Words] = {
        "mutex storm": [WORKLOAD, "mutex-storm", "--seconds", 5],
        "spinlock storm": [WORKLOAD, "spinlock-storm", "--seconds", 5],
        "mixed threads": [WORKLOAD, "churn", "--seconds", 5],
        "stress-ng": "stress-ng -q -t 5 --temp-path /tmp --fork 2 --mmap 2 --pipe 2 --dentry 2".split(),
    }
    table = {name: dict.fromkeys(("unwound", "checked", "wrong"), 0.0) for name in loads}

    def total(figure: str) -> float:
        return sum(figures[figure] for figures in table.values())

    for _ in range(20):
        for name, load in loads.items():
            output, _ = run([LOCKSTAT, "contention", "--self-check", "--format", "json", "--", *load])
            for figure in table[name]:
                table[name][figure] += json.loads(output)["meta"]["kernel_stacks"][figure]
        if total("checked") >= STACKS_TO_CHECK:
            break
    print_table("self-check", table)
    print_target("stacks checked, in millions", total("checked") / 1e6, STACKS_TO_CHECK / 1e6, at_most=False)
    print_target("wrong stacks", total("wrong"), 0)


SECTIONS = {
    "storm-mutex": lambda: storm("mutex-storm"),
    "storm-spinlock": lambda: storm("spinlock-storm"),
    "throughput-mutex": lambda: throughput("mutex-storm"),
    "throughput-spinlock": lambda: throughput("spinlock-storm"),
    "start": start_up,
    "read-out": read_out,
    "self-check": self_check,
}
