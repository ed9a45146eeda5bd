"""What a wait costs in mixed loads, where waits are rare and the probe's tables are cold, and what the default options cost a database."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tests.bench.causes import UNTRACED, number_before, postgres
from tests.bench.kernel import compare_handlers
from tests.bench.measure import HELPER, ROUNDS, Figures, Words, medians, print_table, print_target, run
from tests.support import LOCKSTAT, ROOT

LIMITS = {"caller": 0.33, "task": 0.6, "addr": 0.9}
Load = Callable[[], AbstractContextManager[Words]]


def in_scratch(script: str) -> Load:
    """The script starts in an empty directory."""

    @contextmanager
    def load() -> Iterator[Words]:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
            yield ["sh", "-c", f'cd "$(mktemp -dp {directory})" && {script} > /dev/null 2>&1']

    return load


def stress_ng(*stressors: str) -> Load:
    return in_scratch("stress-ng -q -t 2" + "".join(f" --{name} 2" for name in stressors))


@contextmanager
def pgbench() -> Iterator[Words]:
    with postgres() as (server, _):
        yield server.pgbench("-c", 8, "-j", 2, "-T", 2)


DB_BENCH = "db_bench --benchmarks=fillrandom --threads=16"
# The probe was tuned on the first three alone, so the others show whether that carries over.
LOADS: dict[str, Load] = {
    "tuned-messaging": in_scratch("perf bench sched messaging --nr_loops 250"),
    "tuned-processes": stress_ng("fork", "mmap", "pipe", "dentry"),
    "tuned-pgbench": pgbench,
    "apart-files": stress_ng("open", "rename", "sockpair", "flock"),
    "apart-build": in_scratch(f"ls {ROOT}/util/base/*.c {ROOT}/util/profile/*.c | xargs -n 1 -P 8 cc -c -D_GNU_SOURCE -I{ROOT}"),
    "apart-db_bench": in_scratch(f"{DB_BENCH} --duration=2 --db=rocks"),
}


def cost_of_a_wait(name: str) -> None:
    with LOADS[name]() as load:
        compare_handlers(name, load, LIMITS)


def tracing_costs(tracer: Words, load: Words) -> Figures:
    """The CPU time of every handler and of lockstat itself, once it has started, as shares of the machine's."""
    script = 'cat /proc/$0/schedstat >&2; "$@" > /dev/null 2>&1; cat /proc/$0/schedstat >&2'
    stats = f'exec {HELPER} stats sh -c \'{script}\' $PPID "$@"'
    start = time.monotonic()
    output, messages = run([*tracer, "sh", "-c", stats, "sh", *load])
    machine_ns = (time.monotonic() - start) * 1e9 * len(os.sched_getaffinity(0))
    before, after = (int(line.split()[0]) for line in messages.splitlines() if line[:1].isdigit())
    programs = next(json.loads(line) for line in output.splitlines() if line.startswith('{"event"'))["programs"]
    return {
        "handlers, ppm": 1e6 * sum(program["ns"] for program in programs) / machine_ns,
        "lockstat, ppm": 1e6 * (after - before) / machine_ns,
    }


def cost_of_defaults(title: str, load: Callable[[int], Words], unit: str) -> None:
    """`load` runs for so many seconds, and prints its throughput before the unit. The second run with no tracer shows the noise."""
    traced: Words = [LOCKSTAT, "contention", "--all-cpus", "--"]
    table = medians(
        {UNTRACED: [], "lockstat": traced, f"{UNTRACED}, again": []},
        lambda tracer: {"operations/s": number_before(unit, run([*tracer, *load(1)])[0])},
        5 * ROUNDS,
    )
    for figures in table.values():
        figures["kept, in 1000"] = 1000 * figures["operations/s"] / table[UNTRACED]["operations/s"]
    print_table(title, table)
    print_target("throughput kept, in %", table["lockstat"]["kept, in 1000"] / 10, 99, at_most=False)
    # A single percent of throughput is usually lost in the noise, and CPU time is not.
    table = medians({"lockstat": traced}, lambda tracer: tracing_costs(tracer, load(5)), 3)
    print_table("CPU time", table)
    print_target("CPU time taken, in %", sum(table["lockstat"].values()) / 1e4, 1)


def pgbench_defaults() -> None:
    with postgres() as (server, _):
        cost_of_defaults("pgbench, 8 clients", lambda seconds: server.pgbench("-c", 8, "-T", seconds), r"\(without initial")


def db_bench_defaults() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        words = [*DB_BENCH.split(), f"--db={directory}"]
        cost_of_defaults("db_bench fillrandom, 16 threads", lambda seconds: [*words, f"--duration={seconds}"], "ops/sec ")


SECTIONS: dict[str, Callable[[], None]] = {f"mixed-{name}": (lambda name=name: cost_of_a_wait(name)) for name in LOADS}
SECTIONS |= {"defaults-pgbench": pgbench_defaults, "defaults-db_bench": db_bench_defaults}
