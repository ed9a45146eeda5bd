"""Each filter gives the matching waits of the unfiltered report, under every key."""

from tests.live.support import KINDS, MUTEX, LiveCase, count, function, mutex_rows, rows

KEYS = ["caller", "task", "addr", "process", "cgroup", "type"]


class Filters(LiveCase):
    def watch(self, argument_lists, load):
        """The profiles of tracers that all watch what load() does, in threads named `subject`."""
        tracers = self.tracers(*([*arguments, "--comm", "subject"] for arguments in argument_lists))
        load()
        return [tracer.stop() for tracer in tracers]

    def subject(self, kind, *more):
        return self.workload(kind, "--name", "subject", *more)

    def test_each_key_with_each_filter(self):
        # One lock, which all the filters describe, beside waits that each of them must leave out.
        kept = self.subject("mutex", "--waiters", 2, "--rounds", 2, "--hold", 1500, "--pause", "armed")
        kept.reach("armed")
        finder = self.tracer("-a", "addr,caller", "-p", kept.pid)
        kept.resume()
        kept.reach("armed")
        address = self.only(mutex_rows(finder.stop()))["addr"]

        def load():
            self.subject("rwsem-read", "--waiters", 3, "--hold", 1).finish()
            kept.finish()

        # On PREEMPT_RT nearly every lock is an rt-mutex, so a type alone does not single it out.
        filters = [
            ["-S", "pipe_ioctl", "-Y", MUTEX],
            ["-L", f"0x1234,{address}", "-Y", MUTEX],
            ["--min-wait", "1.4s"],
        ]
        cases = [["-a", key, *filters[i % 3]] for i, key in enumerate(KEYS)]
        cases += [["-a", "task", *filters[0]], ["-a", ",".join(KEYS), *sum(filters, [])]]
        for case, profile in zip(cases, self.watch(cases, load)):
            with self.subTest(case):
                self.assertEqual(count(profile["entries"]), 2, profile["entries"])
                self.assertEqual(len(profile["entries"]), 2 if "task" in case[1] else 1)
                self.assertEqual({entry["type"] for entry in profile["entries"]}, {MUTEX})

    def test_types_select_the_rows_of_the_unfiltered_report(self):
        read, write = KINDS["rwsem-read"][0], KINDS["rwsem-write"][0]
        wanted = {
            MUTEX: {MUTEX},
            read: {read},
            read[:-2]: {read, write},
            f"{write},{MUTEX}": {write, MUTEX},
            "semaphore,pcpu-sem": set(),
        }

        def load():
            for kind in ("mutex", "rwsem-read", "rwsem-write"):
                self.subject(kind).finish()

        def known(profile):
            callers = {(caller, lock_type) for lock_type, caller in KINDS.values()}
            found = {(function(e), e["type"]): e["contended"] for e in profile["entries"]}
            return {key: number for key, number in found.items() if key in callers}

        unfiltered, *filtered = self.watch([[], *(["-Y", names] for names in wanted)], load)
        self.assertEqual(len(known(unfiltered)), 3)
        for (names, types), profile in zip(wanted.items(), filtered):
            with self.subTest(names):
                expected = {key: n for key, n in known(unfiltered).items() if key[1] in types}
                self.assertEqual(known(profile), expected)
                if names != "semaphore,pcpu-sem":
                    self.assertEqual({entry["type"] for entry in profile["entries"]}, types)

    def test_mutex_spin_leaves_out_waits_that_slept(self):
        profiles = [self.trace(["-Y", name], "mutex")[0] for name in (MUTEX, "mutex-spin")]
        self.assertEqual(count(rows(profiles[0], "pipe_ioctl")), 1)
        self.assertEqual(rows(profiles[1], "pipe_ioctl"), [])

    def test_skip_frame_moves_the_caller_out(self):
        plain, _ = self.trace([], "mutex")
        skipped, _ = self.trace(["--skip-frame", "nothing,pipe_io*"], "mutex")
        outer = rows(plain, "pipe_ioctl")[0]["stacks"][0]["frames"][1:]
        self.assertEqual(rows(skipped, "pipe_ioctl"), [])
        self.assertEqual(skipped["entries"][0]["stacks"][0]["frames"], outer)

    def test_unknown_names_are_refused_before_tracing(self):
        self.refused(["contention", "-L", "0x1,no_such_lock"], 2, "unknown lock 'no_such_lock'")
        self.refused(["contention", "-S", "no_such_function"], 2, "no_such_function")
        self.refused(["contention", "-C", "8000"], 2, "no CPU 8000")
