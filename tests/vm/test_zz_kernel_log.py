"""Named to run after everything else that the guest has been through."""

from tests.live.support import kernel_complaints
from tests.vm.support import GuestCase


class KernelLog(GuestCase):
    def test_the_kernel_has_complained_of_nothing(self):
        self.assertEqual(kernel_complaints(), [])
