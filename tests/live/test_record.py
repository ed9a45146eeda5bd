"""record and --repeat: each run has its own waits, and only those."""

import json
import os
import signal

from tests import schema
from tests.live.support import GUEST, MUTEX, WORKLOAD, LiveCase, Tracer, Workload, rows, timed_waits
from tests.live.user_support import WAITS

# A COMMAND whose every run lasts until the test ends it.
ON_CUE = ("sh", "-c", "echo running >&2; read -r line")


def per_run(entries, figure):
    return [sum(run[figure] for run in runs) for runs in zip(*(e["runs"] for e in entries))]


def await_run(process):
    next(line for line in process.stderr if line == "running\n")


class Questions(LiveCase):
    def record(self, *words):
        saved = self.tmp / "saved.json"
        self.lockstat("record", "-o", saved, *words)
        return saved

    def test_by_holder_a_recording_has_the_holders_stacks(self):
        def stacks(profile):
            self.assertEqual(profile["meta"]["stacks_of"], "holder")
            first = profile["entries"][0]
            return first["name"], first["stacks"][0]["frames"]

        command = "--", WAITS, "hold=300", "mutex"
        saved = self.record("-u", "-a", "holder", *command)
        live = self.profile("-u", "-a", "holder", "-v", *command)
        self.assertEqual(stacks(self.profile("-i", saved, "-a", "holder", "-v")), stacks(live))
        waiters = self.profile("-i", saved, "-a", "caller")["entries"][0]["stacks"]
        self.assertEqual(self.only(waiters)["frames"][0]["function"], "wait_mutex")

    def test_a_recording_of_both_kinds_of_lock_answers_for_each(self):
        saved = self.record("--locks", "kernel,user", "--", "sh", "-c", f"{WAITS} mutex; {WORKLOAD} mutex")
        both = self.profile("-i", saved)["entries"]
        for space, words in ("user", ["-u"]), ("kernel", ["--locks", "kernel"]):
            profile = self.profile("-i", saved, *words)
            self.assertEqual(profile["entries"], [row for row in both if row["space"] == space])
            self.assertEqual((profile["meta"]["locks"], bool(profile["entries"])), ([space], True))


class Record(LiveCase):
    def test_runs_are_kept_and_warm_ups_are_not(self):
        result = self.lockstat(
            *("record", "-a", "addr", "--locks", "kernel,user", "--repeat", 2, "--warmup", 1),
            *("--fail-if", "wait_max>50ms", "--", WORKLOAD, "mutex", "--waiters", 2),
            cwd=self.tmp,
            status=1,
        )
        self.assertRegex(result.stderr, r"failed 'wait_max>50ms'.* pipe_ioctl.* in run \d of 2")
        saved = self.tmp / "lockstat.json"
        profile = json.loads(saved.read_text())
        self.assertEqual(profile["meta"]["aggregate"], ["caller", "task", "type", "addr"])
        self.assert_consistent(profile)
        self.assertEqual(
            sorted(row["tid"] for row in rows(profile, "pipe_ioctl") if row["type"] == MUTEX),
            sorted(wait["tid"] for wait in timed_waits(result.stdout)[2:]),
        )
        by_caller = self.profile("-i", saved, "-a", "caller", "-Y", MUTEX)
        self.assertEqual(per_run(rows(by_caller, "pipe_ioctl"), "contended"), [2, 2])
        if not GUEST:
            self.assertEqual(schema.problems(profile), [])

    def test_an_open_wait_is_in_each_run_that_it_spans_and_a_cut_run_is_left_out(self):
        workload = self.workload("mutex", "--pause", "armed,blocked,done")
        tid = workload.reach("armed")["waiters"][0]["tid"]
        process = self.spawn(
            *(self.program, "record", "-o", "-", "-p", workload.pid, "-Y", MUTEX),
            *("--repeat", 5, *ON_CUE),
        )
        await_run(process)
        workload.resume()
        workload.reach("blocked")
        Workload(process).resume()
        await_run(process)
        workload.resume()
        workload.reach("done")
        Workload(process).resume()
        await_run(process)
        tracer = Tracer(process)
        profile = tracer.stop(signal.SIGINT)
        waits = [row for row in rows(profile, "pipe_ioctl") if row["tid"] == tid]
        self.assertEqual(per_run(waits, "contended"), [1, 1])
        self.assertEqual(per_run(waits, "unfinished"), [1, 0])
        self.assertIn("stopped after 2 of 5 runs", tracer.stderr)
        self.assertEqual(profile["meta"]["stopped"], "in_repeats")

    def test_a_survivor_is_not_in_the_next_run_and_a_failure_ends_them(self):
        script = """
            if mkdir first; then
                "$0" mutex --pause start 0<>cue >log 2>&1 &
                until grep -qs start log; do sleep 0.05; done
            elif mkdir second; then
                echo >cue
                until grep -q done log; do sleep 0.05; done
                "$0" rwsem-read --hold 10
            else
                exit 7
            fi
        """
        os.mkfifo(self.tmp / "cue")
        profile = self.profile(
            *("--repeat", 5, "--fail-if", "total.contended>=0", "sh", "-c", script, WORKLOAD),
            cwd=self.tmp,
            status=4,
        )
        self.assertEqual(len(timed_waits((self.tmp / "log").read_text())), 1)
        self.assertEqual(rows(profile, "pipe_ioctl"), [])
        self.assertEqual(per_run(rows(profile, "iterate_dir"), "contended"), [0, 1])
        self.assertEqual((len(profile["runs"]), profile["meta"]["exit_status"]), (2, 7))
