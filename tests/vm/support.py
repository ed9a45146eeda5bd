"""What the tests that only a guest may run share: they load a module, and change the machine."""

import os
import threading
from pathlib import Path

from tests.live.support import GUEST, LiveCase, load_module

COMMANDS = Path("/proc/known")


def in_thread(command, cpu, name):
    """Gives the module a command (see module/known.c) from a new thread of that name."""

    def run():
        os.sched_setaffinity(0, {cpu})
        Path("/proc/thread-self/comm").write_text(name)
        with COMMANDS.open("wb", buffering=0) as commands:
            commands.write(command.encode())

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def contend(verb, lock, ms):
    """One wait, on CPU 1 by a thread called `waiter`. Returns its id."""
    waiter = in_thread(f"wait {lock}", 1, "waiter")
    in_thread(f"{verb} {lock} {ms}", 0, "holder").join()
    waiter.join()
    return waiter.native_id


class GuestCase(LiveCase):
    def setUp(self):
        super().setUp()
        if not GUEST:
            self.skipTest("this changes the machine, so it runs only under make test-vm")
        load_module("known")

    def set_file(self, path, value):
        """Changes a sysctl or the like until the test ends."""
        path = Path(path)
        self.addCleanup(path.write_text, path.read_text())
        path.write_text(str(value))
