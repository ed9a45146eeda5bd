"""A table needs only each wait's caller, and must get the one that the whole stack gives."""

import csv
import re
import signal
from collections import Counter

from tests.live.support import GUEST, IS_ARM64, WORKLOAD, LiveCase, Tracer, function
from tests.support import TIMEOUT

SECONDS = 2 if GUEST else 1


class ShortStacks(LiveCase):
    def in_table_and_profile(self, *options):
        """Traces one load twice at once. Returns the waits of each lock and caller, as each tracer counted them."""
        load = self.spawn("sh", "-c", f"read go; {WORKLOAD} churn --seconds {SECONDS} > /dev/null; echo; read go")
        options = ["-p", load.pid, "--children", "-a", "lock,caller", "-Y", "mutex,rwsem,rtmutex", *options]
        whole = self.tracer(*options)
        short = Tracer(self.spawn(self.program, "contention", "--format", "csv", *options)).wait_until_tracing()
        print(file=load.stdin, flush=True)
        load.stdout.readline()
        short.process.send_signal(signal.SIGINT)
        table, profile = Counter(), Counter()
        output, messages = short.process.communicate(timeout=TIMEOUT)
        for row in csv.DictReader(output.splitlines()):
            table[row["lock"], row["caller"]] += int(row["contended"])
        for entry in whole.stop()["entries"]:
            profile[entry["lock"], entry["caller"]] += entry["contended"]
        self.skipped = sum(map(int, re.findall(r"skipped (\d+) lock event", messages + whole.stderr)))
        return table, profile

    def assert_alike(self, table, profile):
        """The kernel may skip an event for one tracer alone, and the shell may wait once as each starts or stops."""
        self.assertGreater(profile.total(), 50)
        self.assertLessEqual(((table - profile) + (profile - table)).total(), self.skipped + 2, (table, profile))

    def test_a_table_has_the_locks_and_callers_of_a_profile(self):
        self.assert_alike(*self.in_table_and_profile())

    def test_a_skipped_frame_needs_the_one_beyond_it(self):
        table, profile = self.in_table_and_profile("--skip-frame", "vm_mmap_pgoff")
        self.assert_alike(table, profile)
        self.assertFalse([caller for _, caller in table if caller.startswith(("vm_mmap_pgoff", "["))], table)

    def test_no_short_stack_is_wrong(self):
        for keys in "caller", "lock,caller":
            with self.subTest(keys):
                load = [WORKLOAD, "churn", "--seconds", SECONDS]
                messages = self.lockstat("contention", "--self-check", "-a", keys, "--", *load).stderr
                found = re.search(r"self-check: (\d+) stacks? from the shortcut checked, (\d+) wrong; (\d+)", messages)
                checked, wrong, unwound = map(int, found.groups())
                self.assertEqual(wrong, 0)
                # arm64 has no shortcut.
                self.assertEqual(checked > unwound, not IS_ARM64, messages)

    def test_a_saved_profile_keeps_whole_stacks(self):
        saved = self.tmp / "saved.json"
        self.lockstat("contention", "--save", saved, "--", WORKLOAD, "churn", "--seconds", SECONDS)
        entries = [entry for entry in self.profile("-i", saved)["entries"] if function(entry) == "vm_mmap_pgoff"]
        self.assertGreater(min(len(stack["frames"]) for entry in entries for stack in entry["stacks"]), 1)
