"""The holder of each kind of kernel lock and what it was doing, with holds made by the test module."""

import os

from tests.live.support import function
from tests.vm.support import GuestCase, contend, in_thread

SLEEPING = ("mutex", "rtmutex", "rwsem_r", "percpu_r", "percpu_w", "semaphore", "folio", "bit")
TRACES_RELEASES = tuple(map(int, os.uname().release.split(".")[:2])) >= (7, 2)


class Holders(GuestCase):
    def main_rows(self, keys, play):
        """By the lock's name in the module, the row that has most of its wait."""
        tracer = self.tracer("-a", f"caller,{keys}", "--min-wait", "50ms", "-S", "known_take_")
        play()
        rows = [e for e in tracer.stop()["entries"] if function(e).startswith("known_take_")]
        return {function(e).removeprefix("known_take_"): e for e in reversed(rows)}

    def test_a_holder_that_never_sleeps_is_named_and_is_running(self):
        names = (*SLEEPING, "spinlock")
        rows = self.main_rows("holder,cause", lambda: [contend("hold", name, 200) for name in names])
        self.assertEqual({name: row["cause"] for name, row in rows.items()}, dict.fromkeys(names, "running"))
        for name, row in rows.items():
            is_known = name != "spinlock" or TRACES_RELEASES
            self.assertRegex(row["holder"], r"^(known_write|hold|release_\w+)[.+]" if is_known else r"^\[unknown\]$", name)
            self.assertEqual(row["holds"], int(is_known), name)

    def test_a_spinning_waiter_names_its_holder_without_causes_too(self):
        row = self.main_rows("holder", lambda: contend("hold", "mutex", 200))["mutex"]
        frames = [frame.get("function") for holder in row["stacks"][0]["holders"] for frame in holder["frames"]]
        self.assertIn("known_write", frames)

    def test_a_holder_that_sleeps_or_waits_for_io(self):
        def play():
            for name, verb in ("mutex", "doze"), ("rwsem_r", "read"), ("semaphore", "doze"):
                waiter = in_thread(f"wait {name}", 1, "waiter")
                in_thread(f"{verb} {name} 400", 0, "holder").join()
                waiter.join()

        rows = self.main_rows("holder,cause", play)
        causes = {name: row["cause"] for name, row in rows.items()}
        self.assertEqual(causes, {"mutex": "asleep", "rwsem_r": "io", "semaphore": "asleep"})
        for row in rows.values():
            self.assertRegex(row["holder"], r"^(known_write|rest|release_\w+)[.+]")
