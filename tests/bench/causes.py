"""What `lockstat explain` costs real programs and a storm. It has holders, causes and all else on."""

import json
import re
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.bench.measure import Figures, Words, medians, print_table, print_target, run
from tests.real.programs import Postgres, Stage
from tests.support import LOCKSTAT, OUT

SECONDS = 3
LOADS = (OUT / "tests" / "user" / "loads").resolve()
UNTRACED, PLAIN, EXPLAIN = "no tracer", "contention --locks kernel,user", "explain"
CONTENDERS: dict[str, Words] = {
    UNTRACED: [],
    PLAIN: [LOCKSTAT, *PLAIN.split()],
    EXPLAIN: [LOCKSTAT, EXPLAIN, "-d", "1h"],
}


def own_figures(pid: int) -> Figures:
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert peak
    return {
        "own CPU, ms": int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6,
        "peak MB": int(peak[1]) / 1024,
    }


def while_traced(tracer: Words, scope: Words, throughput: Callable[[], float]) -> Figures:
    """Starting and stopping the tracer are not part of the measured time."""
    if not tracer:
        return {"operations/s": throughput()}
    words = [str(word) for word in (*tracer, "--format", "json", *scope)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as lockstat:
        assert lockstat.stderr
        next(line for line in lockstat.stderr if line.startswith(b"lockstat: tracing"))
        before = own_figures(lockstat.pid)
        figures = {"operations/s": throughput()} | own_figures(lockstat.pid)
        figures["own CPU, ms"] -= before["own CPU, ms"]
        lockstat.send_signal(signal.SIGINT)
        profile = json.loads(lockstat.communicate()[0])
    unknown = sum(entry["wait_total_ns"] for entry in profile["entries"] if entry.get("cause") == "[unknown]")
    return figures | {
        "waits": profile["totals"]["contended"],
        "lost": profile["lost"]["total"],
        "no cause, %": 100 * unknown / max(profile["totals"]["wait_total_ns"], 1),
    }


def compare(title: str, measure: Callable[[Words], Figures], target: float) -> None:
    table = medians(CONTENDERS, measure)
    kept = {name: 100 * figures["operations/s"] / table[UNTRACED]["operations/s"] for name, figures in table.items()}
    print_table(title, table)
    print(f"  throughput kept by {PLAIN}, in %: {kept[PLAIN]:.1f}")
    print_target("throughput kept by explain, in %", kept[EXPLAIN], target, at_most=False)
    print_target("waits lost", table[EXPLAIN]["lost"], 0)


def number_before(unit: str, text: str) -> float:
    found = re.search(rf"([\d.]+) {unit}", text)
    assert found, text
    return float(found[1])


@contextmanager
def postgres() -> Iterator[tuple[Postgres, int]]:
    """A running server that has pgbench's tables, and its process id."""
    with Stage() as stage:
        server = Postgres(stage)
        pid = stage.start(*server.command(), how=signal.SIGQUIT).pid
        server.fill()
        yield server, pid


def pgbench() -> None:
    with postgres() as (server, pid):

        def throughput() -> float:
            return number_before(r"\(without initial", run(server.pgbench("-c", 8, "-T", SECONDS))[0])

        compare("pgbench, 8 clients", lambda tracer: while_traced(tracer, ["-p", pid, "--children"], throughput), 95)


def once_released(command: Words, read: Callable[[str], float]) -> Callable[[Words], Figures]:
    """The command waits until the tracer has attached to its process."""

    def measure(tracer: Words) -> Figures:
        with Stage() as stage:
            load = stage.start("sh", "-c", 'read -r _; exec "$@"', "sh", *command, stdout=subprocess.PIPE)
            return while_traced(tracer, ["-p", load.pid], lambda: read(load.communicate("\n")[0]))

    return measure


def db_bench() -> None:
    command = ["db_bench", "--benchmarks=fillrandom", "--threads=16", f"--duration={SECONDS}", "--db=rocks"]
    compare("db_bench fillrandom, 16 threads", once_released(command, lambda text: number_before("ops/sec ", text)), 95)


def storm() -> None:
    for title, load in ("pthread mutex storm", "storm"), ("the same, held 2 us", "sleepers"):
        compare(title, once_released([LOADS, load, 1], lambda text: json.loads(text)["per_second"]), 85)


SECTIONS = {"causes-pgbench": pgbench, "causes-db_bench": db_bench, "causes-storm": storm}
