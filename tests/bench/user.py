"""What tracing user locks costs the program, and how well and how fast its stacks are named."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.bench.measure import ROUNDS, Figures, Words, medians, print_table, print_target, run
from tests.support import LOCKSTAT, OUT

LOADS = OUT / "tests" / "user" / "loads"
TRACER: Words = [LOCKSTAT, "contention", "-u", "--max-stack", 64]
CONTENDERS: dict[str, Words] = {"no tracer": [], "lockstat -u": [*TRACER, "--format", "json", "--"]}
CHAINS, CHAIN_LENGTH = 2000, 50


def done(output: str) -> Any:
    return json.loads(next(line for line in output.splitlines() if line.startswith('{"event"')))


def stack_figures(profile: Any) -> Figures:
    """A wait that was dropped altogether counts as one without a stack."""
    stacks = [stack for entry in profile["entries"] for stack in entry.get("stacks", [])]
    full = sum(s["contended"] for s in stacks if s["frames"] and not s["truncated"])
    lost, unwinding = profile["lost"], profile["meta"]["user_stacks"]
    waits = profile["totals"]["contended"] + lost["total"] - lost["stack"] - lost["table"]
    # A stack that the probe recognises is as deep as one that is unwound, and needs no rule at all.
    depth = unwinding["steps"] / max(unwinding["unwound"], 1)
    frames = unwinding["steps"] + depth * unwinding.get("recognised", 0)
    return {
        "waits": waits,
        "full stacks": full,
        "full, ppm": 1e6 * full / max(waits, 1),
        "hits, ppm": 1e6 - 1e6 * unwinding["parsed"] / max(frames, 1),
    }


def throughput(title: str, load: str, contended: bool = False) -> tuple[float, Figures]:
    """Returns the share of its throughput that the load keeps when traced, and those figures."""

    def measure(tracer: Words) -> Figures:
        report, messages = run([*tracer, LOADS, load, 1 if contended else 0.1])
        figures = {"operations/s": done(messages if tracer else report)["per_second"]}
        return figures | (stack_figures(json.loads(report)) if tracer and contended else {})

    # Telling a single percent takes many short runs, since the machine's speed drifts.
    table = medians(CONTENDERS, measure, ROUNDS if contended else 15 * ROUNDS)
    print_table(title, table)
    traced = table["lockstat -u"]
    return traced["operations/s"] / table["no tracer"]["operations/s"], traced


def uncontended() -> None:
    kept, _ = throughput("uncontended pthread mutexes", "uncontended")
    print_target("slowdown, in %", 100 / kept - 100, 1)


def storm(title: str, load: str) -> None:
    kept, figures = throughput(title, load, contended=True)
    print_target("throughput kept, in %", 100 * kept, 85, at_most=False)
    print_target("waits with a full stack, in %", figures["full, ppm"] / 1e4, 99, at_most=False)
    print_target("frames whose unwinding rule was not parsed anew, in %", figures["hits, ppm"] / 1e4, 99, at_most=False)


def build_chains(directory: Path) -> Path:
    """A library of call chains, each of which ends by calling its argument."""
    lines = [".text"]
    for chain in range(CHAINS):
        for link in range(CHAIN_LENGTH):
            name = f"link_{chain}_{link}"
            callee = f"link_{chain}_{link + 1}" if link + 1 < CHAIN_LENGTH else "*%rdi"
            lines += [
                f".type {name}, @function; {name}: .cfi_startproc",
                f"push %rax; .cfi_def_cfa_offset 16; call {callee}",
                "pop %rax; .cfi_def_cfa_offset 8; ret",
                f".cfi_endproc; .size {name}, . - {name}",
            ]
    lines += [".data; .globl chains; chains:", *(f".quad link_{c}_0" for c in range(CHAINS))]
    lines += [".quad 0", '.section .note.GNU-stack, "", @progbits', ""]
    library = directory / "libchains.so"
    command = ["cc", "-shared", "-x", "assembler", "-o", str(library), "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return library


def naming() -> None:
    def measure(words: Words) -> Figures:
        output = run(words)
        after_ns = time.monotonic_ns() - done("".join(output))["end_ns"]
        frames = {frame for line in report.read_text().splitlines() for frame in line.split(";")}
        named = sum(frame.startswith("link_") for frame in frames)
        return {"frames named": named, "to exit, ms": after_ns / 1e6}

    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report"
        # To a file, so that the clock does not wait for this interpreter to read the report.
        traced = [*TRACER, "--format", "folded", "--output", report, "--", LOADS]
        loads: dict[str, Words] = {
            "no waits": [*traced, "uncontended", 0],
            "call chains": [*traced, "chains", build_chains(Path(directory))],
        }
        table = medians(loads, measure)
    print_table("naming frames", table)
    figures = table["call chains"]
    print_target("frames named, in thousands", figures["frames named"] / 1e3, 100, at_most=False)
    print_target("seconds from the command's end to the exit", figures["to exit, ms"] / 1e3, 1)


SECTIONS = {
    "user-uncontended": uncontended,
    # In the first, most futex calls return at once. In the second, most sleep and copy a stack.
    "user-storm": lambda: storm("pthread mutex storm", "storm"),
    "user-storm-sleeping": lambda: storm("pthread mutex storm, held 2 us", "sleepers"),
    "user-naming": naming,
}
