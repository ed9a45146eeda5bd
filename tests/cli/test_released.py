"""Profiles that each release saved, which every later one must read whole."""

import json

from tests import schema
from tests.cli.profiles import SavedCase
from tests.support import DATA

RELEASED = sorted(DATA.glob("released-*/*"))


def documents(path):
    text = path.read_text()
    return text.splitlines() if path.suffix == ".jsonl" else [text]


def within(now, then):
    """What there is now, without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: within(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [within(a, b) for a, b in zip(now, then)]
    return now


class Released(SavedCase):
    def test_there_is_one_of_each_sort(self):
        sorts = {"plain", "repeated", "merged", "user-locks", "holders", "intervals"}
        self.assertLessEqual(sorts, {path.stem for path in RELEASED})

    def test_every_field_is_read(self):
        for path in RELEASED:
            for text in documents(path):
                with self.subTest(path.name):
                    then, now = json.loads(text), self.profile("-i", "-", input=text.encode())
                    self.assertEqual(within(now, then), then)
                    self.assertEqual(schema.problems(then), [])

    def test_every_command_takes_them(self):
        for path in RELEASED:
            saved = self.write(documents(path)[0].encode())
            total = json.loads(saved.read_text())["totals"]["wait_total_ns"]
            with self.subTest(path.name):
                for form in "text", "csv", "folded", "html", "pprof", "prometheus":
                    self.lockstat("contention", "-i", saved, "--format", form, "--output", self.tmp / form)
                    self.assertGreater((self.tmp / form).stat().st_size, 0)
                merged = json.loads(self.lockstat("merge", saved, saved).stdout)
                self.assertEqual(merged["totals"]["wait_total_ns"], 2 * total)
                self.assertIn("Gate passed", self.lockstat("diff", saved, saved, "--fail-above", "0%").stdout)

    def test_a_recording_without_its_holders_stacks_does_not_show_the_waiters_instead(self):
        path = DATA / "released-d0c7561" / "holders-recorded.json"
        result = self.lockstat("contention", "-i", path, "-a", "holder", "-v", "--format", "json")
        self.assertEqual({len(row["stacks"]) for row in json.loads(result.stdout)["entries"]}, {0})
        self.assertIn("no stacks of holders", result.stderr)
