/* The probe's own pairing of begins and ends, and what it does when it has no room. */
#include "tests/unit/fake/run.h"

#define LOCK  0x1000
#define OTHER 0x2000

static void start(const char *keys)
{
	run_start(keys, (struct request){ 0 }, 0);
}

static void whole_wait(struct event_at at, uint32_t flags, uint64_t ns)
{
	fake_begin(at, flags);
	at.time += ns;
	fake_end(at, 0);
}

START_TEST(a_wait_reaches_its_row_with_its_type_its_caller_and_its_task)
{
	const struct entry *row;

	start("caller,task");
	for (uint64_t i = 1; i <= 3; i++)
		whole_wait(AT(i * 10000, 7, LOCK, IN_PIPE_IOCTL, .cpu = i % 2), LOCK_F_READ,
			   i * 100);
	row = only_row(run_finish(90000));
	assert_waits(row, 3, 600);
	ck_assert(row->figures.min == 100 && row->figures.max == 300);
	ck_assert_str_eq(entry_type_name(row), "rwsem:R");
	ck_assert_str_eq(row->labels[KEY_CALLER].name, "pipe_ioctl+0x32");
	ck_assert_str_eq(row->labels[KEY_TASK].name, "task 7");
	ck_assert(row->tid == FAKE_ID(7) && row->pid == FAKE_ID(0));
}
END_TEST

START_TEST(a_mutex_that_spins_sleeps_and_spins_is_one_wait)
{
	const struct entry *row;

	start("type");
	fake_begin(AT(2000, 1, LOCK), BEGIN_MUTEX_SPIN);
	fake_begin(AT(2100, 1, LOCK), LOCK_F_MUTEX);
	fake_begin(AT(2500, 1, LOCK, .cpu = 1), BEGIN_MUTEX_SPIN);
	fake_end(AT(2600, 1, LOCK, .cpu = 1), -4);
	row = only_row(run_finish(9000));
	assert_waits(row, 1, 600);
	ck_assert_uint_eq(row->figures.aborted, 1);
}
END_TEST

/* A semaphore's spinlock has its address, a qrwlock's is just after, and an rwsem's is further. */
START_TEST(an_inner_spinlock_is_part_of_the_outer_wait)
{
	static const uint32_t outer[] = { 0, LOCK_F_SPIN | LOCK_F_WRITE, LOCK_F_WRITE };
	static const uint64_t inner[] = { LOCK, LOCK + 4, LOCK + 24 };

	start("type");
	fake_begin(AT(2000, 1, LOCK), outer[_i]);
	whole_wait(AT(2100, 1, inner[_i], .depth = 1), BEGIN_SPIN, 50);
	fake_end(AT(3000, 1, LOCK), 0);
	assert_waits(only_row(run_finish(9000)), 1, 1000);
}
END_TEST

START_TEST(a_wait_in_an_interrupt_is_one_of_its_own)
{
	const struct profile *profile;

	start("caller");
	fake_begin(AT(2000, 1, LOCK, IN_PIPE_IOCTL), BEGIN_SPIN);
	whole_wait(AT(2100, 1, OTHER, IN_EXT4, .in_interrupt = true), BEGIN_SPIN, 50);
	fake_end(AT(3000, 1, LOCK), 0);
	profile = run_finish(9000);
	assert_waits(row_by(profile, KEY_CALLER, "pipe_ioctl"), 1, 1000);
	assert_waits(row_by(profile, KEY_CALLER, "sync_file"), 1, 50);
}
END_TEST

START_TEST(a_begin_whose_end_was_missed_is_paired_with_no_other)
{
	start("type");
	fake_begin(AT(2000, 1, LOCK), LOCK_F_WRITE);
	whole_wait(AT(5000, 1, LOCK), LOCK_F_WRITE, 10);
	fake_begin(AT(6000, 1, OTHER), LOCK_F_WRITE);
	whole_wait(AT(7000, 1, LOCK), LOCK_F_WRITE, 20);
	fake_end(AT(8000, 1, OTHER), 0);
	fake_end(AT(8000, 2, LOCK), 0);
	assert_waits(only_row(run_finish(9000)), 2, 30);
}
END_TEST

START_TEST(a_type_that_is_left_out_takes_its_inner_locks_with_it)
{
	run_start(
		"type",
		(struct request){ .filters = { .types = TYPE_BIT(LOCK_SPINLOCK), .min_wait = 40 } },
		0);
	fake_begin(AT(2000, 1, LOCK), LOCK_F_WRITE);
	whole_wait(AT(2100, 1, LOCK + 24, .depth = 1), BEGIN_SPIN, 500);
	fake_end(AT(3000, 1, LOCK), 0);
	whole_wait(AT(4000, 1, OTHER), BEGIN_SPIN, 39);
	whole_wait(AT(5000, 1, OTHER), BEGIN_SPIN, 40);
	assert_waits(only_row(run_finish(9000)), 1, 40);
}
END_TEST

START_TEST(the_scope_is_judged_when_a_wait_begins)
{
	struct request request = { 0 };

	strings_add(&request.scope.comms, "task 2");
	vec_push(&request.scope.cpus, 1);
	run_start("task", request, 0);
	whole_wait(AT(2000, 1, LOCK, .cpu = 1), LOCK_F_READ, 1);
	whole_wait(AT(3000, 2, LOCK, .cpu = 0), LOCK_F_READ, 10);
	fake_begin(AT(4000, 2, LOCK, .cpu = 1), LOCK_F_READ);
	fake_end(AT(4100, 2, LOCK, .cpu = 0), 0);
	assert_waits(only_row(run_finish(9000)), 1, 100);
}
END_TEST

START_TEST(a_wait_with_no_slot_is_counted_as_lost)
{
	const struct profile *profile;

	run_start("type", (struct request){ 0 }, 8);
	for (int task = 1; task <= FAKE_TASKS; task++)
		fake_begin(AT(2000, task, LOCK), LOCK_F_READ);
	for (int task = 1; task <= FAKE_TASKS; task++)
		fake_end(AT(2010, task, LOCK), 0);
	profile = run_finish(9000);
	assert_waits(only_row(profile), 8, 80);
	ck_assert_uint_eq(profile->lost[LOST_SLOT], FAKE_TASKS - 8);
}
END_TEST

START_TEST(a_full_table_loses_names_and_never_waits)
{
	const struct profile *profile;
	struct figures totals;

	run_start("addr", (struct request){ .max_entries = 16 }, 0);
	for (uint64_t i = 1; i <= 1000; i++)
		whole_wait(AT(i * 2000, 1, i * LOCK), LOCK_F_READ, 7);
	profile = run_finish(9000000);
	totals = profile_totals(profile);
	ck_assert(totals.contended == 1000 && totals.total == 7000);
	ck_assert_uint_eq(profile->lost[LOST_TABLE], 1000 - (profile->entries.nr - 1));
	assert_waits(row_by(profile, KEY_ADDR, NAME_OTHER), profile->lost[LOST_TABLE],
		     7 * profile->lost[LOST_TABLE]);
	figures_free(&totals);
}
END_TEST

void add_pairing_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, run_free);
	tcase_add_test(tests, a_wait_reaches_its_row_with_its_type_its_caller_and_its_task);
	tcase_add_test(tests, a_mutex_that_spins_sleeps_and_spins_is_one_wait);
	tcase_add_loop_test(tests, an_inner_spinlock_is_part_of_the_outer_wait, 0, 3);
	tcase_add_test(tests, a_wait_in_an_interrupt_is_one_of_its_own);
	tcase_add_test(tests, a_begin_whose_end_was_missed_is_paired_with_no_other);
	tcase_add_test(tests, a_type_that_is_left_out_takes_its_inner_locks_with_it);
	tcase_add_test(tests, the_scope_is_judged_when_a_wait_begins);
	tcase_add_test(tests, a_wait_with_no_slot_is_counted_as_lost);
	tcase_add_test(tests, a_full_table_loses_names_and_never_waits);
}
