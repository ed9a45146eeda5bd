"""The static binary, where there is nothing but a kernel and busybox."""

import json
import os

from tests.package.support import KEYS, LOAD, PackageCase, run
from tests.support import DATA, OUT, ROOT
from tests.terminal import Terminal


class Static(PackageCase):
    program = OUT / "static" / "lockstat"

    def test_in_a_bare_guest(self):
        load = " ".join(map(str, LOAD))
        traces = [f"lockstat contention -q -a {key} --output {key} --format json -- workload {load}" for key in KEYS]
        script = " && ".join([
            "! test -e /lib -o -e /usr -o -e /host",
            *traces,
            "lockstat doctor",
            *(f"echo ==== && cat {key}" for key in KEYS),
        ])
        settings = {name: os.environ[name] for name in ("LOCKSTAT_KERNELS", "XDG_CACHE_HOME") if name in os.environ}
        settings |= {"VM_BARE": str(self.program.parent), "VM_TIMEOUT": "600"}
        _, *profiles = run(ROOT / "tests" / "vm" / "run", "6.1", "sh", "-c", script, env=settings).split("====")
        for key, profile in zip(KEYS, profiles, strict=True):
            self.assert_known_rows(key, json.loads(profile))

    def test_top_finds_its_terminal_and_locale(self):
        terminal = Terminal(self, width=120)
        terminal.top("-i", DATA / "demo.json")
        terminal.expect("vm_mmap_pgoff")
        terminal.press("Enter", "Tab")
        terminal.expect("[\u2580-\u259f]")
        terminal.press("q")
        terminal.expect_restored(0)
