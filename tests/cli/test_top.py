"""`lockstat top -i`, in a real terminal."""

import os
import signal

from tests.cli.perf_data import PerfCase
from tests.cli.profiles import SAMPLE, UNPRIVILEGED, document, entry
from tests.cli.test_perf_options import mixed
from tests.terminal import Terminal

COLOUR = r"\x1b\[3[1-7]m"


class Top(PerfCase):
    def browse(self, *args, source=SAMPLE, env=(), terminal=None):
        terminal = terminal or Terminal(self)
        terminal.top("-i", source, *args, prefix=(*UNPRIVILEGED, "env", *env))
        terminal.expect(r"waits/s[\s\S]*q quit")
        return terminal

    def test_refusals(self):
        self.refused(["top"], 2, "needs a terminal", "contention -I")
        self.refused(["top", "-i", SAMPLE, "-I", 1], 2, "--interval")
        self.refused(["top", "-i", SAMPLE, "--", "true"], 2, "runs nothing")
        terminal = Terminal(self)
        for args, env, status, message in (
            (["-a", "owner"], [], 2, "cannot answer -a owner"),
            ([], ["TERM=dumb"], 3, "type 'dumb'"),
            # ncurses leaks when it does not know the terminal.
            ([], ["TERM=unheard-of", "ASAN_OPTIONS=detect_leaks=0"], 3, "type 'unheard-of'"),
        ):
            terminal.top("-i", SAMPLE, *args, prefix=("env", *env))
            terminal.expect(message)
            terminal.expect_restored(status)

    def test_views_sorting_filtering_and_an_open_row(self):
        terminal = self.browse()
        terminal.expect(r"^! +2\.0 +99\.9% +1\.85 s .* mutex +pipe_ioctl\+0x32")
        terminal.press("Enter")
        terminal.expect(r"\[stacks\][\s\S]*^  pipe_ioctl\+0x32")
        terminal.press("Tab")
        terminal.expect(r"1\.07 s to +2\.15 s +1 █")
        terminal.press("Tab")
        terminal.expect(r"100\.0%.*ffff888000001000|\[lock\]")
        terminal.press("BSpace", "/", "COPY", "Enter")
        self.assertNotIn("pipe_ioctl", terminal.expect("/COPY: 1 of 4"))
        terminal.press("BSpace", "<")
        terminal.expect(r"\*waits/s")
        terminal.press("Left")
        terminal.expect(r"\[cgroup\][\s\S]*/app")
        terminal.press("?")
        terminal.expect("this help")
        terminal.press("q")
        terminal.expect_restored(0)

    def test_saving_asks_before_it_replaces(self):
        terminal, path = self.browse(), self.tmp / "kept.json"
        path.write_text("precious")
        terminal.press("S", "C-u", path.name, "Enter")
        terminal.expect("Replace it")
        terminal.press("n", "S", "C-u", "/dev/null", "Enter")
        terminal.expect("name a regular file")
        self.assertEqual(path.read_text(), "precious")
        terminal.press("S", "C-u", path.name, "Enter", "y")
        terminal.expect("saved 'kept.json'")
        self.assertEqual(self.report(source=path), self.report())

    def test_signals_restore_the_terminal(self):
        terminal = None
        for name, status in ("SIGINT", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGQUIT", 131):
            terminal = self.browse(terminal=terminal)
            os.kill(terminal.pid(), signal.Signals[name])
            terminal.expect_restored(status)

    def test_suspending_and_resizing(self):
        terminal = self.browse()
        terminal.press("C-z")
        terminal.expect_restored(128 + signal.SIGTSTP)
        terminal.enter("fg")
        terminal.expect("waits/s")
        terminal.tmux("resize-window", "-x", 30, "-y", 5)
        terminal.expect(r"^! +99\.9%")
        terminal.tmux("resize-window", "-x", 140, "-y", 30)
        terminal.expect(r"p99 +max +open")

    def test_colour_and_locales(self):
        rows = [entry(name="日本語", cgroup="/日本語", unfinished=1)]
        source = self.write(document("cgroup", rows))
        terminal = self.browse(source=source)
        terminal.expect("/日本語")
        self.assertRegex(terminal.screen("-e"), COLOUR)
        terminal.press("q")
        terminal.expect_restored(0)
        self.browse(source=source, env=["LC_ALL=C", "NO_COLOR=1"], terminal=terminal)
        terminal.press("Enter", "Tab")
        self.assertIn(r"/\xe6\x97\xa5", screen := terminal.expect("1 ####"))
        self.assertTrue(screen.isascii())
        self.assertNotRegex(terminal.screen("-e"), COLOUR)

    def test_perf_data_from_stdin(self):
        terminal = Terminal(self)
        feed = ("sh", "-c", f'exec "$@" < {self.save(mixed())}', "sh")
        terminal.top("-i", "-", "-a", "task", prefix=feed)
        terminal.expect(r"80\.0%.* 200 +server")
        terminal.press("q")
        terminal.expect_restored(0)
