"""How many waits a timeline keeps up with, and what the flight recorder costs while nothing fires."""

import json
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.bench import causes
from tests.bench.measure import WORKLOAD, Figures, Words, medians, print_table, print_target, run
from tests.support import LOCKSTAT

UNTRACED, RECORDER = "no tracer", "--trigger"


def keeping_up() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "waits.pftrace")

        def measure(load: Words) -> Figures:
            start = time.monotonic()
            tracer: Words = [LOCKSTAT, "contention", "--format", "json", "--timeline", path, "--max-disk", "16G"]
            output, messages = run(["/usr/bin/time", "-f", "%M", *tracer, *load])
            elapsed, profile = time.monotonic() - start, json.loads(output)
            waits, seconds = profile["totals"]["contended"], profile["meta"]["duration_ns"] / 1e9
            undrawn = re.search(r"the timeline lacks (\d+)", messages)
            return {
                "waits/s": waits / seconds,
                "not drawn": int(undrawn[1]) if undrawn else 0,
                "lost": profile["lost"]["total"],
                "bytes a wait": path.stat().st_size / waits,
                "writing, ns": (elapsed - seconds) * 1e9 / waits,
                "peak MB": int(messages.split()[-1]) / 1024,
            }

        loads: dict[str, Words] = {
            f"mutex storm, {seconds} s": ["--", WORKLOAD, "mutex-storm", "--seconds", seconds] for seconds in (3, 12)
        }
        table = medians(loads | {"pthread mutex storm, 3 s": ["-u", "--", causes.LOADS, "sleepers", 3]}, measure)
    print_table("--timeline", table)
    storm = table["mutex storm, 12 s"]
    print_target("waits drawn a second", storm["waits/s"] - storm["not drawn"] / 12, 200_000, at_most=False)


def while_watched(options: Words, scope: Words, throughput: Callable[[], float]) -> Figures:
    if not options:
        return {"operations/s": throughput()}
    words = [str(word) for word in (LOCKSTAT, "record", "--trigger", "1m", *options, *scope)]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as lockstat:
        assert lockstat.stderr
        next(line for line in lockstat.stderr if line.startswith(b"lockstat: tracing"))
        before, start = causes.own_figures(lockstat.pid), time.monotonic()
        figures = {"operations/s": throughput()}
        after = causes.own_figures(lockstat.pid)
        lockstat.send_signal(signal.SIGINT)
        lockstat.communicate()
    used = (after["own CPU, ms"] - before["own CPU, ms"]) / (time.monotonic() - start)
    return figures | {"own CPU, ms/s": used, "peak MB": after["peak MB"]}


def compare(title: str, measure: Callable[[Words], Figures]) -> None:
    contenders: dict[str, Words] = {UNTRACED: [], "kernel locks": ["--locks", "kernel"], "user locks": ["-u"]}
    table = medians(contenders | {"user locks, --min-wait 1ms": ["-u", "--min-wait", "1ms"]}, measure)
    for figures in table.values():
        figures["kept, %"] = 100 * figures["operations/s"] / table[UNTRACED]["operations/s"]
    print_table(f"{RECORDER}: {title}", table)


def pgbench() -> None:
    with causes.postgres() as (server, pid):

        def at_rate(*rate: str | int) -> Callable[[Words], Figures]:
            def throughput() -> float:
                output = run(server.pgbench("-c", 8, "-T", causes.SECONDS, *rate))[0]
                return causes.number_before(r"\(without initial", output)

            return lambda options: while_watched(options, ["-p", pid, "--children"], throughput)

        compare("pgbench, flat out", at_rate())
        compare("pgbench, 500 a second", at_rate("-R", 500))


SECTIONS = {"timeline-storm": keeping_up, "trigger-pgbench": pgbench}
