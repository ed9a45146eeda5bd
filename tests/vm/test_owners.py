"""The owner of each kind of kernel lock, and a deadlock, made by the test module."""

import signal
import time

from tests.live.support import REALTIME, function
from tests.vm.support import GuestCase, contend, in_thread


class Owners(GuestCase):
    def test_each_kind_of_lock_that_has_an_owner_field(self):
        tracer = self.tracer("-a", "caller,owner", "--min-wait", "50ms", "-S", "known_take_")
        expected = dict.fromkeys(("mutex", "rtmutex", "rwsem_r"), "holder")
        expected |= dict.fromkeys(("semaphore", "spinlock"), "[unknown]")
        for name in expected:
            contend("hold", name, 1)
        entries = [e for e in tracer.stop()["entries"] if function(e).startswith("known_take_")]
        self.assertEqual({function(e).removeprefix("known_take_"): e["owner"] for e in entries}, expected)

    def test_opposite_orders_are_a_deadlock(self):
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: None))
        tracer = self.tracer("-o", "--comm", "forward", "--comm", "backward")
        forward, backward = in_thread("cross 0", 0, "forward"), in_thread("cross 1", 1, "backward")
        # However the test ends, or the guest would hang.
        self.addCleanup(backward.join)
        self.addCleanup(forward.join)
        self.addCleanup(signal.pthread_kill, forward.ident, signal.SIGUSR1)
        time.sleep(1)
        blocked = tracer.stop()["meta"]["blocked"]
        self.assertEqual(
            {(w["tid"], w["lock"], w["owner_tid"], w["deadlock"]) for w in blocked},
            {
                (forward.native_id, "known_mutex", backward.native_id, 1),
                (backward.native_id, "known_rwsem", forward.native_id, 1),
            },
        )

    if REALTIME:
        # There the kernel notices the cycle itself, and never lets either thread go.
        del test_opposite_orders_are_a_deadlock
