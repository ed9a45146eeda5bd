"""The README and the manual link to what is there, and show commands that lockstat would take."""

import re
import shlex

from tests.support import ROOT, Case

README = ROOT / "README.md"
PAGES = sorted((ROOT / "tools" / "Documentation").glob("*.md"))
FENCED = r"(?ms)^```.*?^```"


def links(text):
    return re.findall(r"\]\((?!\w+://)([^)\s]+)\)", text)


def anchors(page):
    """As code hosts make them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(FENCED, "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code(text):
    """Each line of a block of code, and each span of code in the prose."""
    fenced = [line for block in re.findall(FENCED, text) for line in block.splitlines()]
    rest = re.sub(FENCED, "", text)
    spans = [span.replace("\n", " ").replace("\\|", "|") for span in re.findall(r"`([^`]+)`", rest)]
    return fenced + re.findall(r"(?m)^    (.*)", rest) + spans


def commands(text):
    """The words after each `lockstat` that starts a command, up to a COMMAND or the shell's turn."""
    lines = code(text)
    for before, line in zip(["", *lines], lines):
        # The first line of top's screen starts like a command.
        if before.startswith("$ lockstat top"):
            continue
        for rest in re.findall(r"(?:^|[$|] |sudo |\bout/)lockstat ([a-z-].*)", line.strip()):
            words = shlex.split(rest, comments=True)
            ends = [i for i, word in enumerate(words) if re.fullmatch(r"--|[|&;]+|\d?>.*", word)]
            yield words[: min(ends, default=None)]


class Manual(Case):
    def test_links_resolve(self):
        for page in (README, *PAGES):
            for link in links(page.read_text()):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_files_that_it_names_are_there(self):
        named = {path for page in PAGES for path in re.findall(r"`((?:bpf|util|tools|tests)/[^` ]*)`", page.read_text())}
        self.assertIn("util/reader.c", named)
        self.assertEqual([path for path in named if not list(ROOT.glob(path.rstrip("/")))], [])

    def test_the_readme_lists_every_page(self):
        table = README.read_text().partition("\n## Manual\n")[2]
        listed = {ROOT / link for link in re.findall(r"(?m)^\| \[[^]]*\]\(([^)#]*)\)", table)}
        self.assertEqual(set(PAGES) - listed, set())

    def options(self, *subcommand):
        """From the help: whether each option takes a value."""
        found = {"--help": False, "-h": False}
        usage = self.lockstat(*subcommand, "--help").stdout
        for short, long, value in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)( \S)?", usage):
            found.update(dict.fromkeys((short, long), bool(value)))
        return found

    def test_commands_use_subcommands_and_options_that_exist(self):
        names = re.findall(r"(?m)^  (\w+)  ", self.lockstat("--help").stdout)
        known = {name: self.options(name) for name in names}
        known |= {"con": known["contention"]} | {option: {} for option in self.options()}
        shown = set()
        for page in (README, *PAGES):
            for name, *words in commands(page.read_text()):
                with self.subTest(page=page.name, command=[name, *words]):
                    self.assertIn(name, list(known))
                    self.assert_known(words, known[name])
                    shown.add(name)
        self.assertEqual(set(names) - shown, set())

    def assert_known(self, words, options):
        words = iter(words)
        for word in words:
            if match := re.match(r"--[\w-]+|-\w", word):
                self.assertIn(match[0], list(options))
                if options[match[0]] and match[0] == word:
                    next(words, None)
