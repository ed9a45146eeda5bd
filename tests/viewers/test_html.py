"""The HTML report, as someone with a browser uses it."""

import os
import random
import tempfile
from pathlib import Path

from tests.cli.profiles import SAMPLE, SavedCase, blocked, document, entry, sample, stack
from tests.cli.test_verdicts import NOTE, shop
from tests.support import LOCKSTAT
from tests.viewers.browser import Browser

BOX_HEIGHT = 20
NAMES = "#rows td:nth-child(2)"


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


def actions(page):
    """What a reader does with the report of many_stacks()."""
    return {
        "sort": lambda: page.click("#headings th:nth-child(2)"),
        "filter": lambda: page.type("#filter", "leaf999"),
        "zoom": lambda: page.click(*box(6, 0.1)),
        "search": lambda: page.type("#search", "level9_1"),
    }


class Html(SavedCase):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="lockstat-browser-", ignore_cleanup_errors=True)
        cls.addClassCleanup(directory.cleanup)
        cls.browser = Browser(directory.name)
        cls.addClassCleanup(cls.browser.close)

    def open(self, source, *args):
        self.page = self.tmp / "report.html"
        source = source if isinstance(source, Path) else self.write(source)
        self.lockstat("contention", "-i", source, "--format", "html", "--output", self.page, *args)
        self.browser.open(self.page)
        return self.browser

    def test_kinds_unsure_rows_and_notes(self):
        source = shop()
        source["unsure"][2]["caller"] = "<b>gate</b>"
        page = self.open(source)
        self.assertEqual(page.texts("#rows td:nth-child(1)"), ["java-monitor", "malloc-arena"])
        self.assertEqual(page.texts("#unsure-rows td:nth-child(3)"), ["handed-over", "woken", "not-woken"])
        self.assertIn("<b>gate</b>", page.text("#unsure-rows td:nth-child(5)"))
        for notice in NOTE, "Left out as idle: 2 waits, 7.00 s", "Unsure sleeps took longer":
            self.assertIn(notice, page.text("#notices"))
        page.click("#rows td")
        self.assertIn("via ObjectMonitor::enter", page.text("#selection"))

    def tearDown(self):
        """No page may fetch anything, raise, or break its own policy."""
        if directory := os.environ.get("SCREENSHOTS"):
            self.browser.screenshot(Path(directory, f"{self._testMethodName}.png"))
        fetched = [event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")]
        self.assertEqual(fetched, [self.page.as_uri()])
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual([e for e in self.browser.seen("Log.entryAdded") if e["entry"]["level"] == "error"], [])

    def test_the_table_sorts_and_filters(self):
        page = self.open(SAMPLE, "-a", "caller")
        self.assertEqual(page.texts("#totals dd"), ["1.85 s", "10", "2.00 s", "4.86 us", "1.50 s", "1", "0"])
        by_time = ["pipe_ioctl+0x32", "ext4_map_blocks+0x8a", "copy_process+0x1f0", "do_wait+0x55"]
        self.assertEqual(page.texts(NAMES), by_time)
        self.assertEqual(page.texts("[aria-sort]"), ["total wait"])
        page.click("[aria-sort]")
        self.assertEqual(page.texts(NAMES), by_time[::-1])
        page.click("#headings th:nth-child(2)")
        self.assertEqual(page.texts(NAMES), sorted(by_time))
        page.type("#filter", "RWLOCK")
        self.assertEqual(page.texts(NAMES), by_time[2:])

    def test_a_row_has_its_own_histogram_and_stacks(self):
        page = self.open(SAMPLE, "-a", "caller")
        counts = lambda: [int(text) for text in page.texts(".count-of-waits") if text]
        self.assertEqual(sum(counts()), 10)
        page.click("#rows tr:nth-child(3)")
        self.assertEqual(counts(), [1, 2, 1])
        self.assertEqual(page.text("#zoom"), "all: 8.30 us (100.0%), 4 waits")
        page.click("#select-all")
        self.assertEqual(sum(counts()), 10)

    def test_the_flame_graph_zooms_and_searches(self):
        rows = [
            entry([600], caller="a", stacks=[stack([600], "a", "read", "main")]),
            entry([100] * 3, caller="b", stacks=[stack([100] * 3, "b", "read", "read", "main")]),
            entry([100], caller="c", stacks=[stack([100], "c", truncated=True)]),
        ]
        page = self.open(document("caller", rows))
        page.point(*box(1, 0.95))
        self.assertEqual(page.text("#tip strong"), "[truncated]")
        page.click(*box(3, 0.7))
        self.assertEqual(page.text("#zoom"), "read: 300 ns (30.0%), 3 waits")
        page.click(*box(4, 0.05))
        self.assertRegex(page.text("#zoom"), "^b: ")
        for key, name in (("ArrowUp", "read"), ("ArrowLeft", "a"), ("Escape", "all")):
            page.press(key)
            self.assertRegex(page.text("#zoom"), f"^{name}: ")

        # A stack with the function in it twice counts once.
        for query, found in (("READ", "900 ns (90.0%)"), ("/^[bc]$/", "400 ns (40.0%)"), ("/(/", "0 ns (0.0%)")):
            page.type("#search", query)
            self.assertEqual(page.text("#matched"), f"matched {found}")
        page.click("#invert")
        page.click(*box(1, 0.7))
        self.assertRegex(page.text("#zoom"), "^b: ")
        page.click("#reset")
        self.assertRegex(page.text("#zoom"), "^all: ")

    def test_matches_and_the_dark_scheme_are_drawn(self):
        page = self.open(SAMPLE, "-a", "caller")
        self.addCleanup(page.prefer, "light")
        pixel = "[...document.getElementById('flame').getContext('2d').getImageData(600, 50, 1, 1).data]"
        red, green, blue, _ = page.evaluate(pixel)
        self.assertTrue(red > green > blue > 100)
        page.type("#search", "pipe")
        red, green, blue, _ = page.evaluate(pixel)
        self.assertGreater(blue, green)
        page.prefer("dark")
        self.assertLess(max(page.evaluate(pixel)[:3]), 160)

    def test_losses_and_deadlocks_are_on_the_page(self):
        profile = sample()
        profile["lost"].update(stack=1, slot=2000)
        cycle = [blocked("one", 1, "two", 2, deadlock=1), blocked("two", 2, "one", 1, deadlock=1)]
        profile["meta"]["blocked"] = [*cycle, blocked("three", 3, "[readers]", None)]
        page = self.open(profile, "-E", 2)
        notices = "2 threads in a cycle.*1 wait without a stack.*2,000 waits dropped.*kept 2 of"
        self.assertRegex(page.text(".notice"), notices)
        self.assertEqual(page.texts("#blocked tr.alarm td:first-child"), ["one (1)", "two (2)"])
        self.assertEqual(page.texts("#blocked td:nth-child(5)")[2], "[readers]")
        self.assertEqual(self.page.stat().st_mode & 0o777, 0o600)

    def test_names_stay_text(self):
        names = [
            "</script><script>window.broken=1</script>",
            "<!--<script>",
            "<img src=x onerror=window.broken=1>",
            "\"'`${window.broken=1}\\",
            "&lt;b&gt; @SCRIPT@ @DATA@",
            "__proto__",
        ]
        rows = []
        for tid, name in enumerate(names):
            waits, frame = [1000 - tid], {"function": name, "offset": 0, "dso": name}
            rows.append(entry(waits, comm=name, tid=tid, pid=1, stacks=[stack(waits, frame)]))
        meta = {"scope": {"command": names}, "kernel": names[2], "blocked": [blocked(n, 1, n, 2) for n in names]}
        page = self.open(document("task", rows, **meta))
        self.assertEqual(page.texts(NAMES), names)
        self.assertEqual(page.text("#scope"), f"command: {' '.join(names)}")
        for i, name in enumerate(names):
            page.point(*box(2, (i + 0.5) / len(names)))
            self.assertEqual(page.texts("#tip > *")[:2], [name, name])
        self.assertEqual(page.evaluate("[window.broken, document.images.length, document.scripts.length]"), [None, 0, 2])

    def test_no_waits_and_odd_meta(self):
        page = self.open(document("caller", [], scope=7, blocked=[None, 1, {"wait_ns": {"toString": 1}}]))
        self.assertEqual(page.texts(".notice"), ["No lock contention seen."])

    def test_ten_thousand_stacks(self):
        self.program = LOCKSTAT
        page = self.open(many_stacks(10_000))
        self.assertRegex(page.text("#row-count"), "^10,000 rows")
        page.click("#more")
        self.assertEqual(len(page.texts(NAMES)), 200)
        for act in actions(page).values():
            act()
        self.assertEqual(page.texts(NAMES), ["leaf999", *(f"leaf999{i}" for i in range(10))])
        self.assertRegex(page.text("#zoom"), "^level5_0: ")
