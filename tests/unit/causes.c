/* What a holder was doing during a wait: from its states, and through the probe's own handlers. */
#include "tests/unit/blaming.h"

#include "tests/unit/fake/run.h"

#define MS     NS_PER_MS
#define HOLDER 1
#define CODE   1

enum {
	IN_READ = 10,
	IN_NAP,
	IN_LOOP,
	IN_OTHER_LOOP,
};

static void wait_behind_holder(uint64_t start, uint64_t end)
{
	waited(2, start, end, LOCK_PTHREAD_MUTEX, .at = 2, .woken = end, .by = HOLDER,
	       .by_code = CODE);
}

START_TEST(a_hold_is_split_by_its_threads_states_each_at_its_own_place)
{
	became(HOLDER, 0, STATE_SEEN, STATE_RUNNING, 0, NO_CODE);
	became(HOLDER, 12, STATE_SAMPLED, STATE_RUNNING, 0, IN_LOOP);
	became(HOLDER, 20, STATE_LEAVES_CPU, STATE_IN_IO, 1, IN_READ);
	became(HOLDER, 50, STATE_WOKEN, STATE_THROTTLED, 1, NO_CODE);
	became(HOLDER, 55, STATE_GETS_CPU, STATE_RUNNING, 1, NO_CODE);
	became(HOLDER, 60, STATE_LEAVES_CPU, STATE_ASLEEP, 2, IN_NAP);
	became(HOLDER, 80, STATE_WOKEN, STATE_RUNNABLE, 2, NO_CODE);
	became(HOLDER, 82, STATE_GETS_CPU, STATE_RUNNING, 2, NO_CODE);
	became(HOLDER, 90, STATE_SAMPLED, STATE_RUNNING, 2, IN_OTHER_LOOP);
	wait_behind_holder(10, 100);

	assert_charged(CODE, CAUSE_RUNNING, 10 + 5 + 18);
	assert_charged(CODE, CAUSE_IO, 30);
	assert_charged(CODE, CAUSE_ASLEEP, 20);
	assert_charged(CODE, CAUSE_PREEMPTED, 5 + 2);
	ck_assert_uint_eq(charged(CODE, ANY_CAUSE).throttled, 5 * MS);
	ck_assert_uint_eq(charged(CODE, CAUSE_RUNNING).contended, 1);
	ck_assert(charged_at(IN_READ) == 35 && charged_at(IN_NAP) == 22);
	ck_assert(charged_at(IN_LOOP) == 10 && charged_at(IN_OTHER_LOOP) == 23);
}
END_TEST

START_TEST(a_sample_from_outside_the_hold_is_not_its_place)
{
	became(HOLDER, 5, STATE_SAMPLED, STATE_RUNNING, 0, IN_OTHER_LOOP);
	became(HOLDER, 105, STATE_SAMPLED, STATE_RUNNING, 0, IN_OTHER_LOOP);
	wait_behind_holder(10, 100);

	assert_charged(CODE, CAUSE_RUNNING, 90);
	ck_assert_uint_eq(charged_at(NO_CODE), 90);
}
END_TEST

START_TEST(a_missing_record_makes_its_time_unknown)
{
	static const struct {
		uint64_t time;
		enum state_event event;
		enum thread_state state;
		uint64_t unknown;
	} records[] = {
		{ 20, STATE_LEAVES_CPU, STATE_ASLEEP, 50 },
		{ 50, STATE_WOKEN, STATE_RUNNABLE, 40 },
		{ 60, STATE_GETS_CPU, STATE_RUNNING, 50 },
	};

	became(HOLDER, 0, STATE_SEEN, STATE_RUNNING, 0, NO_CODE);
	for (int i = 0; i < 3; i++)
		if (i != _i)
			became(HOLDER, records[i].time, records[i].event, records[i].state, 1,
			       NO_CODE);
	became(HOLDER, 100, STATE_RELEASES, STATE_RUNNING, 1, NO_CODE);
	wait_behind_holder(10, 100);

	assert_charged(CODE, CAUSE_UNKNOWN, records[_i].unknown);
	assert_charged(CODE, CAUSE_ASLEEP, _i == 2 ? 30 : 0);
}
END_TEST

START_TEST(a_thread_that_is_woken_before_it_has_left_its_cpu_never_sleeps)
{
	became(HOLDER, 0, STATE_SEEN, STATE_RUNNING, 0, NO_CODE);
	became(HOLDER, 20, STATE_WOKEN, STATE_RUNNABLE, 0, NO_CODE);
	became(HOLDER, 20, STATE_LEAVES_CPU, STATE_ASLEEP, 1, NO_CODE);
	became(HOLDER, 60, STATE_GETS_CPU, STATE_RUNNING, 1, NO_CODE);
	wait_behind_holder(10, 100);

	assert_charged(CODE, CAUSE_PREEMPTED, 40);
	assert_charged(CODE, CAUSE_RUNNING, 50);
}
END_TEST

START_TEST(a_look_that_races_with_a_switch_changes_nothing)
{
	became(HOLDER, 5, STATE_LEAVES_CPU, STATE_ASLEEP, 1, NO_CODE);
	became(HOLDER, 5, STATE_SEEN, STATE_RUNNING, (uint32_t)_i, NO_CODE);
	became(HOLDER, 90, STATE_WOKEN, STATE_RUNNABLE, 1, NO_CODE);
	became(HOLDER, 95, STATE_GETS_CPU, STATE_RUNNING, 1, NO_CODE);
	wait_behind_holder(10, 100);

	assert_charged(CODE, CAUSE_ASLEEP, 80);
}
END_TEST

START_TEST(a_thread_that_gets_a_cpu_was_not_running_before)
{
	became(HOLDER, 0, STATE_SEEN, STATE_RUNNING, 1, NO_CODE);
	if (_i)
		became(HOLDER, 50, STATE_WOKEN, STATE_RUNNABLE, 1, NO_CODE);
	became(HOLDER, 60, STATE_GETS_CPU, STATE_RUNNING, 1, NO_CODE);
	wait_behind_holder(10, 100);

	assert_charged(CODE, _i ? CAUSE_UNKNOWN : CAUSE_PREEMPTED, 50);
}
END_TEST

START_TEST(the_time_on_and_off_cpus_is_taken_once)
{
	struct journal *journal = &sinks.holders->journal;
	struct state_times times;

	became(HOLDER, 0, STATE_SEEN, STATE_RUNNING, 0, NO_CODE);
	became(HOLDER, 20, STATE_LEAVES_CPU, STATE_THROTTLED, 1, NO_CODE);
	times = journal_take_times(journal, 30 * MS);
	ck_assert(times.ns[STATE_RUNNING] == 20 * MS && times.ns[STATE_THROTTLED] == 10 * MS);
	became(HOLDER, 35, STATE_GETS_CPU, STATE_RUNNING, 1, NO_CODE);
	times = journal_take_times(journal, 50 * MS);
	ck_assert(times.ns[STATE_RUNNING] == 15 * MS && times.ns[STATE_THROTTLED] == 5 * MS);
}
END_TEST

static uint32_t futex_word[4];
#define FUTEX	 ((uint64_t)futex_word)
#define SYS_READ 0

/* Without stacks, a futex's waits are unsure unless -Y names their type. */
static void start_tracing(const char *keys)
{
	run_start(keys, (struct request){ .locks = LOCKS_BOTH, .filters.types = TYPES_ALL }, 0);
}

static uint64_t ms_by(const struct profile *profile, const char *cause)
{
	return row_by(profile, KEY_CAUSE, cause)->figures.total / MS;
}

START_TEST(the_handlers_tell_each_cause)
{
	const struct profile *profile;

	start_tracing("cause");
	fake_futex_sleep(AT(10 * MS, 2, FUTEX));
	fake_sleep(AT(11 * MS, HOLDER), FAKE_IN_IO, SYS_READ);
	fake_wake(AT(13 * MS, 3), HOLDER, false);
	fake_resume(AT(17 * MS, HOLDER));
	fake_sleep(AT(25 * MS, HOLDER), FAKE_INTERRUPTIBLE, SYS_READ);
	fake_wake(AT(41 * MS, 3), HOLDER, false);
	fake_resume(AT(41 * MS, HOLDER));
	fake_preempt(AT(41 * MS, HOLDER), true);
	fake_resume(AT(73 * MS, HOLDER));
	fake_wake(AT(73 * MS, HOLDER), 2, true);
	fake_resume(AT(137 * MS, 2));
	profile = run_finish(200 * MS);

	ck_assert_uint_eq(ms_by(profile, "running"), 1 + 8);
	ck_assert_uint_eq(ms_by(profile, "io"), 2);
	ck_assert_uint_eq(ms_by(profile, "preempted"), 4 + 32);
	ck_assert_uint_eq(row_by(profile, KEY_CAUSE, "preempted")->figures.throttled, 32 * MS);
	ck_assert_uint_eq(ms_by(profile, "asleep"), 16);
	ck_assert_uint_eq(ms_by(profile, "wakeup"), 64);
	ck_assert_uint_eq(profile->entries.nr, 5);
}
END_TEST

START_TEST(a_holder_behind_a_kernel_mutex_is_blamed_on_that_ones_owner)
{
	const struct profile *profile;
	const struct entry *row;

	start_tracing("type,owner,cause");
	fake_futex_sleep(AT(10 * MS, 2, FUTEX));
	fake_begin(AT(10 * MS, HOLDER, fake_mutex(0, 3)), BEGIN_MUTEX_SPIN);
	fake_end(AT(40 * MS, HOLDER, fake_mutex(0, HOLDER)), 0);
	fake_wake(AT(40 * MS, HOLDER), 2, true);
	fake_resume(AT(40 * MS, 2));
	profile = run_finish(50 * MS);

	row = row_by(profile, KEY_CAUSE, "lock");
	assert_waits(row, 1, 30 * MS);
	ck_assert_str_eq(entry_type_name(row), "futex");
	ck_assert_str_eq(entry_name_by(row, KEY_OWNER), "task 3");
	row = row_by(profile, KEY_CAUSE, "running");
	assert_waits(row, 1, 30 * MS);
	ck_assert_str_eq(entry_type_name(row), "mutex");
}
END_TEST

START_TEST(a_wait_that_was_woken_as_it_began_is_all_wakeup)
{
	const struct entry *row;

	start_tracing("holder,cause");
	fake_futex_sleep(AT(10 * MS, 2, FUTEX));
	fake_resume(AT(30 * MS, 2));
	row = only_row(run_finish(50 * MS));
	assert_waits(row, 1, 20 * MS);
	ck_assert_str_eq(entry_name_by(row, KEY_HOLDER), NAME_NONE);
	ck_assert_str_eq(entry_name_by(row, KEY_CAUSE), "wakeup");
}
END_TEST

START_TEST(a_full_ring_loses_the_cause_and_keeps_the_wait)
{
	const struct profile *profile;

	start_tracing("cause");
	fake_futex_sleep(AT(10 * MS, 2, FUTEX));
	collector_tend(run.collector, 10 * MS);
	run.probe.ring_control->head += RING_BYTES / 2;
	fake_sleep(AT(11 * MS, HOLDER), FAKE_INTERRUPTIBLE, SYS_READ);
	fake_resume(AT(29 * MS, HOLDER));
	run.probe.ring_control->tail = run.probe.ring_control->head;
	fake_wake(AT(30 * MS, HOLDER), 2, true);
	fake_resume(AT(30 * MS, 2));
	stderr_capture();
	profile = run_finish(50 * MS);
	assert_logged("so some causes are unknown");
	assert_waits(only_row(profile), 1, 20 * MS);
	ck_assert_str_eq(entry_name_by(only_row(profile), KEY_CAUSE), NAME_UNKNOWN);
}
END_TEST

START_TEST(a_run_without_causes_sends_no_states)
{
	run_start(_i ? "holder" : "caller", (struct request){ .locks = LOCKS_BOTH }, 0);
	fake_sleep(AT(11 * MS, HOLDER), FAKE_INTERRUPTIBLE, SYS_READ);
	fake_wake(AT(13 * MS, 3), HOLDER, false);
	fake_resume(AT(17 * MS, HOLDER));
	ck_assert(!run.probe.config.causes && !run.probe.ring_control->head);
}
END_TEST

static void tear_down(void)
{
	blaming_free();
	run_free();
}

void add_causes_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, blaming_start, tear_down);
	tcase_add_test(tests, a_hold_is_split_by_its_threads_states_each_at_its_own_place);
	tcase_add_test(tests, a_sample_from_outside_the_hold_is_not_its_place);
	tcase_add_loop_test(tests, a_missing_record_makes_its_time_unknown, 0, 3);
	tcase_add_test(tests, a_thread_that_is_woken_before_it_has_left_its_cpu_never_sleeps);
	tcase_add_loop_test(tests, a_look_that_races_with_a_switch_changes_nothing, 0, 2);
	tcase_add_loop_test(tests, a_thread_that_gets_a_cpu_was_not_running_before, 0, 2);
	tcase_add_test(tests, the_time_on_and_off_cpus_is_taken_once);
	tcase_add_test(tests, the_handlers_tell_each_cause);
	tcase_add_test(tests, a_holder_behind_a_kernel_mutex_is_blamed_on_that_ones_owner);
	tcase_add_test(tests, a_wait_that_was_woken_as_it_began_is_all_wakeup);
	tcase_add_test(tests, a_full_ring_loses_the_cause_and_keeps_the_wait);
	tcase_add_loop_test(tests, a_run_without_causes_sends_no_states, 0, 2);
}
