"""-I over a long run, while threads, processes, locks and stacks come and go."""

import json
import os
import statistics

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
