"""Every kind of lock, nested waits and waits in interrupts, made by the test module."""

import signal

from tests.live.support import IS_ARM64, MS, MUTEX, REALTIME, count, function, let_catch_up, rows
from tests.vm.support import COMMANDS, GuestCase, contend, in_thread

# The module's name for each wait, with the lock's symbol and the type reported.
LOCKS = {
    "spinlock": ("known_spinlock", "spinlock"),
    "rwlock_r": ("known_rwlock", "rwlock-rt:R" if REALTIME else "rwlock:R"),
    "rwlock_w": ("known_rwlock", "rwlock-rt:W" if REALTIME else "rwlock:W"),
    "mutex": ("known_mutex", MUTEX),
    "rtmutex": ("known_rtmutex", "rt-mutex"),
    "rwsem_r": ("known_rwsem", "rwlock-rt:R" if REALTIME else "rwsem:R"),
    "percpu_r": ("known_percpu", "pcpu-sem:R"),
    "percpu_w": ("known_percpu", "pcpu-sem:W"),
    "semaphore": ("known_semaphore", "semaphore"),
}


class LockTypes(GuestCase):
    def long_waits(self, *more):
        return ["-a", "caller,addr,task", "--min-wait", "50ms", "-S", "known_take_", *more]

    def assert_one_wait_each(self, profile, tids):
        for name, tid in tids.items():
            with self.subTest(name):
                entry = self.only(rows(profile, f"known_take_{name}"))
                self.assertEqual((entry["lock"], entry["type"]), LOCKS[name])
                self.assertEqual((entry["tid"], entry["contended"]), (tid, 1))
                self.assertEqual(entry["dso"], "[known]")
                self.assertGreaterEqual(entry["wait_total_ns"], 200 * MS)

    def test_each_type_with_its_name_and_its_caller_in_a_module(self):
        families = {lock_type.split(":")[0] for _, lock_type in LOCKS.values()}
        chosen = ["pcpu-sem:W", "rwlock-rt" if REALTIME else "rwlock"]
        everything, by_type, by_name = self.tracers(
            self.long_waits("-Y", ",".join(families)),
            self.long_waits("-Y", ",".join(chosen)),
            self.long_waits("-L", "known_semaphore,0x10,known_rtmutex"),
        )
        tids = {name: contend("hold", name, 200) for name in LOCKS}
        self.assert_one_wait_each(everything.stop(), tids)

        def names(profile):
            return {function(e).removeprefix("known_take_") for e in profile["entries"]} & set(LOCKS)

        expected = {"percpu_w", "rwlock_r", "rwlock_w"} | ({"rwsem_r"} if REALTIME else set())
        self.assertEqual(names(by_type.stop()), expected)
        self.assertEqual(names(by_name.stop()), {"semaphore", "rtmutex"})

    def test_an_inner_spinlock_is_part_of_the_outer_wait(self):
        everything, spinlocks = self.tracers(self.long_waits(), self.long_waits("-Y", "spinlock"))
        tids = {n: contend("nest", n, 300) for n in ("mutex", "rtmutex", "semaphore", "rwlock_w")}
        profile = everything.stop()
        self.assert_one_wait_each(profile, tids)
        # The wait goes on past the inner lock's end, even where the two have one address.
        for name in tids:
            self.assertGreaterEqual(rows(profile, f"known_take_{name}")[0]["wait_min_ns"], 300 * MS)
        inner = [e for e in spinlocks.stop()["entries"] if function(e).startswith("known_take_")]
        self.assertEqual(inner, [])

    def test_a_wait_in_an_interrupt_is_a_wait_of_its_own(self):
        tracer = self.tracer(*self.long_waits())
        outer = ("spinlock", "mutex", "rwlock_w")
        tids = {name: contend("interrupt", name, 200) for name in outer}
        profile = tracer.stop()
        self.assert_one_wait_each(profile, tids)
        inner = rows(profile, "known_take_in_interrupt")
        self.assertEqual(count(inner), len(outer))
        self.assertEqual({(e["lock"], e["type"]) for e in inner}, {("known_irq_lock", "spinlock")})
        self.assertIn(tids["spinlock"], [entry["tid"] for entry in inner])

    def test_an_idle_task_is_named_after_its_cpu(self):
        tracer = self.tracer("-a", "task", "-L", "known_irq_lock")
        contend("interrupt", "nothing", 100)
        entry = self.only(tracer.stop()["entries"])
        self.assertEqual((entry["name"], entry["tid"], entry["contended"]), ("swapper/1", 0, 1))

    def test_missed_events_are_reported_and_leave_no_phantom(self):
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: 0))
        tracer = self.tracer("-a", "addr,type", "-L", "known_rwsem,known_timer_empty")
        holder = in_thread("sleep rwsem_r 0", 0, "holder")
        in_thread("storm 20000", 1, "waiter").join()
        holder.join()
        profile = tracer.stop()

        found = {(entry["lock"], entry["type"]): entry for entry in profile["entries"]}
        task, timer = found["known_rwsem", LOCKS["rwsem_r"][1]], found["known_timer_empty", "semaphore"]
        made, missed = int(COMMANDS.read_text()), profile["lost"]["missed_events"]
        self.assertEqual((task["contended"], task["aborted"]), (20000, 20000))
        self.assertGreater(missed, 0)
        self.assertIn(timer["contended"], range(made - missed, made + 1))
        self.assertEqual(profile["totals"]["unfinished"], 0)
        self.assertIn("skipped", tracer.stderr)


class ManyStacks(GuestCase):
    CHAINS = 3000
    WAITS = 2 * sum(chain % 3 + 1 for chain in range(CHAINS))

    def counts_by_chain(self, profile):
        counts = {}
        for stack in (s for e in rows(profile, "known_time_out") for s in e["stacks"]):
            names = [frame["function"] for frame in stack["frames"]]
            bits = "".join({"known_zero": "0", "known_one": "1"}.get(name, "") for name in names)
            self.assertEqual(len(bits), 12, names)
            counts[int(bits, 2)] = counts.get(int(bits, 2), 0) + stack["contended"]
        return counts

    def test_each_stack_is_right_or_counted_lost(self):
        common = ["-L", "known_empty", "--max-stack", 14]
        roomy, exact_fit, tiny = self.tracers(
            [*common, "--self-check"], [*common, "-M", self.CHAINS + 500], [*common, "-M", 64]
        )
        in_thread(f"stacks {self.CHAINS}", 1, "waiter").join()
        # The second round takes the shortcut, which lockstat learns from 256 stacks at a time.
        for _ in range(0, self.CHAINS, 256):
            let_catch_up(roomy.process.pid)
        in_thread(f"stacks {self.CHAINS}", 1, "waiter").join()
        expected = {chain: 2 * (chain % 3 + 1) for chain in range(self.CHAINS)}

        profile = roomy.stop()
        self.assertEqual(self.counts_by_chain(profile), expected)
        self.assertEqual(profile["lost"]["total"], 0)
        self.assertEqual(profile["meta"]["kernel_stacks"]["wrong"], 0)
        if not IS_ARM64:  # It has no shortcut.
            self.assertGreaterEqual(profile["meta"]["kernel_stacks"]["checked"], self.WAITS / 2)

        self.assertEqual(exact_fit.stop()["lost"]["stack"], 0)

        profile = tiny.stop()
        counted = self.counts_by_chain(profile)
        self.assertEqual(profile["totals"]["contended"], self.WAITS)
        self.assertEqual(sum(counted.values()) + profile["lost"]["total"], self.WAITS)
        self.assertGreater(profile["lost"]["stack"], 0)
        self.assertEqual([chain for chain, n in counted.items() if n > expected[chain]], [])
