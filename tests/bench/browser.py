"""How fast a browser shows a large HTML report."""

import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.bench.measure import Figures, Words, medians, print_table, run
from tests.support import LOCKSTAT
from tests.viewers.browser import Browser
from tests.viewers.test_html import actions, many_stacks

ROWS = 10_000


def large_report() -> None:
    def measure(_: Words) -> Figures:
        figures = {"kB": report.stat().st_size / 1e3}
        for name, act in {"open": lambda: browser.open(report), **actions(browser)}.items():
            start = time.monotonic()
            act()
            figures[f"{name} ms"] = (time.monotonic() - start) * 1e3
        return figures

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        profile, report = Path(directory, "profile.json"), Path(directory, "report.html")
        profile.write_text(json.dumps(many_stacks(ROWS)))
        run([LOCKSTAT, "contention", "-i", profile, "--format", "html", "--output", report])
        with closing(Browser(directory)) as browser:
            print_table("the HTML report", medians({f"{ROWS:,} rows": []}, measure))


SECTIONS = {"html": large_report}
