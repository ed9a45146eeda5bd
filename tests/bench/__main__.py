"""The benchmark: see tools/Documentation/performance.md. An argument picks sections by name."""

import os
import sys

from tests.bench import blame, browser, causes, gate, kernel, mixed, names, perf_data, scheduler, timeline, user
from tests.bench.measure import ROUNDS

if os.geteuid():
    sys.exit("the benchmark traces the kernel, so it needs root")
print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs, medians of {ROUNDS} interleaved rounds")
if not kernel.PERF:
    print("To compare with perf, give PERF=path to one that was built with BPF skeletons.")
sections = kernel.SECTIONS | mixed.SECTIONS | names.SECTIONS | user.SECTIONS | scheduler.SECTIONS
sections |= blame.SECTIONS | causes.SECTIONS | gate.SECTIONS | perf_data.SECTIONS | browser.SECTIONS
sections |= timeline.SECTIONS
for name, section in sections.items():
    if "".join(sys.argv[1:]) in name:
        section()
