"""A terminal for the tests of `lockstat top`: a shell in a tmux server of the test's own."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

PATIENCE = 30


class Terminal:
    def __init__(self, case, width=80, height=24):
        self.case = case
        self.socket = case.tmp / "tmux"
        # Unlike bash, dash does not mend the modes that a program leaves behind.
        shell = "exec env PS1='ready> ' ENV= LC_ALL=C.UTF-8 NO_COLOR= sh -i"
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", case.tmp, shell)
        case.addCleanup(self.close)
        self.expect("ready>")
        self.modes = self.stty()

    def close(self):
        """A sanitized program that the hang-up catches in its leak check would spin for ever."""
        shell = int(self.ask("pane_pid"))
        foreground = int(Path(f"/proc/{shell}/stat").read_text().rpartition(")")[2].split()[5])
        if foreground > 0 and foreground != shell:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(foreground, signal.SIGKILL)
        self.tmux("kill-server")

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *map(str, words)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        return subprocess.check_output(command, env=environment, timeout=PATIENCE).decode()

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def stty(self):
        return subprocess.check_output(["stty", "-g", "-F", self.ask("pane_tty")])

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, text):
        self.press("-l", text)
        self.press("Enter")

    def top(self, *args, prefix=()):
        script = self.case.tmp / "top.sh"
        words = shlex.join(map(str, (*prefix, self.case.program, "top", *args)))
        script.write_text(f"ulimit -c 0; echo $$ > pid; exec {words}\n")
        self.enter(f"printf '\\033[H\\033[2J'; sh {script.name}; echo status=$?")

    def pid(self):
        return int(Path(self.case.tmp / "pid").read_text())

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, pattern):
        """Returns the screen once it matches."""
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, screen := self.screen("-J"), re.MULTILINE):
            self.case.assertLess(time.monotonic(), deadline, f"no {pattern!r} in:\n{screen}")
            time.sleep(0.02)
        return screen

    def expect_restored(self, status):
        screen = self.expect(r"status=\d+")
        self.case.assertIn(f"status={status}\n", screen)
        self.case.assertEqual((self.ask("alternate_on"), self.ask("cursor_flag")), ("0", "1"))
        self.case.assertEqual(self.stty(), self.modes)
        return screen
