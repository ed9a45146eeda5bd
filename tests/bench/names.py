"""How much of the wait time under common loads is on locks that have a name."""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from tests.bench.measure import print_table, print_target, run
from tests.support import LOCKSTAT

# In an emulator, a load takes seconds to start.
SECONDS = 15 if os.environ.get("LOCKSTAT_GUEST") else 3
# The table of facts was made without looking at any of these.
STRESSORS = """brk chmod clone dir dup eventfd exec fallocate fcntl fifo hdd link
mq mremap open pty sem-sysv sockpair udp xattr""".split()

Entry = dict[str, Any]


def kind_of(entry: Entry, caches: set[str]) -> str:
    base, plus, _ = (entry["lock"] or "").partition("+")
    if base.startswith("merged-") or (plus and base in caches):
        return "by cache %"
    return "unnamed %" if not base else "derived %" if entry.get("derived") else "own name %"


def locks_under(stressor: str) -> list[Entry]:
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o777)
        load = ["stress-ng", "-q", "--temp-path", scratch, f"--{stressor}", 4]
        # Through timeout, which stops the whole process group when lockstat stops it.
        # Some stressors make files in the current directory, and leave them when stopped.
        command = ["env", "-C", scratch, "timeout", "-k", 1, 60, *load]
        if stressor == "exec":  # which refuses to run as root
            command = ["setpriv", "--reuid", 65534, *command]
        report, _ = run([LOCKSTAT, "con", "-a", "lock", "--format", "json", "-d", SECONDS, "--", *command])
    return json.loads(report)["entries"]


def shares() -> None:
    table, derived, repeated = {}, 0, 0
    caches = {line.split()[0] for line in Path("/proc/slabinfo").read_text().splitlines()}
    for stressor in STRESSORS:
        entries, again = locks_under(stressor), {entry["name"] for entry in locks_under(stressor)}
        times: Counter[str] = Counter()
        for entry in entries:
            times[kind_of(entry, caches)] += entry["wait_total_ns"]
            if entry.get("derived"):
                derived += entry["wait_total_ns"]
                repeated += entry["wait_total_ns"] * (entry["name"] in again)
        kinds = "own name %", "derived %", "by cache %", "unnamed %"
        table[stressor] = {"wait us": times.total() / 1e3} | {k: 100 * times[k] / (times.total() or 1) for k in kinds}
    print_table("lock names", table)
    print_target("% named in the worst load", min(100 - row["unnamed %"] for row in table.values()), 95, at_most=False)
    better = sum(row["own name %"] + row["derived %"] >= 95 for row in table.values())
    print(f"  loads with 95% named by more than a slab cache: {better} of {len(table)}")
    if derived:
        print(f"  time on derived names that a second run has too: {100 * repeated / derived:.1f}%")


SECTIONS = {"names": shares}
