"""How fast perf.data is read, and in how much memory, beside perf if PERF names one."""

import os
import re
import tempfile
from pathlib import Path

from tests.bench.kernel import PERF
from tests.bench.measure import WORKLOAD, Words, medians, print_table, print_target, run, time_and_memory
from tests.support import LOCKSTAT

SAMPLES = 5_000_000
# 4 MB is the ring buffer that perf lock record picks. A large one makes lockstat sort on disk.
FILES = (("a tenth", "4M", SAMPLES // 10), ("whole", "4M", SAMPLES), ("-m 128M", "128M", SAMPLES))
# Both storms, one after the other, for as many seconds each as the argument says.
STORMS = '"$0" mutex-storm --seconds "$1" && "$0" spinlock-storm --seconds "$1"'
# perf mounts tracefs if nobody has, so it gets mounts of its own.
PERF_LOCK = ["unshare", "--mount", PERF or "perf", "lock"]


def record(home: Words, path: Path, buffer: str, samples: int, seconds: float) -> tuple[int, float]:
    """Adjusts the time until there are about that many samples. Returns how many, and the time."""
    words = [*home, *PERF_LOCK, "record", "--no-bpf-event", "-m", buffer]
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
        pace = 1e-6
        print()
        for size, buffer, samples in FILES:
            path = Path(scratch, f"{buffer}-{samples}.data")
            recorded, seconds = record(home, path, buffer, samples, pace * samples)
            pace = seconds / recorded
            print(f"{size}: {recorded:,} samples in {path.stat().st_size / 1e6:,.0f} MB", flush=True)
            contenders[f"lockstat, {size}"] = [*home, LOCKSTAT, "contention", "-i", path]
            if PERF:
                contenders[f"perf, {size}"] = [*home, *PERF_LOCK, "contention", "-i", path]
        os.sync()
        table = medians(contenders, time_and_memory)
    print_table("reading perf.data, by caller", table)
    tenth, whole = table["lockstat, a tenth"], table["lockstat, whole"]
    for size in ("whole", "-m 128M"):
        if PERF:
            speed = table[f"perf, {size}"]["wall ms"] / table[f"lockstat, {size}"]["wall ms"]
            print_target(f"speed, to perf's, {size}", speed, 10, at_most=False)
        print_target(f"peak MB, {size}", table[f"lockstat, {size}"]["peak MB"], 100)
    print_target("peak MB, growth for ten times the samples", whole["peak MB"] / tenth["peak MB"], 1.25)


SECTIONS = {"perf-data": reading}
