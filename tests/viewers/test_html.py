"""The HTML report, as someone with a browser uses it."""

import socket

from tests.cli.profiles import SAMPLE, blocked, document, entry, sample, stack
from tests.cli.test_verdicts import LONG, NOTE, shop
from tests.support import LOCKSTAT
from tests.viewers.html_case import HOSTILE, NAMES, PageCase, actions, box, many_stacks, two_locks

# An element is in sight if it lies within the window and all that scrolls, and none of its text is cut off.
IN_SIGHT = """{
    const box = e.getBoundingClientRect(), edge = (e.closest(".scroll") ?? document.body).getBoundingClientRect();
    return box.width > 0 && box.left >= edge.left && box.right <= Math.min(edge.right + 0.5, innerWidth) &&
        e.scrollWidth <= e.clientWidth + 1;
}"""
PIXEL = "[...document.getElementById('flame').getContext('2d').getImageData(600, 50, 1, 1).data]"
FOCUS = "document.activeElement.id || document.activeElement.textContent"


def by_caller_and_task(caller="sell", comm="worker"):
    rows = [(1, [100] * 3), (2, [600])]
    stacks = lambda waits: [stack(waits, caller, "main")]
    return document("caller,task", [entry(w, caller=f"{caller}+0x1", comm=comm, tid=t, pid=1, stacks=stacks(w)) for t, w in rows])


class Using:
    """The table and the graphs. test_html_firefox.py runs these too."""

    def test_a_request_or_an_error_would_be_noticed(self):
        with socket.socket() as refuser:
            refuser.bind(("127.0.0.1", 0))
            url = "http://127.0.0.1:%d/" % refuser.getsockname()[1]
            faulty = self.tmp / "faulty.html"
            faulty.write_text(f"<img src='{url}'><script>throw new Error('on purpose')</script>")
            self.browser.open(faulty)
            self.browser.settle()
        self.assertIn(url, self.browser.fetched())
        self.assertIn("on purpose", str(self.browser.errors()))
        self.open(SAMPLE)

    def test_kinds_unsure_rows_and_notes(self):
        source = shop()
        source["unsure"][2]["caller"] = "<b>gate</b>"
        page = self.open(source)
        self.assertEqual(page.texts("#rows td.word"), ["java-monitor", "malloc-arena"])
        self.assertEqual(page.texts("#unsure-rows td:nth-child(3)"), ["handed-over", "woken", "not-woken"])
        self.assertIn("<b>gate</b>", page.text("#unsure-rows td:nth-child(5)"))
        for notice in NOTE, "Left out as idle: 2 waits, 7.00 s", "Unsure sleeps took longer":
            self.assertIn(notice, page.text("#notices"))
        page.click("#rows td")
        self.assertIn("via ObjectMonitor::enter", page.text("#selection"))

    def test_the_table_sorts_and_filters(self):
        page = self.open(SAMPLE, "-a", "caller")
        self.assertEqual(page.texts("#totals dd"), ["1.85 s", "10", "2.00 s", "4.86 us", "1.50 s", "1", "0"])
        by_time = ["pipe_ioctl+0x32", "ext4_map_blocks+0x8a", "copy_process+0x1f0", "do_wait+0x55"]
        self.assertEqual(page.texts(NAMES), by_time)
        self.assertEqual(page.texts("[aria-sort]"), ["total wait"])
        page.click("[aria-sort]")
        self.assertEqual(page.texts(NAMES), by_time[::-1])
        page.click("#headings th.name")
        self.assertEqual(page.texts(NAMES), sorted(by_time))
        page.type("#filter", "RWLOCK")
        self.assertEqual(page.texts(NAMES), by_time[2:])

    def test_a_row_has_its_own_histogram_and_stacks(self):
        page = self.open(SAMPLE, "-a", "caller")
        counts = lambda: [int(text) for text in page.texts(".count-of-waits") if text]
        self.assertEqual(sum(counts()), 10)
        page.click("#rows tr:nth-child(3)")
        self.assertEqual(counts(), [1, 2, 1])
        self.assertEqual(page.text("#zoom"), "chosen: 8.30 us (0.0% of all waiting), 4 waits")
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
        self.assertEqual(page.text("#zoom"), "read: 300 ns (30.0% of all waiting), 3 waits")
        page.click(*box(4, 0.05))
        self.assertRegex(page.text("#zoom"), "^b: ")
        for key, name in (("ArrowUp", "read"), ("ArrowLeft", "a"), ("Escape", "all")):
            page.press(key)
            self.assertRegex(page.text("#zoom"), f"^{name}: ")

        # A stack with the function in it twice counts once.
        for query, found in (("READ", "900 ns (90.0%)"), ("/^[bc]$/", "400 ns (40.0%)")):
            page.type("#search", query)
            self.assertEqual(page.text("#matched"), f"matched {found}")
        page.click("#invert")
        page.click(*box(1, 0.7))
        self.assertRegex(page.text("#zoom"), "^b: ")
        page.click("#reset")
        self.assertRegex(page.text("#zoom"), "^all: ")

    def test_matches_are_drawn(self):
        page = self.open(SAMPLE, "-a", "caller")
        red, green, blue, _ = page.evaluate(PIXEL)
        self.assertTrue(red > green > blue > 100)
        page.type("#search", "pipe")
        red, green, blue, _ = page.evaluate(PIXEL)
        self.assertGreater(blue, green)

    def search(self, query):
        self.browser.type("#search", query)
        return self.browser.text("#matched")

    def test_a_name_that_is_copied_from_the_table_finds_its_frames(self):
        place = {"kernel": False, "dso": "/opt/bin/server"}
        frames = {
            "vm_mmap_pgoff+0xbd": {"function": "vm_mmap_pgoff", "offset": 0xBD, "kernel": True},
            "vm_mmap_pgoff_2+0x1": {"function": "vm_mmap_pgoff_2", "offset": 1, "kernel": True},
            "sell+0x10": {"function": "sell", "offset": 16, "file": "src/shop.c", "line": 12, **place},
            f"{LONG}+0x10": {"function": LONG, "offset": 16, **place},
            "0x1234": {"offset": 0x1234, **place},
        }
        rows = []
        for ns, (caller, frame) in zip((500, 400, 300, 200, 100), frames.items()):
            where = {name: frame[name] for name in ("dso", "file", "line") if name in frame}
            rows.append(entry([ns], caller=caller, stacks=[stack([ns], frame)], **where))
        page = self.open(document("caller", rows))
        cells = page.texts(NAMES)
        self.assertEqual(cells[2], "sell+0x10 (server) shop.c:12")
        self.assertLess(len(cells[3]), len(LONG))
        found = [self.search(f" {cell} ").split(" (")[0] for cell in cells]
        self.assertEqual(found, [f"matched {ns} ns" for ns in (500, 400, 300, 200, 100)])
        # The text report and the findings spell them in these ways.
        self.assertRegex(self.search("sell+0x10 (/opt/bin/server)"), "^matched 300 ns")
        self.assertRegex(self.search("server+0x1234"), "^matched 100 ns")
        self.assertRegex(self.search("/opt/bin"), "^matched 600 ns")
        self.assertEqual(self.search("absent+0x1"), "no frame matches")

    def test_patterns_may_have_flags_and_may_be_invalid(self):
        page = self.open(SAMPLE, "-a", "caller")
        self.assertRegex(plain := self.search("/pipe/"), "^matched 1")
        self.assertEqual([self.search(query) for query in ("/pipe/i", "/PIPE/i", "/pipe/g")], [plain] * 3)
        self.assertEqual(self.search("/PIPE/"), "no frame matches")
        self.assertEqual([self.search(query) for query in ("/(/", "/a/ii")], ["not a valid pattern"] * 2)
        page.type("#filter", "/^DO_/i")
        self.assertEqual(page.texts(NAMES), ["do_wait+0x55"])
        page.type("#filter", "/(/")
        self.assertEqual((page.text("#row-count"), len(page.texts(NAMES))), ("not a valid pattern", 4))

    def assert_in_sight(self, selector):
        seen = self.browser.each(selector, IN_SIGHT)
        self.assertEqual(set(seen), {True}, selector)

    def test_a_narrow_window_shows_every_figure(self):
        self.resize(390)
        waiting = [blocked("a" * 60, 1, "b" * 60, 2)]
        for source in by_caller_and_task("f" * 90), shop(), two_locks(blocked=waiting):
            page = self.open(source)
            page.click("#rows td")
            self.search("e")
            self.assert_in_sight("#rows td.total")
            self.assert_in_sight("td, h2, h3, dd, summary, .caption, #matched, #histogram > div, #steps")
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth <= innerWidth"), True)

    def test_the_share_is_in_sight_and_sorts(self):
        self.resize(1280)
        page = self.open(by_caller_and_task("f" * 200, "t" * 15))
        self.assert_in_sight("#rows td")
        page.click("#all-figures")
        self.assertIn("p99 wait", page.texts("#headings th"))
        self.assert_in_sight("#rows .share")
        for shares in ["66.7%", "33.3%"], ["33.3%", "66.7%"]:
            page.click("#headings th")
            self.assertEqual((page.texts("[aria-sort]"), page.texts("#rows .share")), (["share"], shares))

    def test_the_figures_that_were_asked_for(self):
        page = self.open(SAMPLE, "-a", "caller", "-F", "wait_p99", "-k", "contended")
        self.assertEqual(page.texts("#headings th"), ["share", "type", "caller", "p99 wait", "waits"])
        self.assertEqual((page.texts("[aria-sort]"), page.texts("#extras")), (["waits"], []))

    def test_after_back_the_fields_and_the_view_agree(self):
        page = self.open(two_locks())
        for field in "#keys-holder", "#sides-holders", "#invert", "#all-figures":
            page.click(field)
        page.type("#filter", "flush")
        self.search("write_out")
        view = lambda: [page.texts(each) for each in ("#rows td", "#matched", "#flame-title", "#calls")]
        fields = lambda: page.each("input", "[e.value, e.checked]")
        before = view(), fields()
        self.assertEqual((page.texts(NAMES), page.text("#matched")), (["flush+0x2"], "matched 600.00 ms (50.0%)"))
        self.open(SAMPLE)
        page.back()
        page.settle()
        self.assertEqual((view(), fields()), before)

    def test_the_caption_names_every_key(self):
        page = self.open(by_caller_and_task())
        page.click("#rows td")
        self.assertEqual(page.text("#selection"), "Only type mutex, caller sell+0x1, tid 2, task worker")

    def test_all_shares_have_one_base(self):
        rows = [entry([ns], caller=name, stacks=[stack([ns], name)]) for name, ns in (("a", 500), ("b", 300), ("c", 200))]
        page = self.open(document("caller", rows), "-E", 2)
        self.assertEqual(page.texts("#rows .share"), ["50.0%", "30.0%"])
        self.assertEqual(page.text("#zoom"), "2 of 3 rows: 800 ns (80.0% of all waiting), 2 waits")
        page.point(*box(1, 0.9))
        self.assertIn("300 ns (30.0% of all waiting)", page.text("#tip"))
        page.click("#rows tr:nth-child(2)")
        self.assertEqual(page.text("#zoom"), "chosen: 300 ns (30.0% of all waiting), 1 wait")
        self.assertEqual(self.search("b"), "matched 300 ns (30.0%)")

    def test_the_shortcuts_work_wherever_the_focus_is(self):
        page = self.open(two_locks())
        for field in "#invert", "#all-figures", "#keys-task", "#sides-holders", "#headings button":
            with self.subTest(field):
                page.click(field)
                page.click(*box(1, 0.1))
                self.assertNotRegex(page.text("#zoom"), "^all: ")
                page.evaluate(f"document.querySelector('{field}').focus()")
                page.press("Escape")
                self.assertRegex(page.text("#zoom"), "^all: ")
                page.press("/")
                self.assertEqual((page.evaluate(FOCUS), page.each("#search", "e.value")), ("search", [""]))
        page.press("/")
        self.assertEqual(page.each("#search", "e.value"), ["/"])
        page.press("Escape")
        self.assertEqual((page.each("#search", "e.value"), page.text("#matched")), ([""], ""))

    def test_the_table_is_one_stop_with_arrow_keys_within(self):
        page = self.open(many_stacks(150))
        names = page.texts(NAMES)
        name_in_focus = lambda: page.evaluate("document.activeElement.querySelector('td.name')?.textContent")
        page.evaluate("document.getElementById('all-figures').focus()")
        for key, row in ("Tab", 0), ("ArrowDown", 1), ("End", 99), ("ArrowUp", 98):
            page.press(key)
            self.assertEqual(name_in_focus(), names[row])
        self.assertEqual(len(page.texts(NAMES)), 150)
        page.press("Enter")
        self.assertRegex(page.text("#selection"), f"caller {names[98]}$")
        for key in "Home", "ArrowRight", "ArrowRight", "ArrowRight", "Enter":
            page.press(key)
        self.assertEqual((page.texts("[aria-sort]"), page.texts(NAMES)[0]), (["caller"], "leaf0"))
        stops = []
        for _ in range(4):
            page.press("Tab")
            stops.append(page.evaluate(FOCUS))
        self.assertEqual(stops, ["select-all", "search", "invert", "flame"])

    def test_names_in_brackets_are_explained(self):
        owners = [entry([9 - i], owner=name, owner_tid=None) for i, name in enumerate(["[readers]", "[unknown]", "worker"])]
        page = self.open(document("owner", owners))
        self.assertEqual(page.texts("#row-terms dt"), ["[readers]", "[unknown] owner"])
        self.assertRegex(page.text("#row-terms"), "Readers held.*Try -a holder.*No owner.*Try -a owner,holder")
        self.assertIn("record it with -v or -a caller", page.text("#stacks-note"))
        self.assertEqual(page.texts("#other-terms dt"), ["[no stack]"])

        nameless = entry(caller="[unknown]", missing={"caller": "jit-without-map"}, stacks=[stack([1000], "f")])
        page = self.open(document("caller", [nameless]))
        self.assertEqual(page.texts("#row-terms dt"), ["[unknown]"])
        self.assertIn("JIT without a map", page.text("#gaps"))
        self.assertIn(page.text("#gaps"), self.report(source=self.source))
        self.assertEqual(self.open(by_caller_and_task()).texts(".terms dt, #names"), [])

    def test_an_empty_report_says_what_to_try(self):
        for meta, advice in (
            ({}, "trace for longer"),
            ({"scope": {"command": ["./server"]}}, "-u shows its own locks"),
            ({"scope": {"command": ["sleep", "1"]}}, "only sleep itself"),
            ({"filters": {"min_wait_ns": 5}}, "none passed the filters"),
        ):
            page = self.open(document("caller", [], **meta))
            self.assertIn(advice, said := page.text("#emptiness").lower())
            self.assertIn(f"lockstat: {said[:-1]}\n", self.result.stderr.lower())
        page = self.open(document("caller", [], stopped="before_start"))
        self.assertIn("stopped before its run began", page.text("#warnings"))

    def test_losses_and_deadlocks_are_on_the_page(self):
        profile = sample()
        profile["lost"].update(stack=1, slot=2000)
        cycle = [blocked("one", 1, "two", 2, deadlock=1), blocked("two", 2, "one", 1, deadlock=1)]
        profile["meta"]["blocked"] = [*cycle, blocked("three", 3, "[readers]", None)]
        page = self.open(profile, "-E", 2)
        notices = "1 wait without a stack.*2,000 waits dropped.*2 threads are waiting for each other.*kept 2 of"
        self.assertRegex(page.text(".notice"), notices)
        self.assertEqual(page.texts("#blocked tr.alarm td:nth-child(2)"), ["one (1)", "two (2)"])
        self.assertEqual(page.texts("#blocked td:nth-child(5)")[2], "[readers]")
        self.assertEqual(self.page.stat().st_mode & 0o777, 0o600)

    def test_names_stay_text(self):
        names = HOSTILE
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
        self.assert_nothing_was_injected()

    def test_no_waits_and_odd_meta(self):
        page = self.open(document("caller", [], scope=7, blocked=[None, 1, {"wait_ns": {"toString": 1}}]))
        self.assertIn("No wait was certainly for a lock", page.text("#headline"))
        self.assertEqual(page.texts(".notice, #waits, #totals"), [])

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


class Colours:
    """The case has a `scheme`, which its browser prefers."""

    # The contrast of an element's text with what is behind it, as WCAG defines that.
    CONTRAST = """{
        const channels = (colour) => colour.match(/[0-9.]+/g).map(Number);
        const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        const light = (rgb) => [0.2126, 0.7152, 0.0722].reduce((sum, w, i) => sum + w * linear(rgb[i] / 255), 0.05);
        let behind = e;
        while (channels(getComputedStyle(behind).backgroundColor)[3] === 0)
            behind = behind.parentElement;
        const ratio = light(channels(getComputedStyle(e).color)) / light(channels(getComputedStyle(behind).backgroundColor));
        return Math.max(ratio, 1 / ratio);
    }"""

    def test_the_scheme_is_followed_and_its_text_can_be_read(self):
        cycle = [blocked("one", 1, "two", 2, deadlock=1), blocked("two", 2, "one", 1, deadlock=1)]
        page = self.open(two_locks(blocked=cycle, truncated=True))
        page.click("#rows td")
        background = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/[0-9]+/g).map(Number)")
        for colour in background, page.evaluate(PIXEL)[:3]:
            self.assertEqual(max(colour) < 160, self.scheme == "dark", colour)
        texts = "h2, h3, p, dt, dd, th, td, li, code, label, .quiet, .caption, .labelled .cause"
        self.assertGreaterEqual(min(page.each(texts, self.CONTRAST)), 4.5)


class Chromium(Using, Colours, PageCase):
    scheme = "light"

    def test_a_change_of_scheme_redraws_the_flame_graph(self):
        page = self.open(SAMPLE, "-a", "caller")
        self.addCleanup(page.prefer, "light")
        self.assertGreater(max(page.evaluate(PIXEL)[:3]), 160)
        page.prefer("dark")
        self.assertLess(max(page.evaluate(PIXEL)[:3]), 160)


class ChromiumInTheDark(Colours, PageCase):
    scheme = "dark"

    def setUp(self):
        super().setUp()
        self.browser.prefer(self.scheme)
