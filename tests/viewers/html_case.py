"""What the tests of the HTML report share: a browser, and some profiles to show in it."""

import os
import random
import tempfile
from pathlib import Path

from tests.cli.profiles import SavedCase, document, entry, stack
from tests.cli.runs import MS
from tests.cli.test_causes import long_wait, part, with_causes
from tests.viewers.browser import Browser

BOX_HEIGHT = 20
NAMES = "#rows td.name"
HOSTILE = [
    "</script><script>window.broken=1</script>",
    "<!--<script>",
    "<img src=x onerror=window.broken=1>",
    "\"'`${window.broken=1}\\",
    "&lt;b&gt; @SCRIPT@ @DATA@",
    "__proto__",
]


def box(level, across=0.5):
    return "#flame", across, (level + 0.5) * BOX_HEIGHT


def many_stacks(count):
    """A row for each stack, with 24 frames that branch more the deeper they are."""
    chance = random.Random(1)
    rows = []
    for i in range(count):
        waits = [int(1000 * chance.paretovariate(1.2))]
        outer = [f"level{depth}_{int(chance.expovariate(8 / (depth + 1)))}" for depth in range(23)]
        rows.append(entry(waits, caller=f"leaf{i}", stacks=[stack(waits, f"leaf{i}", *reversed(outer))]))
    return document("caller", rows)


def explained(*parts, longest=(), **meta):
    """A profile as `explain` saves it, by five keys. Two threads take turns to wait."""
    rows = [each | {"comm": each.get("comm", "client"), "tid": 8 + i % 2, "pid": 7} for i, each in enumerate(parts)]
    made = with_causes(*rows, longest=list(longest), **meta)
    made["meta"] |= {"aggregate": ["addr", "caller", "task", "holder", "cause"], "longest": 50}
    return made | {"over_time": {"step_ns": 400 * MS, "wait_ns": [200 * MS, 600 * MS, 400 * MS]}}


def two_locks(**meta):
    return explained(
        part(600, "flush+0x2", "io", [200, 100], place="write_out"),
        part(300, "flush+0x2", "preempted", [60], throttled=200),
        part(100, "[none]", "wakeup"),
        part(200, "count+0x3", "running", [8], lock="stats_lock", addr="0x2000", place="add_up"),
        longest=[long_wait(600 - 10 * i) for i in range(7)],
        **meta,
    )


def actions(page):
    """What a reader does with the report of many_stacks()."""
    return {
        "sort": lambda: page.click("#headings th.name"),
        "filter": lambda: page.type("#filter", "leaf999"),
        "zoom": lambda: page.click(*box(6, 0.1)),
        "search": lambda: page.type("#search", "level9_1"),
    }


class PageCase(SavedCase):
    """A test in Chromium, unless a subclass starts another browser."""

    start_browser = Browser

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="lockstat-browser-", ignore_cleanup_errors=True)
        cls.addClassCleanup(directory.cleanup)
        cls.browser = cls.start_browser(directory.name)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.pages = []

    def open(self, source, *args, command="contention"):
        """Each report has its own file, so that the browser does not take it for a reload."""
        if self.pages:
            self.check_page()
        self.page = self.tmp / f"report{len(self.pages)}.html"
        self.pages.append(self.page.as_uri())
        self.source = source if isinstance(source, Path) else self.write(source)
        self.result = self.lockstat(command, "-i", self.source, "--format", "html", "--output", self.page, *args)
        self.browser.open(self.page)
        return self.browser

    def resize(self, width):
        self.addCleanup(self.browser.resize)
        self.browser.resize(width, 900)

    def check_page(self):
        """No page may fetch anything, raise, or break its own policy."""
        self.assertEqual([url for url in self.browser.fetched() if url not in self.pages], [])
        self.assertEqual(self.browser.errors(), [])

    def assert_nothing_was_injected(self):
        injected = "[window.broken, document.images.length, document.scripts.length]"
        self.assertEqual(self.browser.evaluate(injected), [None, 0, 2])

    def tearDown(self):
        if directory := os.environ.get("SCREENSHOTS"):
            self.browser.screenshot(Path(directory, f"{type(self).__name__}.{self._testMethodName}.png"))
        self.check_page()
