"""The parts of the HTML report that say why: findings, causes, the longest waits and waiting over time."""

import re
import shlex

from tests.cli.profiles import SAMPLE, blocked, sample
from tests.cli.runs import MS
from tests.cli.test_causes import long_wait, part, table
from tests.support import words
from tests.viewers.html_case import HOSTILE, NAMES, PageCase, box, explained, two_locks

WIDTH_IN_PERCENT = "Math.round(100 * e.getBoundingClientRect().width / e.parentElement.getBoundingClientRect().width)"
SENTENCES = "#deadlock > *, #headline, article h3, article dt, article dd, #other-time :is(p, dt, dd)"


class Explaining:
    """test_html_firefox.py runs these too."""

    def bars(self, selector):
        return self.browser.each(f"{selector} .stacked .cause", f"[e.dataset.cause, {WIDTH_IN_PERCENT}]")

    def assert_says_what_explain_does(self, source, *args):
        page = self.open(source, *args, command="explain")
        text = self.lockstat("explain", "-i", self.source, *args).stdout
        # The page has the table in place of the first of these, and a longer list in place of the second.
        findings = re.split(r"\n(All of the waits|This profile does not say)", text)[0]
        self.assertEqual(words(" ".join(page.texts(SENTENCES))), words(findings))

    def test_the_findings_are_those_of_explain(self):
        cycle = [blocked("one", 1, "two", 2, deadlock=1), blocked("two", 2, "one", 1, deadlock=1)]
        quiet = explained(part(9, "f", "running"), cpu_time={"running_ns": 900 * MS, "runnable_ns": 70 * MS})
        five = explained(*(part(200 + n, "f", "running", lock=f"lock{n}", addr=hex(n + 1)) for n in range(5)))
        for source, args, count in (two_locks(blocked=cycle), [], 2), (quiet, [], 0), (five, [], 3), (five, ["-v"], 5):
            self.assert_says_what_explain_does(source, *args)
            self.assertEqual(len(self.browser.texts("article")), count)
        self.assert_says_what_explain_does(SAMPLE)

    def test_the_findings_are_of_all_rows_however_those_are_sorted_and_trimmed(self):
        whole = self.open(two_locks()).texts(f"{SENTENCES}, #causes")
        self.assertEqual(self.open(two_locks(), "-E", 1, "-k", "hold_max").texts(f"{SENTENCES}, #causes"), whole)
        self.assertEqual(len(self.browser.texts("article button")), 1)

    def test_what_a_profile_lacks_and_the_command_that_records_it(self):
        source = sample()
        source["meta"]["scope"] = {"command": ["./server", "a b"]}
        page = self.open(source, "-a", "caller")
        self.assertIn("All locks of one type", page.text("article h3"))
        self.assertRegex(page.text("#lacks"), "which locks.*which code held.*were doing.*over time.*longest")
        self.assertRegex(page.text("#lacks code"), r"^lockstat explain --format html --output \S+ -- ./server 'a b'$")
        self.assertEqual(page.texts("#why, #over-time, #longest, #sides, #keys"), [])
        self.assertRegex(self.open(table()).text("#lacks"), "not show the waiting over time or the longest single waits")
        self.assertEqual(self.open(two_locks()).texts("#lacks"), [])

    def test_causes_are_stacked_bars(self):
        page = self.open(two_locks())
        self.assertEqual(self.bars("article:first-child"), [["io", 60], ["preempted", 30], ["wakeup", 10]])
        self.assertEqual(self.bars("#why"), [["io", 50], ["preempted", 25], ["running", 17], ["wakeup", 8]])
        self.assertEqual(len(set(page.each("#why .stacked .cause", "getComputedStyle(e).backgroundColor"))), 4)
        page.click("#keys-holder")
        self.assertEqual(self.bars("#rows tr:first-child"), [["io", 67], ["preempted", 33]])
        self.assertEqual(page.each("#rows .stacked", WIDTH_IN_PERCENT), [75, 17, 8])
        page.click("#rows td")
        self.assertEqual(page.texts("#causes dt"), ["io", "preempted"])
        self.assertRegex(page.text("#causes dd"), r"^600.00 ms \(50.0%\): the holder was waiting for I/O. Move")

    def test_five_keys_are_shown_one_at_a_time(self):
        page = self.open(two_locks(), command="explain")
        self.assertEqual(page.texts(NAMES), ["reader+0x1"])
        for key in "addr", "caller", "task", "holder", "cause":
            page.click(f"#keys-{key}")
            rows = self.profile("-i", self.source, "-a", key)["entries"]
            self.assertEqual(page.texts("#rows .share"), [f"{row['wait_total_ns'] / (12 * MS):.1f}%" for row in rows])
        page.click("#rows tr:nth-child(2)")
        self.assertEqual(page.text("#selection"), "Only cause preempted")
        self.assertRegex(page.text("#zoom"), "^chosen: 300.00 ms")
        page.click("#keys-all-keys")
        self.assertEqual((page.text("#selection"), len(page.texts("#rows tr"))), ("All rows", 4))

    def test_a_finding_leads_to_its_waiters_and_holders_stacks(self):
        page = self.open(two_locks())
        page.click("article:nth-child(2) button")
        self.assertEqual(page.text("#selection"), "Only stats_lock (mutex)")
        page.type("#search", "add_up")
        self.assertEqual(page.text("#matched"), "no frame matches here, but some of the holders' do")
        page.click("#sides-holders")
        self.assertEqual(page.text("#matched"), "matched 200.00 ms (16.7%)")
        for level, name in (1, "running"), (2, "add_up"):
            page.click(*box(level))
            self.assertRegex(page.text("#zoom"), f"^{name}: 200.00 ms")
        self.assertEqual(self.open(two_locks(), "-a", "holder").texts("#flame-title, #sides"), ["Where the holders were"])

    def test_the_longest_waits_have_both_stacks(self):
        source = two_locks()
        source["longest"][1] |= {"unfinished": True, "holder_comm": None, "holder": "[none]", "cause": "wakeup"}
        source["longest"][1]["holder_stack"]["frames"] = []
        page = self.open(source)
        self.assertEqual(page.texts("summary strong"), [f"{ms}.00 ms" for ms in (600, 590, 580, 570, 560)])
        self.assertEqual(
            page.texts("[open] :is(h4, li)"),
            ["Waiter: client (8) in reader+0x1", "reader (kernel)", "Holder: flusher (9) in flush+0x2", "write_out (kernel)"],
        )
        page.click("summary")
        for key in "ArrowDown", "Enter", "Tab":
            page.press(key)
        self.assertRegex(page.text("[open]"), r"^590.00 ms.*\(unfinished\)wakeup.*Holder: \[none\]No stack was taken.$")
        page.press("Enter")
        self.assertEqual((len(page.texts("summary")), page.texts("#more-long-waits")), (7, []))
        self.assertEqual(len(self.open(source, "--longest", 2).texts("summary")), 2)

    def test_waiting_over_time(self):
        page = self.open(two_locks())
        # The run ends halfway through the last step, so its 400 ms are those of two threads.
        self.assertIn("peaked at 2, in the 200.00 ms from 800.00 ms", page.text("#peak"))
        self.assertEqual(page.each("#steps > div", WIDTH_IN_PERCENT), [40, 40, 20])
        heights = page.each("#steps .column", "Math.round(4 * e.offsetHeight / e.parentElement.offsetHeight)")
        self.assertEqual((heights, page.texts("#chart-scale span")), ([1, 3, 4], ["2", "1", "0"]))
        page.point("#steps")
        self.assertEqual(page.texts("#tip > *"), ["1.5 waiting on average", "600.00 ms of waiting in the 400.00 ms from 400.00 ms"])

    def test_odd_waiting_over_time(self):
        for steps in [], [0, 0]:
            self.assertEqual(self.open(two_locks() | {"over_time": {"step_ns": 5, "wait_ns": steps}}).texts("#over-time"), [])
        page = self.open(two_locks(duration_ns=0))
        self.assertIn("peaked at 1.5", page.text("#peak"))

    def test_names_stay_text_in_every_part(self):
        for name in HOSTILE:
            frames = {"frames": [{"function": name, "offset": 0, "dso": name}], "truncated": False, "skipped": [name]}
            texts = dict.fromkeys(["comm", "caller", "holder", "holder_comm", "cause", "kind", "time"], name)
            wait = long_wait(600, name, stack=frames, holder_stack=frames, **texts)
            rows = [part(600, name, cause, lock=name, place=name) | {"comm": name, "caller": name} for cause in ("io", name)]
            meta = {"scope": {"command": [name]}, "notes": [name], "blocked": [blocked(name, 1, name, 1, deadlock=1)]}
            source = explained(*rows, longest=[wait], **meta)
            del source["over_time"]
            page = self.open(source)
            for each in "#keys-cause", "#rows tr:nth-child(2)", "#sides-holders", "article button":
                page.click(each)
            page.point(*box(2, 0.25))
            parts = "#deadlock p", "article h3", "article dd", "#notices", "#rows", "#selection", "#tip", "summary", "h4", "li"
            self.assertEqual([each for each in parts if name not in page.text(each)], [])
            self.assertEqual(shlex.split(page.text("#lacks code"))[-1], name)
            self.assert_nothing_was_injected()
            page = self.open(explained(part(1, "f", "io"), sleeps=[{"call": name, "count": 1, "total_ns": 5}]))
            self.assertIn(f"asleep in {name}", page.text("#other-times"))
            self.assert_nothing_was_injected()


class Chromium(Explaining, PageCase):
    pass
