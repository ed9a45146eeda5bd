"""Locks in a module's variables, and in slab caches that are merged or have been destroyed."""

from tests.vm.support import GuestCase, in_thread


class LockNames(GuestCase):
    def test_places_that_could_mislead(self):
        tracer = self.tracer("-a", "addr", "-Y", "semaphore", "--comm", "placer")
        in_thread("places", 0, "placer").join()
        found = {entry["lock"]: entry["contended"] for entry in tracer.stop()["entries"]}
        expected = {
            "known_empty": 1,
            "known_box+0x40": 2,
            "merged-3000+0x40": 3,
            None: 4,
            "known_later+0x40": 5,
            "kmalloc-4k+0x40": 6,
        }
        self.assertEqual(found, expected)
