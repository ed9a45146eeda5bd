"""What tracing kernel locks costs, beside empty handlers and, if PERF names one, perf."""

import json
import os

from tests.bench.measure import (
    HELPER,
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
STACKS_TO_CHECK = 5_000_000


def tracers() -> dict[str, Words]:
    """Each traces the whole machine while the words that follow it run."""
    found: dict[str, Words] = {"no tracer": [], "empty handlers": [HELPER, "empty"]}
    for key, perf_option in (("caller", []), ("task", ["-t"]), ("addr", ["-l"])):
        found[f"lockstat by {key}"] = [LOCKSTAT, "contention", "--all-cpus", "-a", key, "--"]
        if PERF:
            found[f"perf by {key}"] = [PERF, "lock", "contention", "-ab", *perf_option, "--"]
    return found


def storm(name: str) -> None:
    load: Words = [WORKLOAD, name, "--seconds", 1]

    def measure(tracer: Words) -> Figures:
        # Timing the handlers slows them, so throughput has a run of its own.
        figures = {"operations/s": events([*tracer, *load])["done"]["per_second"]}
        if tracer:
            programs = events([*tracer, HELPER, "stats", *load])["stats"]["programs"]
            # The kernel cuts names to 15 characters.
            begin = max((p for p in programs if "_begi" in p["name"]), key=lambda p: p["runs"])
            end = max((p for p in programs if p["name"].endswith("_end")), key=lambda p: p["runs"])
            figures["begin ns"] = begin["ns"] / end["runs"]
            figures["end ns"] = end["ns"] / end["runs"]
            figures["ns a wait"] = figures["begin ns"] + figures["end ns"]
        return figures

    table = medians(tracers(), measure)
    print_table(name, table)
    if PERF:
        ours, theirs = table["lockstat by caller"], table["perf by caller"]
        print_target("begin + end, to perf's", ours["ns a wait"] / theirs["ns a wait"], 1 / 3)
        print_target("end, to perf's", ours["end ns"] / theirs["end ns"], 0.6)


def start_up() -> None:
    def measure(tracer: Words) -> Figures:
        figures = time_and_memory([*tracer, "true"])
        figures["maps MB"] = events([*tracer, HELPER, "stats", "true"])["stats"]["map_bytes"] / 2**20
        return figures

    contenders: dict[str, Words] = {
        "empty handlers": [HELPER, "empty"],
        "lockstat": [LOCKSTAT, "contention", "--"],
        "lockstat, -M ten times": [LOCKSTAT, "contention", "-M", 163840, "--"],
    }
    if PERF:
        contenders["perf"] = [PERF, "lock", "contention", "-b", "--"]
    table = medians(contenders, measure)
    print_table("start and stop", table)
    if PERF:
        print_target("time, to perf's", table["lockstat"]["wall ms"] / table["perf"]["wall ms"], 0.5)
    for figure, value in table["lockstat, -M ten times"].items():
        print_target(f"{figure} at ten times -M, to the default's", value / table["lockstat"][figure], 10)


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
    "mutex": lambda: storm("mutex-storm"),
    "spinlock": lambda: storm("spinlock-storm"),
    "start": start_up,
    "self-check": self_check,
}
