"""How fast perf.data is read, and in how much memory, beside perf if PERF names one."""

import re
import tempfile
from pathlib import Path

from tests.bench.kernel import PERF
from tests.bench.measure import WORKLOAD, Words, medians, print_table, print_target, run, time_and_memory
from tests.support import LOCKSTAT

SAMPLES = 5_000_000
# Both storms, one after the other, for as many seconds each as the argument says.
STORMS = '"$0" mutex-storm --seconds "$1" && "$0" spinlock-storm --seconds "$1"'
# perf mounts tracefs if nobody has, so it gets mounts of its own.
PERF_LOCK = ["unshare", "--mount", PERF or "perf", "lock"]


def record(home: Words, path: Path, samples: int, seconds: float) -> tuple[int, float]:
    """Adjusts the time until there are about that many samples. Returns how many, and the time."""
    words = [*home, *PERF_LOCK, "record", "--no-bpf-event", "-m", "128M"]
    for _ in range(5):
        path.unlink(missing_ok=True)
        _, messages = run([*words, "-o", path, "--", "sh", "-c", STORMS, WORKLOAD, seconds])
        count = re.search(r"\((\d+) samples\)", messages)
        if not count:
            raise SystemExit(f"perf recorded no samples:\n{messages}")
        recorded = int(count[1])
        if 0.85 < recorded / samples < 1.25:
            break
        seconds *= min(samples / recorded, 10)
    return recorded, seconds


def reading() -> None:
    with tempfile.TemporaryDirectory(prefix="lockstat-bench-") as scratch:
        home: Words = ["env", f"HOME={scratch}"]
        contenders: dict[str, Words] = {}
        seconds = 0.05
        print()
        for size, samples in (("a tenth", SAMPLES // 10), ("whole", SAMPLES)):
            path = Path(scratch, f"{samples}.data")
            recorded, seconds = record(home, path, samples, 10 * seconds)
            print(f"{size}: {recorded:,} samples in {path.stat().st_size / 1e6:,.0f} MB", flush=True)
            contenders[f"lockstat, {size}"] = [*home, LOCKSTAT, "contention", "-i", path]
            if PERF:
                contenders[f"perf, {size}"] = [*home, *PERF_LOCK, "contention", "-i", path]
        table = medians(contenders, time_and_memory)
    print_table("reading perf.data, by caller", table)
    tenth, whole = table["lockstat, a tenth"], table["lockstat, whole"]
    if PERF:
        speed = table["perf, whole"]["wall ms"] / whole["wall ms"]
        print_target("speed, to perf's", speed, 10, at_most=False)
    print_target("peak MB", max(tenth["peak MB"], whole["peak MB"]), 100)
    print_target("peak MB, growth for ten times the samples", whole["peak MB"] / tenth["peak MB"], 1.25)


SECTIONS = {"perf-data": reading}
