"""An independent count: perf records the raw tracepoints, and they are paired here."""

import re
import subprocess
from collections import Counter

from tests.live.support import GUEST, MUTEX, WORKLOAD, LiveCase

EVENT = re.compile(r"\s*(\d+)\s+lock:contention_(begin|end): (0x\w+) \((?:flags|ret)=(.*)\)")
FLAGS = {"mutex": ("SPIN|MUTEX", "MUTEX"), "rt-mutex": ("RT",)}[MUTEX]


def pair(script, address):
    """Counts each thread's waits for the sleeping lock at that address, last in, first out."""
    open_waits, waits = {}, Counter()
    for line in script.splitlines():
        tid, edge, lock, flags = EVENT.match(line).groups()
        if int(lock, 16) != address:
            continue
        stack = open_waits.setdefault(tid, [])
        if edge == "end" and stack:
            waits[int(tid)] += stack.pop() in FLAGS
        elif edge == "begin" and not (stack and "MUTEX" in flags):
            stack.append(flags)
    return +waits


class AgainstPerf(LiveCase):
    def test_the_same_counts_for_the_workloads_own_lock(self):
        data = self.tmp / "perf.data"
        # perf mounts tracefs if nobody has, so it gets mounts of its own.
        record = ["unshare", "--mount", "perf", "record", "-q", "-N", "-B", "--no-bpf-event"]
        record += ["-m", "64M", "-e", "lock:contention_begin,lock:contention_end", "-o", data]
        storm = [WORKLOAD, "mutex-storm", *(["--seconds", 0.7] if GUEST else ["--operations", 30000])]
        # An emulator's CPUs take turns, so now and then a storm has few waits.
        for _ in range(5):
            profile = self.profile("-a", "addr,task", "-Y", MUTEX, "--", *record, "--", *storm)
            address = max(profile["entries"], key=lambda entry: entry["contended"], default={"addr": "0"})["addr"]
            ours = {e["tid"]: e["contended"] for e in profile["entries"] if e["addr"] == address}
            if sum(ours.values()) > 100:
                break
        script = subprocess.run(
            ["perf", "script", "-i", data, "-F", "tid,event,trace"],
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertNotIn("lost", script.stderr)
        self.assertGreater(sum(ours.values()), 100)
        self.assertEqual(ours, dict(pair(script.stdout, int(address, 16))))
