"""Long runs, while threads, processes, locks and stacks come and go."""

import json
import os
import statistics

from tests.live.support import host_only
from tests.live.test_sleeps import HANDOFFS
from tests.stress.test_stress import StressCase, resident_kib

MINUTES = float(os.environ.get("MINUTES") or 1)


class Churn(StressCase):
    def test_memory_stays_flat_and_no_table_fills_for_good(self):
        # Small tables, which this load would fill if they were never emptied.
        keys = "caller,task,addr,owner,holder"
        load = self.stress_ng("fork", "pthread", "pipe", "dentry", seconds=int(MINUTES * 60))
        load = ["nice", "-n", 19, *load, "--pthread-max", 16]
        tracer = self.spawn(
            *(self.program, "contention", "-I", "1s", "--format", "json", "-E", 1, "-M", 1024),
            *("--locks", "kernel,user", "-a", keys, "--", *load),
            stderr=(self.tmp / "messages").open("w"),
        )
        memory, waits, lost = [], [], []
        for line in tracer.stdout:
            interval = json.loads(line)
            if interval["meta"]["exit_status"] is None:
                memory.append(resident_kib(tracer.pid))
            waits.append(interval["totals"]["contended"])
            lost.append(interval["lost"]["table"] + interval["lost"]["slot"] + interval["lost"]["stack"])
        self.assertEqual(tracer.wait(), 0)

        third = len(memory) // 3
        early, late = statistics.median(memory[third : 2 * third]), statistics.median(memory[2 * third :])
        share = sum(lost[2 * third :]) / sum(waits[2 * third :])
        print(f"    {len(waits)} intervals, {sum(waits):,} waits; {early:.0f} KiB in the second third, ", end="")
        print(f"{late:.0f} in the last, which lost {100 * share:.3f}%")
        self.assertLess(late, early * 1.1)
        self.assertLess(share, 0.01)

    @host_only("an emulator would take hours")
    def test_memory_is_flat_through_a_million_processes(self):
        shell = self.spawn("sh", "-c", f"while read -r _; do {HANDOFFS} brood 250000; done")
        tracer = self.tracer("--locks", "kernel,user", "--comm", "handoffs", "-Y", "futex,rwsem,spinlock,sleep")
        memory = []
        for _ in range(4):
            print(file=shell.stdin, flush=True)
            shell.stdout.readline()
            memory.append(resident_kib(tracer.process.pid))
        profile = tracer.stop()
        waits = sum(e["contended"] for e in profile["entries"] + profile["unsure"] if e["type"] == "futex")
        print(f"    {memory} KiB after each quarter, {waits:,} futex waits, {profile['lost']['total']} lost")
        self.assertLess(memory[-1], memory[0] * 1.05)
        self.assertGreater(waits, 500_000)
