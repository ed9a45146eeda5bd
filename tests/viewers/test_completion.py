"""Completion: what lockstat offers, and what Tab then does in real shells."""

import os
import re
import shutil
import subprocess

from tests.cli.profiles import SavedCase
from tests.support import ROOT, Case
from tests.terminal import Terminal

RULES = ROOT / "util" / "runtime" / "builtin.rules"
SCRIPTS = ROOT / "tools" / "scripts"


class Candidates(SavedCase):
    def offered(self, *words):
        result = self.lockstat("--complete", *words)
        self.assertEqual(result.stderr, "")
        return [line.split("\t")[0] for line in result.stdout.splitlines()[1:]]

    def test_options_are_those_of_the_help(self):
        subcommands = re.findall(r"(?m)^  (\w+)  ", self.lockstat("--help").stdout)
        self.assertEqual(self.offered(""), sorted([*subcommands, "help"]))
        for name in subcommands:
            listed = re.findall(r"(?m)^  (?:-\w, |    )(--[\w-]+)", self.lockstat(name, "--help").stdout)
            self.assertEqual(self.offered(name, "--"), sorted([*listed, "--help"]))

    def test_options_in_place_of_a_subcommand(self):
        listed = re.findall(r"(?m)^  (--\w+)", self.lockstat("--help").stdout)
        self.assertIn("--man", listed)
        self.assertEqual(self.offered("--"), sorted(listed))
        for option in listed:
            self.assertIn("lockstat", self.lockstat(option).stdout)

    def test_values_are_those_that_are_taken(self):
        for words in ("con -a", "con -k", "con -F", "con -Y", "con --format", "diff --format", "doctor --format"):
            with self.subTest(words):
                refusal = self.lockstat(*words.split(), "?", status=2).stderr
                known = re.search(r"(?:use|takes) (.*?)(?: \(|$)", refusal)[1].split(", ")
                if words == "con -Y":
                    known = {*known, *re.findall(r"(?m)^lock (\S+)", RULES.read_text())}
                offered = self.offered(*words.split(), "")
                self.assertEqual([word for word in offered if ":" not in word], sorted(known))
        self.lockstat("con", "-Y", ",".join(self.offered("con", "-Y", "")), "--help")

    def test_lists_in_the_help_are_whole(self):
        for name, option in (("con", "--aggregate"), ("con", "--field"), ("con", "--format"), ("diff", "--format")):
            text = re.search(rf"{option} .*(\n {{32}}.*)*", self.lockstat(name, "--help").stdout)[0]
            self.assertLessEqual(set(self.offered(name, option, "")), set(re.findall(r"\w+", text)))

    def test_every_file_is_completed(self):
        for name in self.offered("help", ""):
            for option in re.findall(r"(--[\w-]+) FILE", self.lockstat(name, "--help").stdout):
                self.assertEqual(self.lockstat("--complete", name, option, "").stdout, "files 0\n")

    def test_tasks(self):
        for option in ("-p", "--tid"):
            self.assertIn(str(os.getpid()), self.offered("con", option, "1,"))

    def test_mistakes_are_passed_over_and_nothing_is_done(self):
        words = ("con", "--bad", "-Z", "-h", "--hist=1", "-E", "0", "--save", self.tmp / "file", "-a", "ta")
        self.assertEqual(self.offered(*words), ["task"])
        self.assertEqual(os.listdir(self.tmp), [])
        for words in (["bad", ""], ["con", "-d", ""], ["con", "-d", "--"], ["con", "--hist="], ["help", "top", ""]):
            self.assertEqual([word for word in self.offered(*words) if word[0] != "-"], [])


class InShell:
    """Types a line and a Tab, and then reads back the words that the shell would run it with."""

    def setUp(self):
        super().setUp()
        (self.tmp / "bin").mkdir()
        (self.tmp / "bin" / "lockstat").symlink_to(self.program)
        (self.tmp / "bin" / "a-benchmark").symlink_to(shutil.which("true"))
        (self.tmp / "some profile.json").touch()
        shutil.copy(SCRIPTS / "completion.zsh", self.tmp / "bin" / "_lockstat")
        self.terminal = Terminal(self, width=200, height=100)
        self.terminal.enter(f"PATH=$PWD/bin:$PATH HOME=$PWD HISTFILE= exec {self.shell}")
        self.terminal.enter(f"{self.set_up}; PS1='> '; show() {{ printf '<%s>' \"$@\"; echo; }}; show ready")
        self.terminal.expect("<ready>")
        self.lines = 0

    def completed(self, typed, then=""):
        self.lines += 1
        self.terminal.press("-l", f"{typed}\t{then}\x01show {self.lines} \r")
        shown = re.search(rf"<{self.lines}><(.*)>", self.terminal.expect(rf"<{self.lines}><.*>"))
        return shown[1].split("><")

    def test_words(self):
        for typed, then, last in (
            ("lockstat conte", "x", ["contention", "x"]),
            ("~/bin/lockstat help doc", "", ["doctor"]),
            ("lockstat con --fail-o", "", ["--fail-on-loss"]),
            ("lockstat con -a uc", "", ["-a", "ucaller"]),
            ("lockstat con -qatask,ho", "", ["-qatask,holder"]),
            ("lockstat con --key=contended,wait_to", "", ["--key=contended,wait_total"]),
            ("lockstat con --format=h", "", ["--format=html"]),
            ("lockstat con --locks kernel,u", "", ["kernel,user"]),
            ("lockstat con -Y rwsem:R,spi", "", ["rwsem:R,spinlock"]),
            ("lockstat con -Y mutex,rwsem:W", "x", ["mutex,rwsem:W", "x"]),
            ("lockstat con --fail-if wait_p9", "'>1s'", ["wait_p99>1s"]),
            ("lockstat con -a 'task,uc", "", ["task,ucaller"]),
            ("lockstat diff --format=text --format m", "", ["markdown"]),
            ("lockstat diff --fail-above wait_p9", "=5%", ["wait_p99=5%"]),
            ("lockstat con -i som", "", ["some profile.json"]),
            ("lockstat con --input=som", "", ["--input=some profile.json"]),
            ("lockstat record -o som", "", ["some profile.json"]),
            ("lockstat merge a.json som", "", ["some profile.json"]),
            ("lockstat con -d som", "", ["som"]),
            ("lockstat con --format=json -- a-bench", "", ["a-benchmark"]),
            ("lockstat con -o a-bench", "", ["a-benchmark"]),
            ("lockstat con -- a-benchmark -a som", "", ["-a", "some profile.json"]),
            ("lockstat compare true a-bench", "", ["a-benchmark"]),
        ):
            self.assertEqual(self.completed(typed, then)[-len(last) :], last, typed)

    def test_a_name_is_quoted(self):
        name = "zq $(x) a:b"
        (self.tmp / name).symlink_to(shutil.which("cat"))
        with subprocess.Popen([self.tmp / name], stdin=subprocess.PIPE):
            self.assertEqual(self.completed("lockstat top --comm zq")[-1], name)


class Bash(InShell, Case):
    shell = "bash --norc"
    set_up = f". {SCRIPTS}/completion.bash"


class BashWithItsCompletionPackage(Bash):
    set_up = f". /usr/share/bash-completion/bash_completion; {Bash.set_up}"

    def test_a_command_has_its_own_completion(self):
        self.assertEqual(self.completed("lockstat con --format=json -- lockstat doc")[-1], "doctor")


class Zsh(InShell, Case):
    shell = "zsh -f"
    set_up = "bindkey -e; fpath+=(~/bin); autoload compinit; compinit -uD"
    test_a_command_has_its_own_completion = BashWithItsCompletionPackage.test_a_command_has_its_own_completion
