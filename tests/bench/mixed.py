"""What a wait costs in mixed loads, where waits are rare and the probe's tables are cold, and what the default options cost a database."""

import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tests.bench.causes import UNTRACED, number_before, once_released, while_traced
from tests.bench.kernel import compare_handlers
from tests.bench.measure import ROUNDS, Figures, Words, medians, print_table, print_target, run
from tests.real.programs import Postgres, Stage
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
def postgres() -> Iterator[tuple[Postgres, int]]:
    with Stage() as stage:
        server = Postgres(stage)
        pid = stage.start(*server.command(), how=signal.SIGQUIT).pid
        server.fill()
        yield server, pid


@contextmanager
def pgbench() -> Iterator[Words]:
    with postgres() as (server, _):
        yield server.pgbench("-c", 8, "-j", 2, "-T", 2)


DB_BENCH = "db_bench --benchmarks=fillrandom --threads=16 --duration=1 --db=rocks"
# The probe was tuned on the first three alone, so the others show whether that carries over.
LOADS: dict[str, Load] = {
    "tuned-messaging": in_scratch("perf bench sched messaging --nr_loops 250"),
    "tuned-processes": stress_ng("fork", "mmap", "pipe", "dentry"),
    "tuned-pgbench": pgbench,
    "apart-files": stress_ng("open", "rename", "sockpair", "flock"),
    "apart-build": in_scratch(f"ls {ROOT}/util/base/*.c {ROOT}/util/profile/*.c | xargs -n 1 -P 8 cc -c -D_GNU_SOURCE -I{ROOT}"),
    "apart-db_bench": in_scratch(DB_BENCH.replace("duration=1", "duration=2")),
}


def cost_of_a_wait(name: str) -> None:
    with LOADS[name]() as load:
        compare_handlers(name, load, LIMITS)


def throughput_kept(title: str, measure: Callable[[Words], Figures]) -> None:
    """Telling a single percent takes many short runs. The second run with no tracer shows how much is noise."""
    contenders: dict[str, Words] = {
        UNTRACED: [],
        "lockstat": [LOCKSTAT, "contention"],
        "lockstat -Y mutex,rwsem,spinlock": [LOCKSTAT, "contention", "-Y", "mutex,rwsem,spinlock"],
        f"{UNTRACED}, again": [],
    }
    table = medians(contenders, measure, 5 * ROUNDS)
    for figures in table.values():
        figures["kept, in 1000"] = 1000 * figures["operations/s"] / table[UNTRACED]["operations/s"]
    print_table(title, table)
    print_target("throughput kept, in %", table["lockstat"]["kept, in 1000"] / 10, 99, at_most=False)


def pgbench_throughput() -> None:
    with postgres() as (server, _):

        def throughput() -> float:
            return number_before(r"\(without initial", run(server.pgbench("-c", 8, "-T", 1))[0])

        throughput_kept("pgbench, 8 clients", lambda tracer: while_traced(tracer, [], throughput))


def db_bench_throughput() -> None:
    throughput_kept("db_bench fillrandom, 16 threads", once_released(DB_BENCH.split(), lambda text: number_before("ops/sec ", text)))


SECTIONS: dict[str, Callable[[], None]] = {f"mixed-{name}": (lambda name=name: cost_of_a_wait(name)) for name in LOADS}
SECTIONS |= {"defaults-pgbench": pgbench_throughput, "defaults-db_bench": db_bench_throughput}
