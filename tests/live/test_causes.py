"""Causes, holds, the longest waits and explain, against the workload's own account."""

import json
import os
import shlex
import subprocess
from collections import Counter
from datetime import datetime
from pathlib import Path

from tests import schema
from tests.live.support import BY_THE_CLOCK, GUEST, MS, MUTEX, Workload, events, host_only, load_module
from tests.live.user_support import PROGRAMS, UserCase, functions
from tests.support import OUT, TIMEOUT, words

CAUSES = PROGRAMS / "causes"
CGROUPS = Path("/sys/fs/cgroup")
TABLE = ["-u", "-L", "table_lock"]
POINTS = 0.1


def event(name, output):
    (found,) = events(output, name)
    return found


def shares(entries, key):
    total = sum(entry["wait_total_ns"] for entry in entries)
    found = Counter()
    for entry in entries:
        found[entry[key].split("+")[0]] += entry["wait_total_ns"] / total
    return found


def place_shares(entry):
    """By each function in the row's stacks."""
    found = Counter()
    for stack in entry["stacks"]:
        for name in set(functions(stack["frames"])):
            found[name] += stack["wait_total_ns"] / entry["wait_total_ns"]
    return found


class CauseCase(UserCase):
    def play(self, options, *command):
        result = self.lockstat("contention", "--format", "json", *options, "--", *command, prefix=self.stock)
        profile = json.loads(result.stdout)
        self.stderr = result.stderr
        self.assertEqual(profile["totals"]["wait_total_ns"], sum(e["wait_total_ns"] for e in profile["entries"]))
        if not GUEST:
            self.assertEqual(schema.problems(profile), [])
        return profile

    def play_accounted(self, *scene):
        """On a stalling machine the workload's account can miss much of the wait. It says so, and plays again."""
        # In an emulator, starting and ending the account of a hold takes milliseconds.
        longer = ["env", "LONG_HOLDS=1"] if GUEST else []
        for _ in range(3):
            profile = self.play([*TABLE, "-a", "holder,cause"], *longer, CAUSES, *scene)
            account = event("account", self.stderr)
            if account["unaccounted"] < 0.6 * POINTS * account["held"]:
                break
        return profile

    def assert_as_accounted(self, profile, rest):
        """`rest` is the cause of the time in which the holder was neither running nor runnable."""
        account = event("account", self.stderr)
        truth = Counter({cause: account[cause] for cause in ("running", "preempted", "wakeup")})
        truth[rest] += account["held"] - account["running"] - account["preempted"]
        found, total = shares(profile["entries"], "cause"), sum(truth.values())
        for cause in found | truth:
            self.assertAlmostEqual(found[cause], truth[cause] / total, delta=POINTS, msg=(cause, found, truth))

    def row(self, profile, cause):
        return max((e for e in profile["entries"] if e["cause"] == cause), key=lambda e: e["wait_total_ns"])

    def assert_spent_in(self, profile, cause, holder, place):
        row = self.row(profile, cause)
        self.assertEqual(row["holder"].split("+")[0], holder)
        self.assertGreater(place_shares(row)[place], 0.8, row["stacks"])


class EachCause(CauseCase):
    def check(self, cause, place, *scene, rest="asleep"):
        profile = self.play_accounted(*scene)
        self.assert_as_accounted(profile, rest)
        self.assert_spent_in(profile, cause, "update_table", place)
        return profile

    def test_running(self):
        self.check("running", "rehash", "running")

    def test_asleep(self):
        self.check("asleep", "ask_server", "asleep")

    def test_two_causes_in_one_hold_each_have_their_own_place(self):
        self.assert_spent_in(self.check("asleep", "ask_server", "mixed"), "running", "update_table", "rehash")

    def test_preempted(self):
        profile = self.play([*TABLE, "-a", "holder,cause"], CAUSES, "preempted")
        self.assert_as_accounted(profile, "asleep")
        self.assertEqual((profile["entries"][0]["cause"], profile["totals"]["wait_throttled_ns"]), ("preempted", 0))

    def test_io(self):
        if GUEST:
            load_module("known")
            path = Path("/proc/known")
        else:
            # The scratch directory may be in memory.
            path = OUT / f"block-{os.getpid()}"
            self.addCleanup(path.unlink)
            with path.open("wb") as file:
                file.write(os.urandom(4 << 20))
                file.flush()
                os.fsync(file.fileno())
        self.check("io", "read_from_disk", "io", path, rest="io")

    def test_another_lock_whose_holder_gets_the_blame(self):
        profile = self.play_accounted("lock")
        self.assert_as_accounted(profile, "lock")
        self.assert_spent_in(profile, "lock", "rebuild_index", "look_up_index")
        holds = Counter()
        for entry in profile["entries"]:
            holds[entry["holder"].split("+")[0]] += entry["holds"]
        self.assertEqual(+holds, {"update_table": 5})

    def test_wakeup(self):
        profile = self.play([*TABLE, "-a", "holder,cause"], CAUSES, "wakeup")
        first = profile["entries"][0]
        self.assertEqual((first["cause"], first["holder"]), ("wakeup", "[none]"))
        # The two accounts differ only by the rounds in which the waiter was preempted inside its call.
        account = event("account", self.stderr)
        self.assertGreater(account["wakeup_undisturbed"], 0)
        self.assertGreaterEqual(first["wait_total_ns"], (1 - POINTS) * account["wakeup_undisturbed"])
        self.assertLessEqual(first["wait_total_ns"], (1 + POINTS) * account["wakeup"])

    def limited_cgroup(self):
        """Its tasks get 5 ms of CPU time in every 50 ms."""
        controllers = CGROUPS / "cgroup.subtree_control"
        if GUEST:
            controllers.write_text("+cpu")
        if controllers.exists() and "cpu" in controllers.read_text().split():
            parent, limits = CGROUPS, {"cpu.max": "5000 50000"}
        elif (CGROUPS / "cpu" / "cpu.cfs_quota_us").exists():
            parent, limits = CGROUPS / "cpu", {"cpu.cfs_period_us": "50000", "cpu.cfs_quota_us": "5000"}
        else:
            self.skipTest("no cgroup here can have a CPU limit")
        cgroup = parent / f"lockstat-throttled-{os.getpid()}"
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        for name, value in limits.items():
            (cgroup / name).write_text(value)
        return cgroup

    def test_a_throttled_holder_is_preempted_and_explain_says_why(self):
        cgroup, saved = self.limited_cgroup(), self.tmp / "saved.json"
        enter = f"echo $$ >{cgroup}/cgroup.procs && exec {CAUSES} running"
        result = self.lockstat("explain", "--save", saved, "--", "sh", "-c", enter)
        self.assertRegex(words(result.stdout), r"because preempted \d+%: .* throttled by its cgroup's CPU limit for \d+%")
        profile = self.profile("-i", saved, "-L", "table_lock", "-a", "cause")
        account = event("account", result.stdout)
        row = self.row(profile, "preempted")
        share = shares(profile["entries"], "cause")["preempted"]
        self.assertAlmostEqual(share, 1 - account["running"] / account["held"], delta=POINTS)
        self.assertGreater(row["wait_throttled_ns"], 0.8 * row["wait_total_ns"])

    def test_a_kernel_mutex_whose_holder_sleeps(self):
        profile, _ = self.trace(["-a", "holder,cause", "-Y", MUTEX, "-S", "pipe_ioctl"], "mutex", "--hold", 300)
        first = profile["entries"][0]
        self.assertRegex(first["holder"], "pipe_read")
        self.assertEqual((first["cause"], first["holds"]), ("asleep", 1))
        self.assertGreater(place_shares(first)["handle_userfault"], 0.8)
        self.assertGreater(first["wait_total_ns"], 0.9 * profile["totals"]["wait_total_ns"])


class HandOffs(CauseCase):
    def test_a_file_locks_slow_holder_gets_the_blame(self):
        profile = self.play(["-u", "-Y", "file-lock", "-a", "holder"], CAUSES, "flock", self.tmp / "file")
        found = shares(profile["entries"], "holder")
        # An emulator is slow to wake a thread, and that time is nobody's.
        self.assertGreater(found["slow_holder"], 0.9 * (1 - found["[none]"] if GUEST else 1), found)


class Explain(CauseCase):
    def test_a_program_that_was_stuck_before_the_run(self):
        workload = Workload(self.spawn(CAUSES, "stuck", stderr=None))
        workload.reach("stuck")
        text = words(self.lockstat("explain", "-p", workload.pid, "-d", 0.3).stdout)
        self.assertRegex(text, r"1\. table_lock \(pthread-mutex\).* waiting read_table .* held by wait_for_operator ")
        self.assertRegex(text, rf"because asleep .* wait_for_operator .* so far at .* behind writer \({workload.pid}\)")

    def test_a_deadlock_comes_first(self):
        workload = Workload(self.spawn(PROGRAMS / "blame", "deadlock", stderr=None))
        tids = workload.reach("stuck")
        lines = self.lockstat("explain", "-p", workload.pid, "-d", 0.3).stdout.splitlines()
        self.assertEqual(lines[0], "Deadlock: 2 threads are waiting for each other.")
        self.assertRegex("\n".join(lines[1:3]), rf"forward \({tids['forward']}\) .* second_lock .* backward \({tids['backward']}\)")

    def test_a_program_without_locks_is_told_where_its_time_went(self):
        text = self.lockstat("explain", "--", "sleep", 1).stdout
        self.assertTrue(text.startswith("Locks are not the problem."), text)
        self.assertRegex(text, r"\n +(1\.\d+ s|99\d\.\d+ ms)  asleep in clock_nanosleep\n")


@host_only(BY_THE_CLOCK)
class HostOnly(CauseCase):
    def test_holds_are_timed_within_a_twentieth(self):
        profile = self.play([*TABLE, "-a", "holder"], CAUSES, "mixed")
        account, row = event("account", self.stderr), profile["entries"][0]
        self.assertEqual(row["holds"], account["holds"])
        for figure, truth in ("total", account["held"]), ("avg", account["held"] / account["holds"]), ("max", account["longest"]):
            self.assertAlmostEqual(row[f"hold_{figure}_ns"] / truth, 1, delta=0.05, msg=figure)

    def test_one_stall_among_very_many_waits_is_the_first_of_the_longest(self):
        profile = self.play(["-u", "--longest", 3], CAUSES, "stall")
        stall, first = event("stall", self.stderr), profile["longest"][0]
        self.assertGreater(profile["totals"]["contended"], 1000)
        self.assertEqual((len(profile["longest"]), profile["lost"]["total"]), (3, 0))
        self.assertEqual((first["lock"], first["cause"], first["holder_tid"]), ("table_lock", "asleep", stall["tid"]))
        self.assertEqual(first["wait_ns"], profile["totals"]["wait_max_ns"])
        self.assertEqual(functions(first["holder_stack"]["frames"])[:2], ["rotate_file", "append"])
        self.assertEqual(functions(first["stack"]["frames"])[:2], ["append", "keep_appending"])
        end = datetime.fromisoformat(first["time"]).timestamp() * 1e9 + first["wait_ns"]
        self.assertAlmostEqual(end, stall["time_ns"] + 300 * MS, delta=50 * MS)

    def test_intervals_have_causes_and_the_longest_waits(self):
        saved = self.tmp / "saved.json"
        self.lockstat("contention", *TABLE, "-a", "cause", "--longest", 2, "-I", "50ms", "--save", saved, "--", CAUSES, "asleep")
        profile = json.loads(saved.read_text())
        self.assertGreater(shares(profile["entries"], "cause")["asleep"], 0.9)
        self.assertEqual([wait["cause"] for wait in profile["longest"]], ["asleep"] * 2)

    def test_each_command_that_explain_offers_shows_the_finding(self):
        saved = self.tmp / "it's saved.json"
        for options in [], ["--save", saved]:
            text = self.lockstat("explain", *options, "--", CAUSES, "asleep").stdout
            self.assertRegex(
                words(text),
                r"1\. table_lock \(pthread-mutex\).* waiting read_table .* held by update_table \d+%, with 5 holds"
                r".* because asleep \d+%: the holder was sleeping, in \w+ < ask_server < update_table",
            )
            offered = [shlex.split(line[line.index("lockstat contention") :]) for line in text.splitlines() if "lockstat contention" in line]
            shown = [subprocess.run([self.program, *each[1:]], capture_output=True, text=True, check=True, timeout=TIMEOUT) for each in offered]
            self.assertIn("ask_server", shown[0].stdout)
        self.assertTrue(text.endswith(self.lockstat("explain", "-i", saved).stdout))
