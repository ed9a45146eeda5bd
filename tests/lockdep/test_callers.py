"""Callers in a kernel that has frame pointers and no ORC tables, and lockdep's own lock functions."""

import re

from tests.live import test_blame, test_blocked
from tests.live.support import GUEST, LiveCase, function


class Callers(LiveCase):
    def setUp(self):
        if GUEST != "lockdep":
            self.skipTest("this runs only under make test-lockdep")
        super().setUp()

    def test_no_row_is_named_after_a_lock_function(self):
        load = ["stress-ng", "-q", "--temp-path", self.tmp, "-t", 10, "--dir", 4, "--rename", 4, "--mmap", 2]
        profile = self.profile("-a", "caller,type", "--", *load)
        callers = {function(entry) for entry in profile["entries"]}
        self.assertIn("rwsem:W", {entry["type"] for entry in profile["entries"]})
        own = r"_*(down|up)_(read|write)|_*(do_)?raw_(spin|read|write)_lock|_*mutex_lock|lock_acquire|\[|0x"
        self.assertEqual([caller for caller in callers if re.match(own, caller)], [])


class AlreadyBlocked(test_blocked.AlreadyBlocked):
    """Their stacks are unwound by lockstat itself, as are those of sleeping holders."""


class Holders(test_blame.KernelLocks):
    pass
