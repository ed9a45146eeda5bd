"""How much of the wait time under common loads is on locks that have a name."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from tests.bench.measure import print_table, print_target, run
from tests.support import LOCKSTAT

# In an emulator, a load takes seconds to start.
SECONDS = 15 if os.environ.get("LOCKSTAT_GUEST") else 5
STRESSORS = ("fork", "mmap", "dentry", "rename", "pipe")


def is_named(entry: dict[str, Any], caches: set[str]) -> bool:
    """A symbol or a struct and field counts. A slab cache and an offset does not."""
    base, plus, _ = (entry["lock"] or "[").partition("+")
    return not base.startswith(("[", "merged-")) and not (plus and base in caches)


def shares() -> None:
    table, named_in_all, total_in_all = {}, 0, 0
    caches = {line.split()[0] for line in Path("/proc/slabinfo").read_text().splitlines()}
    with tempfile.TemporaryDirectory() as scratch:
        loads = {"messaging": ["perf", "bench", "sched", "messaging", "-g", 4, "-l", 100_000]}
        for stressor in STRESSORS:
            loads[stressor] = ["stress-ng", "-q", "--temp-path", scratch, f"--{stressor}", 4]
        for name, load in loads.items():
            # Through timeout, which stops the whole process group when lockstat stops it.
            command = ["timeout", "-k", 1, 60, *load]
            report, _ = run([LOCKSTAT, "con", "-a", "lock", "--format", "json", "-d", SECONDS, "--", *command])
            entries = json.loads(report)["entries"]
            total = sum(entry["wait_total_ns"] for entry in entries)
            named = sum(entry["wait_total_ns"] for entry in entries if is_named(entry, caches))
            table[name] = {"wait ms": total / 1e6} | ({"named %": 100 * named / total} if total else {})
            named_in_all += named
            total_in_all += total
    print_table("lock names", table)
    print_target("% of all the wait time named", 100 * named_in_all / total_in_all, 90, at_most=False)


SECTIONS = {"names": shares}
