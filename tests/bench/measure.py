"""Running contenders in turn, and printing their medians."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tests.support import LOCKSTAT, OUT

WORKLOAD = OUT / "tests" / "workload"
HELPER = OUT / "tests" / "bench-helper"
ROUNDS = int(os.environ.get("ROUNDS") or 7)
BASELINE = os.environ.get("BASELINE")
OF_BASELINE = ", baseline"

Words = Sequence[str | Path | int | float]
Figures = dict[str, float]


def run(words: Words) -> tuple[str, str]:
    result = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, words))} failed:\n{result.stderr}")
    return result.stdout, result.stderr


def events(words: Words) -> dict[str, Any]:
    """What the workload and the helper reported, by the event's name."""
    lines = "".join(run(words)).splitlines()
    found = (json.loads(line) for line in lines if line.startswith('{"event"'))
    return {event["event"]: event for event in found}


def time_and_memory(words: Words) -> Figures:
    # Through GNU time, because a child of this interpreter would start at its peak memory.
    start = time.monotonic()
    _, messages = run(["/usr/bin/time", "-f", "%M", *words])
    return {"wall ms": (time.monotonic() - start) * 1e3, "peak MB": int(messages.split()[-1]) / 1024}


def with_baseline(contenders: dict[str, Words]) -> dict[str, Words]:
    """After each that runs lockstat, the same with the other build, if one is named."""
    both: dict[str, Words] = {}
    for name, words in contenders.items():
        both[name] = words
        if BASELINE and LOCKSTAT in words:
            both[name + OF_BASELINE] = [BASELINE if word == LOCKSTAT else word for word in words]
    return both


def medians(
    contenders: dict[str, Words], measure: Callable[[Words], Figures], count: int = ROUNDS
) -> dict[str, Figures]:
    """Takes the contenders in turn, so that a drifting machine treats them alike."""
    contenders = with_baseline(contenders)
    turns = list(contenders.items())
    rounds = [{name: measure(words) for name, words in turns[:: (-1) ** n]} for n in range(count)]
    return {
        name: {figure: statistics.median(r[name][figure] for r in rounds) for figure in rounds[0][name]}
        for name in contenders
    }


def print_table(title: str, table: dict[str, Figures]) -> None:
    columns = list(dict.fromkeys(column for figures in table.values() for column in figures))
    print(f"\n{title:40}" + "".join(f"{column:>16}" for column in columns))
    for name, figures in table.items():
        cells = (f"{figures[c]:16,.0f}" if c in figures else f"{'-':>16}" for c in columns)
        print(f"  {name:38}" + "".join(cells), flush=True)
        if name.endswith(OF_BASELINE):
            ours = table[name.removesuffix(OF_BASELINE)]
            cells = (f"{ours[c] / figures[c]:16.2f}" if figures.get(c) else f"{'-':>16}" for c in columns)
            print(f"    {'ratio to it':36}" + "".join(cells), flush=True)


def print_target(what: str, value: float, limit: float, at_most: bool = True) -> None:
    met = value <= limit if at_most else value >= limit
    bound = "at most" if at_most else "at least"
    print(f"  {what}: {value:,.4g} (target: {bound} {limit:,.4g}, {'met' if met else 'MISSED'})", flush=True)
