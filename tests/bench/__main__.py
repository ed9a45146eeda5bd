"""The benchmark: see tools/Documentation/performance.md. An argument picks sections by name."""

import os
import sys

from tests.bench import gate, kernel, perf_data, user
from tests.bench.measure import ROUNDS

if os.geteuid():
    sys.exit("the benchmark traces the kernel, so it needs root")
print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs, medians of {ROUNDS} interleaved rounds")
if not kernel.PERF:
    print("To compare with perf, give PERF=path to one that was built with BPF skeletons.")
for name, section in (kernel.SECTIONS | user.SECTIONS | gate.SECTIONS | perf_data.SECTIONS).items():
    if "".join(sys.argv[1:]) in name:
        section()
