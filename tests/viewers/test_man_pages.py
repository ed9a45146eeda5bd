"""The man pages are sound roff, and say what --help says."""

import re
import subprocess

from tests.cli.profiles import SavedCase


class ManPages(SavedCase):
    def subcommands(self):
        names = re.findall(r"(?m)^  (\w+)  ", self.lockstat("--help").stdout)
        self.assertIn("contention", names)
        return names

    def page(self, *args):
        """As a reader sees it, with single spaces."""
        source = self.lockstat("--man", *args).stdout
        command = ["mandoc", "-Wwarning", "-Tutf8", "-Owidth=500"]
        result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return " ".join(re.sub(".\b", "", result.stdout).split())

    def test_each_has_all_of_its_help(self):
        for words in ([], *([name] for name in self.subcommands())):
            page = self.page(*words)
            if not words:
                page = page.replace(" OPTIONS ", " Options ")
            for piece in re.split(r"\n|  +", self.lockstat(*words, "--help").stdout):
                if piece != "Examples:":
                    self.assertIn(piece.removeprefix("Usage: ").removesuffix(":"), page)

    def test_the_first_leads_to_the_others(self):
        page = self.page()
        for name in self.subcommands():
            self.assertIn(f"lockstat-{name}(1)", page)
        self.assertRegex(page, "EXIT STATUS 0 .* 1 .* 2 .* 3 .* 4 .* 5 ")

    def test_names_that_the_help_has_no_room_for(self):
        self.assertRegex(self.page("contention"), "--type-filter .* pthread-rwlock:W.* --lock-filter")

    def test_a_letter_is_listed_once(self):
        self.assertEqual(re.findall(r"-o, --[\w-]+", self.page("record")), ["-o, --save"])

    def test_the_date_can_be_fixed(self):
        self.assertIn(" 1970-01-02 ", self.lockstat("--man", env={"SOURCE_DATE_EPOCH": "86400"}).stdout)

    def test_unknown_subcommand(self):
        self.refused(["--man", "contend"], 2, "'contend'")
