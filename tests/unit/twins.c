/* Telling a feed's lost events from skips that a twin has made up for. */
#include "tests/unit/fake/run.h"

/* The kernel's counts of skips, and what lockstat has made of them. */
static struct twin_counts counts;
static struct twins twins;

static void start(void)
{
	counts = (struct twin_counts){ 0 };
	twins = (struct twins){ 0 };
	run_start("task", (struct request){ .locks = LOCKS_USER }, 0);
}

/* Returns how many bytes of records the twins have sent. */
static uint64_t fork_by(int parent, bool first_runs, bool second_runs)
{
	uint64_t before = run.probe.ring_control->head;

	fake_fork(AT(RUN_START, parent), FAKE_TASKS, first_runs, second_runs);
	counts.first_skips += !first_runs;
	counts.second_skips += !second_runs;
	return run.probe.ring_control->head - before;
}

static uint64_t look(void)
{
	counts.stand_ins = run.probe.ring_control->stand_ins[FEED_NEW_TASK];
	return twins_lost(&twins, counts);
}

START_TEST(skips_of_each_twin_for_different_events_lose_nothing)
{
	ck_assert_uint_eq(fork_by(1, true, true), sizeof(struct process_record));
	ck_assert_uint_eq(fork_by(2, true, false), sizeof(struct process_record));
	ck_assert_uint_eq(fork_by(3, false, true), sizeof(struct process_record));
	ck_assert_uint_eq(fork_by(3, false, true), sizeof(struct process_record));
	ck_assert_uint_eq(look(), 0);
	ck_assert_uint_eq(look(), 0);
}
END_TEST

START_TEST(an_event_that_both_were_skipped_for_is_lost_once)
{
	fork_by(1, true, false);
	fork_by(2, false, true);
	ck_assert_uint_eq(fork_by(3, false, false), 0);
	fork_by(4, true, false);
	ck_assert_uint_eq(look(), 1);
	fork_by(5, false, true);
	ck_assert_uint_eq(look(), 0);
}
END_TEST

START_TEST(a_mark_that_was_left_behind_is_a_loss_too)
{
	fork_by(1, true, false);
	ck_assert_uint_eq(fork_by(1, false, true), 0);
	ck_assert_uint_eq(look(), 1);
}
END_TEST

START_TEST(a_look_may_come_between_the_counts_of_one_event)
{
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 1, 0, 0 }), 0);
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 1, 1, 0 }), 1);
	/* This stand-in's skip shows only at the next look. */
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 1, 2, 1 }), 0);
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 2, 2, 1 }), 0);
}
END_TEST

START_TEST(a_needless_stand_in_hides_no_later_loss)
{
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 0, 0, 1 }), 0);
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 0, 0, 1 }), 0);
	ck_assert_uint_eq(twins_lost(&twins, (struct twin_counts){ 1, 1, 1 }), 1);
}
END_TEST

void add_twins_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, run_free);
	tcase_add_test(tests, skips_of_each_twin_for_different_events_lose_nothing);
	tcase_add_test(tests, an_event_that_both_were_skipped_for_is_lost_once);
	tcase_add_test(tests, a_mark_that_was_left_behind_is_a_loss_too);
	tcase_add_test(tests, a_look_may_come_between_the_counts_of_one_event);
	tcase_add_test(tests, a_needless_stand_in_hides_no_later_loss);
}
