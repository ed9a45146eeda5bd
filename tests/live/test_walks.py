"""What the manual's two walks from a symptom to a fix say of their programs."""

import json
import subprocess

from tests.live.support import BY_THE_CLOCK, LiveCase, function, host_only
from tests.support import ROOT, TIMEOUT, words

EXAMPLES = ROOT / "tools" / "Documentation" / "examples"


class Walk(LiveCase):
    def build(self, name):
        command = ["cc", "-g", "-pthread", "-o", name, EXAMPLES / f"{name}.c"]
        subprocess.run(command, cwd=self.tmp, check=True, timeout=TIMEOUT)
        self.example = f"./{name}"

    def worst(self, *options):
        """The first row, over enough runs that one hiccup of the machine cannot be it."""
        return self.profile(*options, "--repeat", 3, "--", self.example, cwd=self.tmp)["entries"][0]

    def explanation(self, *arguments):
        return words(self.lockstat("explain", "--", self.example, *arguments, cwd=self.tmp).stdout)

    def assert_fixed(self, options, key, name):
        """Requires that the fix takes away nine tenths of that row's waits, and of the total."""
        commands = (self.example, f"{self.example} --fixed")
        options = (*options, "--repeat", 5, "-F", "contended", "--format", "json")
        diff = json.loads(self.lockstat("compare", *options, *commands, cwd=self.tmp).stdout)
        row = max(diff["rows"], key=lambda row: row["wait_total_ns"]["old"])
        self.assertEqual(row["key"][key], name)
        for change in (row["contended"], row["wait_total_ns"], diff["totals"]["wait_total_ns"]):
            self.assertLess(change["new"] * 10, change["old"], diff)


@host_only(BY_THE_CLOCK)
class KernelLockWalk(Walk):
    def setUp(self):
        super().setUp()
        self.build("render")

    def test_explain(self):
        self.assertRegex(self.explanation(), r" 1\. mm_struct\.mmap_lock \(rwsem\): .* held by (free_buffer|new_buffer|draw) ")

    def test_the_lock_and_the_code_come_first(self):
        self.assertEqual(self.worst("-a", "lock")["lock"], "mm_struct.mmap_lock")
        # How the page faults rank against the two system calls depends on the kernel.
        row = self.worst("-a", "caller", "-L", "mmap_lock", "-Y", "rwsem:W")
        self.assertRegex(function(row), "mmap|munmap")
        row = self.worst("-a", "ucaller", "-L", "mmap_lock")
        self.assertIn(row["ucaller"], ("new_buffer", "draw", "free_buffer"))

    def test_the_fix_takes_the_waits_away(self):
        self.assert_fixed(("-a", "lock", "-L", "mmap_lock"), "lock", "mm_struct.mmap_lock")


@host_only(BY_THE_CLOCK)
class MutexWalk(Walk):
    def setUp(self):
        super().setUp()
        self.build("prices")

    def test_explain(self):
        self.assertRegex(
            self.explanation(),
            r" 1\. price_lock .* waiting look_up_price .* held by refresh_price .* because asleep .* in usleep < fetch_price",
        )
        self.assertIn("Locks are not the problem.", self.explanation("--fixed"))

    def test_the_lock_and_the_code_come_first(self):
        row = self.worst("-u", "-a", "caller,lock")
        self.assertEqual((function(row), row["lock"]), ("look_up_price", "price_lock"))
        self.assertRegex(self.worst("-u", "-a", "holder")["holder"], r"^refresh_price\+")

    def test_the_fix_takes_the_waits_away(self):
        self.assert_fixed(("-u",), "caller", "look_up_price")
