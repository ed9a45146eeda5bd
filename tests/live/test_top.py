"""`lockstat top` on the running kernel, in a real terminal."""

import os
import signal

from tests.live.support import ANY_KERNEL, WORKLOAD, LiveCase, Workload, count, host_only, rows
from tests.live.user_support import PROGRAMS
from tests.terminal import Terminal


@host_only(ANY_KERNEL)
class Top(LiveCase):
    def test_a_command_is_followed_to_its_end_and_kept_off_the_screen(self):
        terminal = Terminal(self)
        script = f"{WORKLOAD} mutex --rounds 3; printf 'noise\\033[2J\\n' >&2; exit 7"
        terminal.top("-I", "100ms", "--", "sh", "-c", script)
        screen = terminal.expect(r"ENDED +whole run[\s\S]*█.* pipe_ioctl")
        self.assertNotIn("noise", screen)
        terminal.press("o")
        terminal.expect(r"noise\\x1b\[2J")
        terminal.press("S", "C-u", "run.json", "Enter", "q")
        self.assertIn("failed with exit status 7", terminal.expect_restored(4))
        self.assertEqual(count(rows(self.profile("-i", self.tmp / "run.json"), "pipe_ioctl")), 3)

    def test_a_deadlock_shows_while_it_lasts(self):
        workload = Workload(self.spawn(PROGRAMS / "blame", "deadlock", stderr=None))
        workload.reach("stuck")
        terminal = Terminal(self)
        terminal.top("-u", "-I", "100ms", "-p", workload.pid)
        terminal.expect(r"DEADLOCK of 2 threads[\s\S]*3 still waiting[\s\S]*^! ")
        terminal.press("p", "b")
        terminal.expect(r"PAUSED[\s\S]*forward \(\d+\) has waited .* for second_lock")
        os.kill(terminal.pid(), signal.SIGTERM)
        terminal.expect_restored(0)

    def test_a_command_that_cannot_start(self):
        terminal = Terminal(self)
        terminal.top("--", self.tmp / "absent")
        self.assertIn("cannot run", terminal.expect_restored(4))
