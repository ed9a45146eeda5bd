"""Whether the gate can be trusted, and what a diff or a merge of large profiles costs."""

import json
import random
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.bench.measure import BASELINE, Words, medians, print_table, print_target, time_and_memory
from tests.cli.profiles import document, entry, figures, stack
from tests.cli.runs import bursty, noisy, of_totals, side
from tests.support import LOCKSTAT, OUT

HOLDS = shlex.quote(str(OUT / "tests" / "user" / "holds"))
PLANTED = "update_index"
COMPARISONS = 20
RUNS = 10
SIZES = 10_000, 100_000
BURSTY_COMPARISONS = 1000
BURSTY_ROWS = 99
HOSTS = 10, 100
BUILDS = {"lockstat": str(LOCKSTAT)} | ({"baseline": BASELINE} if BASELINE else {})

Row = dict[str, Any]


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


def separated(chance: random.Random) -> tuple[Row, Row]:
    """Twenty bursty runs, of which the new side gets the ten highest."""
    present = sorted(5 * chance.lognormvariate(0, 1.2) for _ in range(chance.randint(12, 2 * RUNS)))
    ms = [0.0] * (2 * RUNS - len(present)) + present
    return of_totals(ms[:RUNS], caller=PLANTED), of_totals([1.3 * t for t in ms[RUNS:]], caller=PLANTED)


def tenfold(chance: random.Random) -> tuple[Row, Row]:
    worse = [100 * chance.lognormvariate(0, 0.1) for _ in range(RUNS - 1)]
    return noisy(chance, 10, 0.1, caller=PLANTED), of_totals([*worse, 0], caller=PLANTED)


def doubled(spread: float) -> Callable[[random.Random], tuple[Row, Row]]:
    return lambda chance: (noisy(chance, 10, spread, caller=PLANTED), noisy(chance, 20, spread, caller=PLANTED))


def judge(program: str, paths: list[Path]) -> dict[str, Any]:
    words = [program, "diff", *map(str, paths), "--fail-above", "20%", "--format", "json"]
    report: dict[str, Any] = json.loads(subprocess.run(words, capture_output=True).stdout)
    return report


def among_bursty_rows() -> None:
    plants = {"separated": separated, "10x in 9 runs": tenfold, "doubled": doubled(0.1), "noisy, doubled": doubled(0.3)}
    counts = {name: dict.fromkeys(["false alarms", *plants], 0.0) for name in BUILDS}
    with tempfile.TemporaryDirectory(prefix="lockstat-bench-") as scratch:
        paths = [Path(scratch, "old.json"), Path(scratch, "new.json")]
        for seed in range(BURSTY_COMPARISONS):
            chance = random.Random(seed)
            kinds = [chance.randrange(10**6) for _ in range(BURSTY_ROWS)]
            others = [[bursty(chance, kind, caller=f"f{n}") for n, kind in enumerate(kinds)] for _ in paths]
            for case in counts["lockstat"]:
                planted = plants[case](chance) if case in plants else None
                for n, path in enumerate(paths):
                    path.write_text(json.dumps(side("caller", *others[n], *([planted[n]] if planted else []))))
                for name, program in BUILDS.items():
                    report = judge(program, paths)
                    counts[name][case] += names_planted(report) if planted else report["verdict"] == "failed"
    print_table(f"Of {BURSTY_COMPARISONS:,} bursty comparisons", counts)
    print_target("false alarms", counts["lockstat"]["false alarms"], BURSTY_COMPARISONS / 100)
    for case in list(plants)[:3]:
        print_target(f"caught, {case}", counts["lockstat"][case], BURSTY_COMPARISONS, at_most=False)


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
            contenders[f"lockstat, {rows:,} rows"] = [LOCKSTAT, "diff", *paths, "--fail-above", "20%"]
        table = medians(contenders, time_and_memory)
    print_table(f"Load and diff, {RUNS} runs a side", table)
    small, large = (table[f"lockstat, {rows:,} rows"] for rows in SIZES)
    print_target(f"seconds for {SIZES[1]:,} rows", large["wall ms"] / 1e3, 3)
    print_target(f"MB for {SIZES[1]:,} rows", large["peak MB"], 300)
    for figure in small:
        # In proportion, with room for sorting and for caches that no longer hold it all.
        print_target(f"{figure}, growth for ten times the rows", large[figure] / small[figure], 12)


def write_host(path: Path, number: int) -> None:
    """About 580 KB, by caller, task and type."""
    rows = [
        entry(caller=f"f{tid % 40}+0x1", comm="worker", tid=tid, pid=1, stacks=[stack([1000], *"abcdefgh")])
        for tid in range(700)
    ]
    path.write_text(json.dumps(document("caller,task,type", rows, boot_id=f"boot-{number}")))


def merging() -> None:
    with tempfile.TemporaryDirectory(prefix="lockstat-bench-") as scratch:
        paths = [Path(scratch, f"host-{number}.json") for number in range(max(HOSTS))]
        merged = Path(scratch, "merged.json")
        for number, path in enumerate(paths):
            write_host(path, number)
        contenders: dict[str, Words] = {
            f"lockstat, {hosts} hosts": [LOCKSTAT, "merge", "-o", merged, *paths[:hosts]] for hosts in HOSTS
        }
        table = medians(contenders, lambda words: time_and_memory(words) | {"file MB": merged.stat().st_size / 1e6}, 3)
        print_table(f"Merge, {paths[0].stat().st_size / 1e3:.0f} KB a host", table)


SECTIONS = {"gate": trust, "bursty": among_bursty_rows, "diff": scale, "merge": merging}
