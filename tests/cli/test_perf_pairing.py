"""How the events of perf.data become waits, and whose waits they are."""

from tests.cli.perf_data import (
    HARDIRQ,
    LOCK,
    MUTEX,
    NMI,
    OTHER_LOCK,
    PERCPU,
    READER,
    RT,
    SOFTIRQ,
    SPIN,
    WAITER,
    WRITER,
    PerfCase,
    Recording,
    stack,
    summary,
)

TYPES = {
    "mutex": MUTEX,
    "spinlock": SPIN,
    "rwsem:R": READER,
    "rwsem:W": WRITER,
    "rwlock:R": SPIN | READER,
    "rwlock:W": SPIN | WRITER,
    "semaphore": 0,
    "pcpu-sem:R": PERCPU | READER,
    "pcpu-sem:W": PERCPU | WRITER,
    "rt-mutex": RT,
    "rwlock-rt:R": RT | READER,
    "rwlock-rt:W": RT | WRITER,
}


class Pairing(PerfCase):
    def types(self, recording, *args):
        return self.rows(recording, "-a", "type", *args)

    def test_every_type(self):
        recording = Recording()
        for n, flags in enumerate(TYPES.values()):
            recording.wait(1000 * n, 1000 * n + 100 + flags, flags)
        expected = sorted((name, 1, 100 + flags) for name, flags in TYPES.items())
        self.assertEqual(self.types(recording), expected)
        self.assertEqual(
            self.types(recording, "-Y", "rwlock,pcpu-sem:W"),
            [row for row in expected if row[0] in ("rwlock:R", "rwlock:W", "pcpu-sem:W")],
        )

    def test_a_mutex_that_spins_and_sleeps_is_one_wait(self):
        recording = Recording()
        for time, flags in enumerate((MUTEX | SPIN, MUTEX, MUTEX | SPIN, MUTEX)):
            recording.begin(100 * time, flags, cpu=time)
        recording.end(1000, cpu=3)
        recording.wait(2000, 2030, MUTEX | SPIN)
        self.assertEqual(self.types(recording), [("mutex", 2, 1030)])
        self.assertEqual(self.types(recording, "-Y", "mutex"), [("mutex", 2, 1030)])
        self.assertEqual(self.types(recording, "-Y", "mutex-spin"), [("mutex", 1, 30)])

    def test_an_inner_lock_is_part_of_the_outer_wait(self):
        for outer, inner, offset in (
            ("mutex", "spinlock", 8),
            ("rwsem:W", "spinlock", 24),
            ("semaphore", "spinlock", 0),
            ("rt-mutex", "spinlock", 0),
            ("rwlock:W", "spinlock", 4),
            ("rwlock-rt:R", "rt-mutex", 8),
        ):
            recording = Recording()
            recording.begin(0, TYPES[outer])
            recording.wait(100, 130, TYPES[inner], LOCK + offset)
            recording.wait(800, 830, TYPES[inner], LOCK + offset)
            recording.end(1000)
            with self.subTest(outer):
                self.assertEqual(self.types(recording), [(outer, 1, 1000)])
                self.assertEqual(self.types(recording, "-Y", inner), [])

    def test_three_deep_on_a_realtime_kernel(self):
        recording = Recording()
        recording.begin(0, RT | READER)
        recording.begin(100, RT, LOCK + 8)
        recording.wait(200, 230, SPIN, LOCK + 8)
        recording.end(900, LOCK + 8, cpu=1)
        recording.end(1000, cpu=1)
        recording.wait(2000, 2050, RT, LOCK + 8)
        self.assertEqual(self.types(recording), [("rt-mutex", 1, 50), ("rwlock-rt:R", 1, 1000)])

    def test_a_wait_in_an_interrupt_is_its_own(self):
        recording = Recording()
        contexts = (0, SOFTIRQ, SOFTIRQ | HARDIRQ, SOFTIRQ | HARDIRQ | NMI)
        for depth, context in enumerate(contexts):
            recording.begin(100 * depth, SPIN if depth else MUTEX, LOCK + 64 * depth, context=context)
            recording.end(1000 - 100 * depth, LOCK + 64 * depth, context=context)
        self.assertEqual(
            summary(self.read(recording, "-a", "addr,task"), "addr", "comm"),
            [(hex(LOCK + 64 * depth), "waiter", 1, 1000 - 200 * depth) for depth in range(4)],
        )

    def test_an_interrupt_that_wants_the_same_lock_keeps_its_own_caller(self):
        recording = Recording()
        recording.begin(0, 0)
        recording.wait(100, 130, SPIN, context=HARDIRQ, frames=stack("handle_timer"))
        recording.end(1000)
        self.assertEqual(self.rows(recording), [("handle_timer+0x10", 1, 30), ("read_pipe+0x10", 1, 1000)])

    def test_other_common_flags_are_no_interrupt(self):
        interrupts_off, need_resched, bottom_halves_off = 0x01, 0x04, 0x80
        recording = Recording()
        recording.begin(0)
        recording.wait(100, 130, SPIN, LOCK + 8, context=interrupts_off | bottom_halves_off)
        recording.end(1000, context=need_resched)
        self.assertEqual(self.types(recording), [("mutex", 1, 1000)])

    def test_aborted_and_unfinished(self):
        recording = Recording()
        recording.begin(0)
        recording.end(100, ret=-4)
        recording.begin(200, WRITER, tid=101)
        recording.wait(300, 400, SPIN, OTHER_LOCK)
        recording.comm(900, 102, "the last record")
        self.assertEqual(
            summary(self.read(recording, "-a", "type"), "type", "aborted", "unfinished"),
            [("mutex", 1, 0, 1, 100), ("rwsem:W", 0, 1, 1, 700), ("spinlock", 0, 0, 1, 100)],
        )

    def test_an_end_with_no_begin_is_ignored(self):
        recording = Recording()
        recording.end(0)
        recording.begin(100)
        recording.end(150, tid=101)
        recording.end(200)
        recording.end(300)
        self.assertEqual(self.types(recording), [("mutex", 1, 100)])

    def test_a_wait_whose_end_is_missing_leaves_no_phantom(self):
        recording = Recording()
        recording.begin(0, SPIN)
        recording.wait(5000, 5030, SPIN)
        profile = self.read(recording, "-a", "type", warnings=["left out 1 wait "])
        self.assertEqual(summary(profile), [("spinlock", 1, 30)])


class Tasks(PerfCase):
    def tasks(self, recording):
        return summary(self.read(recording, "-a", "task"), "comm", "tid", "pid")

    def test_each_cpu_has_its_own_idle_task(self):
        recording = Recording()
        recording.wait(0, 100, SPIN, tid=0, cpu=1, context=HARDIRQ)
        recording.wait(50, 250, SPIN, tid=0, cpu=3, context=HARDIRQ)
        self.assertEqual(self.tasks(recording), [("swapper/1", 0, 0, 1, 100), ("swapper/3", 0, 0, 1, 200)])

    def test_an_exiting_task_keeps_its_waits(self):
        recording = Recording()
        recording.fork(0, 101, WAITER, pid=WAITER)
        recording.wait(100, 110, tid=101, pid=WAITER)
        recording.exit(200, 101, pid=WAITER)
        recording.begin(300, SPIN, tid=101, pid=WAITER)
        recording.end(320, tid=101, seen_as=(WAITER, -1))
        recording.wait(400, 440, SPIN, tid=101, seen_as=(-1, -1))
        self.assertEqual(self.tasks(recording), [("waiter", 101, WAITER, 3, 70)])

    def test_names_follow_forks_and_renames(self):
        recording = Recording()
        recording.fork(0, 101, WAITER, pid=WAITER)
        recording.fork(10, 200, WAITER)
        recording.fork(20, 300, WAITER)
        recording.comm(30, 300, "program", by_exec=True)
        recording.wait(100, 110, tid=101, pid=WAITER)
        recording.comm(200, 101, "worker", pid=WAITER)
        recording.wait(300, 310, tid=101, pid=WAITER)
        recording.comm(400, 101, "too late", pid=WAITER)
        recording.wait(500, 530, tid=200)
        recording.wait(600, 640, tid=300)
        self.assertEqual(
            self.tasks(recording),
            [("program", 300, 300, 1, 40), ("waiter", 200, 200, 1, 30), ("worker", 101, WAITER, 2, 20)],
        )
        self.assertEqual(
            summary(self.read(recording, "-a", "process"), "process", "pid"),
            [("program", 300, 1, 40), ("waiter", WAITER, 2, 20), ("waiter", 200, 1, 30)],
        )

    def test_a_name_that_is_written_after_the_wait_that_it_came_before(self):
        recording = Recording()
        recording.wait(100, 200)
        recording.comm(50, WAITER, "renamed", cpu=1)
        self.assertEqual(self.tasks(recording), [("renamed", WAITER, WAITER, 1, 100)])

    def test_a_reused_tid_is_another_row(self):
        recording = Recording()
        for start, length in ((0, 10), (1000, 20)):
            recording.fork(start, 200, WAITER)
            recording.wait(start + 100, start + 100 + length, tid=200)
            recording.exit(start + 500, 200)
        self.assertEqual(self.tasks(recording), [("waiter", 200, 200, 1, 10), ("waiter", 200, 200, 1, 20)])
        self.assertEqual(self.rows(recording, "-a", "process"), [("waiter", 1, 10), ("waiter", 1, 20)])

    def test_a_task_with_no_name(self):
        recording = Recording()
        recording.wait(0, 100, tid=555)
        self.assertEqual(self.tasks(recording), [("[unknown]", 555, 555, 1, 100)])

    def test_names_are_made_safe_to_print(self):
        recording = Recording()
        recording.comm(0, WAITER, b"\x1b[2J\xff\n")
        recording.wait(100, 200)
        self.assertIn(r"\x1b[2J\xff\x0a", self.report("-t", source=self.save(recording)))
