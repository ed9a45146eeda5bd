"""The locks that only the scheduler shows, and waits from before the run, made by the test module."""

import signal
import time
from pathlib import Path

from tests.live.support import MS, eventually, rows
from tests.vm.support import GuestCase, in_thread
from tests.vm.test_lock_types import LOCKS

# The module's name for each wait, with the lock's name and the type reported.
SLEEPING = {
    "folio": ("folio.flags", "folio-lock"),
    "buffer": ("buffer_head.b_state", "bit-lock"),
    "bit": ("known_bits", "bit-lock"),
    "percpu_after_r": ("known_percpu", "pcpu-sem:W"),
}
FOR_THE_DISK = ["unread", "buffer_io"]


def is_asleep(thread):
    task = Path(f"/proc/self/task/{thread.native_id}")
    return "known_take_" in (task / "stack").read_text() and ") D " in (task / "stat").read_text()


class SleepingLocks(GuestCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: None))

    def block(self, name):
        """Returns a waiter that is asleep, and a function that lets it go."""
        holder, waiter = in_thread(f"keep {name}", 0, "holder"), in_thread(f"wait {name}", 1, "waiter")

        def release():
            if holder.is_alive():
                signal.pthread_kill(holder.ident, signal.SIGUSR1)
            holder.join()
            waiter.join()

        self.addCleanup(release)
        eventually(lambda: is_asleep(waiter))
        return waiter, release

    def test_each_is_timed_once_and_a_wait_for_the_disk_is_none(self):
        tracer = self.tracer("-a", "caller,addr,task,holder", "--comm", "waiter")
        timed = {}
        for name in [*SLEEPING, *FOR_THE_DISK]:
            start = time.monotonic_ns()
            _, release = self.block(name)
            time.sleep(0.2)
            release()
            timed[name] = time.monotonic_ns() - start
        profile = tracer.stop()
        for name, expected in SLEEPING.items():
            with self.subTest(name):
                parts = [e for e in rows(profile, f"known_take_{name}") if e["type"] == expected[1]]
                # That writer also waits for an RCU grace period, which has no holder.
                entry = parts[0] if name == "percpu_after_r" else self.held(parts)
                self.assertEqual((entry["lock"], entry["type"]), expected)
                self.assert_as_timed(sum(part["wait_total_ns"] for part in parts), timed[name], 200 * MS)
                if name != "percpu_after_r":
                    self.assertEqual(entry["contended"], 1)
                    self.assertRegex(entry["holder"], r"^(release_|keep|known_write)")
        everything = {"entries": profile["entries"] + profile["unsure"]}
        for name in FOR_THE_DISK:
            self.assertEqual([e for e in rows(everything, f"known_take_{name}") if e["wait_max_ns"] > 100 * MS], [])
        in_write = next(sleep for sleep in profile["meta"]["sleeps"] if sleep["call"] == "write")
        self.assertGreaterEqual(in_write["total_ns"], 400 * MS)

    def test_those_that_queue_behind_a_waiter_for_the_disk_wait_for_the_disk_too(self):
        tracer = self.tracer("-a", "caller,task", "--comm", "waiter")
        for name in "buffer_io", "buffer":
            _, release = self.block(name)
            others = [in_thread(f"wait {name}", cpu, "waiter") for cpu in (2, 3)]
            eventually(lambda: all(map(is_asleep, others)))
            time.sleep(1)
            release()
            for thread in others:
                thread.join()
        long = [e["caller"].split("+")[0] for e in tracer.stop()["entries"] if e["wait_max_ns"] >= 1000 * MS]
        self.assertEqual(long, ["known_take_buffer"] * 3)

    def test_each_kind_that_was_already_blocked(self):
        """Those that test_blocked.py cannot make."""
        for name in ("semaphore", "rtmutex", "percpu_r", "percpu_after_r", "bit"):
            with self.subTest(name):
                waiter, release = self.block(name)
                # It goes on to sleep for the readers after a grace period.
                eventually(lambda: "rcu_sync" not in Path(f"/proc/self/task/{waiter.native_id}/stack").read_text())
                profile = self.tracer("-a", "caller,addr", "--tid", waiter.native_id).stop()
                release()
                entry = self.only(rows(profile, f"known_take_{name}"))
                self.assertEqual((entry["lock"], entry["type"], entry["unfinished"]), (*(LOCKS | SLEEPING)[name], 1))
