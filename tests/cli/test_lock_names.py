"""Saved profiles by lock: regrouping, filtering, merging and comparing them."""

import json

from tests.cli.profiles import document, entry
from tests.support import SANITIZED, Case

CANDIDATES = ["apple.core", "pear.stalk"]
BY_ADDRESS = [
    entry([5000], addr="0xffff888000000010", lock="mm_struct.mmap_lock", type="rwsem:R"),
    entry([4000], addr="0xffff888000000020", lock="mm_struct.mmap_lock", type="rwsem:W"),
    entry([3000], addr="0xffff888000000028", lock="mm_struct.mmap_lock", type="spinlock"),
    entry([2000], addr="0xffff888000000030", lock="kmalloc-64+0x8", candidates=CANDIDATES),
    entry([100], addr="0xffff888000000040", lock=None),
    entry([200], addr="0xffff888000000050", lock=None),
]
BY_LOCK = [
    ("mm_struct.mmap_lock", "rwsem", 9000),
    ("mm_struct.mmap_lock", "spinlock", 3000),
    ("kmalloc-64+0x8", "mutex", 2000),
    ("[unnamed]", "mutex", 300),
]


def summary(profile):
    return [(e["name"], e["type"], e["wait_total_ns"]) for e in profile["entries"]]


class LockNames(Case):
    program = SANITIZED

    def setUp(self):
        super().setUp()
        self.addresses, self.locks = self.tmp / "addresses.json", self.tmp / "locks.json"
        self.addresses.write_text(json.dumps(document("addr", BY_ADDRESS)))
        self.lockstat("contention", "-i", self.addresses, "-a", "lock", "--save", self.locks)

    def test_instances_add_up_and_survive_a_file(self):
        profile = self.profile("-i", self.locks)
        self.assertEqual(summary(profile), BY_LOCK)
        self.assertEqual([e["lock"] for e in profile["entries"]][2:], ["kmalloc-64+0x8", None])
        self.assertEqual([e.get("candidates") for e in profile["entries"]], [None, None, CANDIDATES, None])
        self.assertNotIn("ffff888", self.locks.read_text())
        self.refused(["contention", "-i", self.locks, "-a", "addr"], 2, "-a lock,addr")

    def test_text_shows_candidates_only_when_verbose(self):
        plain = self.lockstat("contention", "-i", self.locks).stdout
        self.assertRegex(plain, r"type +lock\n\n.* rwsem +mm_struct.mmap_lock\n")
        self.assertNotIn("apple", plain)
        verbose = self.lockstat("contention", "-i", self.locks, "-v").stdout
        self.assertRegex(verbose, r"kmalloc-64\+0x8\n\s+candidates: apple.core, pear.stalk\n")

    def test_every_printed_name_and_perfs_spelling_is_a_filter(self):
        for path in (self.addresses, self.locks):
            for item, total in (("mmap_lock", 12000), ("kmalloc-64+0x8,[unnamed]", 2300)):
                profile = self.profile("-i", path, "-L", item)
                self.assertEqual(profile["totals"]["wait_total_ns"], total)
        self.refused(["contention", "-i", self.locks, "-L", "siglock"], 2, "no lock named 'siglock'")
        self.refused(["contention", "-i", self.locks, "-L", "0x10"], 2, "-a lock,addr")
        self.refused(["contention", "-i", self.locks, "-L", "&dentry"], 2, "when recording")

    def test_a_profile_by_address_merges_and_compares_with_one_by_lock(self):
        merged = self.tmp / "merged.json"
        self.lockstat("merge", "-o", merged, self.addresses, self.locks)
        doubled = [(name, kind, 2 * ns) for name, kind, ns in BY_LOCK]
        self.assertEqual(summary(self.profile("-i", merged)), doubled)
        for sides in ((self.addresses, self.locks), (self.locks, self.addresses)):
            diff = json.loads(self.lockstat("diff", "--format", "json", *sides).stdout)
            self.assertEqual(diff["meta"]["aggregate"], ["lock"])
            self.assertEqual(len(diff["rows"]), len(BY_LOCK))

    def test_damaged_candidates_are_refused(self):
        for candidates in ("apple.core", [7]):
            damaged = document("lock", [entry(lock="kmalloc-64+0x8", candidates=candidates)])
            self.locks.write_text(json.dumps(damaged))
            self.refused(["contention", "-i", self.locks], 3, "candidates")
