"""How fast the browsers show a large HTML report."""

import json
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tests.bench.measure import Figures, Words, medians, print_table, print_target, run
from tests.cli.test_causes import long_wait
from tests.support import LOCKSTAT
from tests.viewers.browser import Browser
from tests.viewers.firefox import Firefox
from tests.viewers.html_case import actions, many_stacks
from tests.viewers.page import Page

ROWS = 10_000
USABLE_MS = 2000
CAUSES = ["running", "preempted", "io", "lock", "asleep", "wakeup"]


def by_five_keys() -> dict[str, Any]:
    """As `explain` saves it: each row also has a holder's stack, as deep as its waiter's."""
    profile = many_stacks(ROWS)
    for i, row in enumerate(profile["entries"]):
        row |= {"addr": hex(4096 + i % 20), "lock": f"lock{i % 20}", "comm": "worker", "tid": 1 + i % 200, "pid": 1}
        row |= {"holder": f"holder{i % 500}", "cause": CAUSES[i % len(CAUSES)]}
        row["stacks"][0]["holders"] = [dict(row["stacks"][0])]
    profile["meta"] |= {"aggregate": ["addr", "caller", "task", "holder", "cause"], "longest": 50}
    return profile | {"longest": [long_wait(1)] * 50, "over_time": {"step_ns": 4_000_000, "wait_ns": [10**6] * 250}}


def measure_in(start_browser: Callable[[str], Page], reports: dict[str, Words]) -> dict[str, Figures]:
    """Each time runs until the browser has drawn the result."""

    def measure(words: Words) -> Figures:
        report = Path(str(words[0]))
        page.open(blank)
        figures = {"kB": report.stat().st_size / 1e3}
        for name, act in {"open": lambda: page.open(report), **actions(page)}.items():
            start = time.monotonic()
            act()
            page.settle()
            figures[f"{name} ms"] = (time.monotonic() - start) * 1e3
        return figures

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        blank = Path(directory, "blank.html")
        blank.write_text("<!DOCTYPE html>")
        with closing(start_browser(directory)) as page:
            return medians(reports, measure)


def large_report() -> None:
    with tempfile.TemporaryDirectory() as directory:
        reports: dict[str, Words] = {}
        for keys, profile in ("caller", many_stacks(ROWS)), ("five keys", by_five_keys()):
            saved, report = Path(directory, "profile.json"), Path(directory, f"{keys}.html")
            saved.write_text(json.dumps(profile))
            run([LOCKSTAT, "contention", "-i", saved, "--format", "html", "--output", report])
            reports[f"{ROWS:,} rows by {keys}"] = [report]
        for name, start_browser in ("Chromium", Browser), ("Firefox", Firefox):
            table = measure_in(start_browser, reports)
            print_table(f"the HTML report in {name}", table)
            print_target("ms to open the slower", max(figures["open ms"] for figures in table.values()), USABLE_MS)


SECTIONS = {"html": large_report}
