"""Whether the gate can be trusted on a real workload, and what a diff of large profiles costs."""

import json
import random
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tests.bench.measure import Words, medians, print_table, print_target, time_and_memory
from tests.cli.profiles import document, entry, figures
from tests.support import LOCKSTAT, OUT

HOLDS = shlex.quote(str(OUT / "tests" / "user" / "holds"))
PLANTED = "update_index"
COMPARISONS = 20
RUNS = 10
SIZES = 10_000, 100_000


def compare(old: str, new: str) -> dict[str, Any]:
    words = [str(LOCKSTAT), "compare", "-u", "--fail-above", "20%", "--format", "json", old, new]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        raise SystemExit(f"{shlex.join(words)} failed:\n{result.stderr}")
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def names_planted(report: dict[str, Any]) -> bool:
    return any(row["name"] == PLANTED and row["verdict"] == "failed" for row in report["rows"])


def trust() -> None:
    print(f"\nThe gate at 20%, in {COMPARISONS} comparisons of {RUNS} runs a side", flush=True)
    alarms = sum(compare(HOLDS, HOLDS)["verdict"] == "failed" for _ in range(COMPARISONS))
    print_target("alarms for a program against itself", alarms, 1)
    caught = sum(names_planted(compare(HOLDS, f"{HOLDS} 2")) for _ in range(COMPARISONS))
    print_target("a doubled hold time caught and named", caught, COMPARISONS - 1, at_most=False)


def write_profile(path: Path, rows: int, seed: int) -> None:
    """Every row is over the floor and noisy, so that all of them take part in the test."""
    noise = random.Random(seed)
    head = {**document("caller", []), "runs": [{}] * RUNS}
    del head["entries"]
    with path.open("w") as file:
        file.write(json.dumps(head)[:-1] + ', "entries": [')
        for row in range(rows):
            waits = [int(5e6 * noise.lognormvariate(0, 0.15)) for _ in range(RUNS)]
            made = entry(waits, caller=f"function_{row}+0x{seed}0", runs=[figures([w]) for w in waits])
            file.write(("," if row else "") + "\n" + json.dumps(made))
        file.write("]}\n")


def scale() -> None:
    with tempfile.TemporaryDirectory(prefix="lockstat-bench-") as scratch:
        contenders: dict[str, Words] = {}
        for rows in SIZES:
            paths = [Path(scratch, f"{rows}-{seed}.json") for seed in (1, 2)]
            for seed, path in enumerate(paths, 1):
                write_profile(path, rows, seed)
            contenders[f"{rows:,} rows"] = [LOCKSTAT, "diff", *paths, "--fail-above", "20%"]
        table = medians(contenders, time_and_memory)
    print_table(f"Load and diff, {RUNS} runs a side", table)
    small, large = table.values()
    print_target(f"seconds for {SIZES[0]:,} rows", small["wall ms"] / 1e3, 2)
    for figure in small:
        # In proportion, with room for sorting and for caches that no longer hold it all.
        print_target(f"{figure}, growth for ten times the rows", large[figure] / small[figure], 12)


SECTIONS = {"gate": trust, "diff": scale}
