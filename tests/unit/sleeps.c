/* What the scheduler's handlers make of sleeps, in the fake kernel. */
#include "tests/unit/fake/run.h"

#include <sys/syscall.h>

#include "util/live/drain/recipes.h"

#define US UINT64_C(1024) /* a whole number of the sleep table's units */

static uint32_t futex_word[4];
#define FUTEX ((uint64_t)futex_word)

static void assert_slept(const struct profile *profile, size_t place, const char *call,
			 uint64_t count, uint64_t ns)
{
	ck_assert_uint_gt(profile->meta.sleeps.nr, place);
	ck_assert_str_eq(profile->meta.sleeps.items[place].call, call);
	ck_assert_uint_eq(profile->meta.sleeps.items[place].count, count);
	ck_assert_uint_eq(profile->meta.sleeps.items[place].total, ns);
}

START_TEST(each_sleep_is_a_wait_an_unsure_row_or_other_sleep)
{
	const struct profile *profile;

	run_start("caller", (struct request){ 0 }, 0);
	fake_begin(AT(10 * US, 1, FUTEX, IN_PIPE_IOCTL), LOCK_F_WRITE);
	fake_sleep(AT(11 * US, 1), FAKE_UNINTERRUPTIBLE, SYS_ioctl);
	fake_sleep(AT(10 * US, 2, 0, IN_EXT4), FAKE_UNINTERRUPTIBLE, SYS_close);
	fake_sleep(AT(10 * US, 3), FAKE_IN_IO, SYS_fsync);
	fake_futex_sleep(AT(10 * US, 4, FUTEX));
	for (int task = 1; task <= 4; task++)
		fake_resume(AT((uint64_t)task * 100 * US, task));
	fake_end(AT(101 * US, 1, FUTEX), 0);
	profile = run_finish(1000 * US);
	assert_waits(only_row(profile), 1, 91 * US);
	ck_assert_uint_eq(profile->unsure.nr, 1);
	assert_waits(profile->unsure.items[0], 1, 190 * US);
	ck_assert_uint_eq(profile->meta.sleeps.nr, 2);
	assert_slept(profile, 0, "futex", 1, 390 * US);
	assert_slept(profile, 1, "fsync", 1, 290 * US);
}
END_TEST

START_TEST(other_sleep_is_split_over_intervals_and_left_out_of_the_next_run)
{
	run_start("task", (struct request){ .interval = 1 }, 0);
	fake_sleep(AT(10 * US, 1), FAKE_INTERRUPTIBLE, SYS_read);
	fake_sleep(AT(35 * US, 2), FAKE_INTERRUPTIBLE, SYS_write);
	assert_slept(run_cut(30 * US), 0, "read", 0, 20 * US);
	fake_resume(AT(70 * US, 1));
	assert_slept(run_cut(71 * US), 0, "read", 1, 40 * US);
	assert_slept(run_finish(80 * US), 0, "write", 1, 9 * US);
	run_again(500 * US);
	fake_resume(AT(502 * US, 2));
	assert_slept(run_finish(600 * US), 0, "write", 1, 2 * US);
}
END_TEST

START_TEST(a_sleep_higher_in_the_stack_keeps_a_begin_from_a_later_end)
{
	run_start("task", (struct request){ 0 }, 0);
	fake_begin(AT(10 * US, 1, FUTEX, 0, 0, 5), LOCK_F_WRITE);
	/* The kernel skips that wait's end, and then the next one's begin. */
	fake_sleep(AT(20 * US, 1), FAKE_INTERRUPTIBLE, SYS_read);
	fake_resume(AT(900 * US, 1));
	fake_end(AT(910 * US, 1, FUTEX, 0, 0, 5), 0);
	ck_assert_uint_eq(run_finish(1000 * US)->entries.nr, 0);
}
END_TEST

START_TEST(a_sleep_whose_end_was_not_seen_ends_when_the_scheduler_says_or_is_missed)
{
	const struct profile *profile;

	run_start("task", (struct request){ .locks = LOCKS_USER }, 0);
	fake_futex_sleep(AT(10 * US, 1, FUTEX));
	fake_futex_sleep(AT(10 * US, 2, FUTEX));
	fake_sleep(AT(10 * US, 3), FAKE_INTERRUPTIBLE, SYS_write);
	fake_resume_unseen(AT(13 * US, 1));
	fake_resume_unseen(AT(5 * US, 2)); /* the scheduler's note is of an earlier time */
	fake_resume_unseen(AT(17 * US, 3));
	for (int task = 1; task <= 3; task++)
		fake_sleep(AT(20 * US, task), FAKE_INTERRUPTIBLE, SYS_read);
	for (int task = 1; task <= 3; task++)
		fake_resume(AT(220 * US, task));
	profile = run_finish(1000 * US);
	ck_assert_uint_eq(profile->entries.nr + profile->unsure.nr, 1);
	profile_for_each_row(row, profile)
		assert_waits(*row, 1, 3 * US);
	ck_assert_uint_eq(profile->lost[LOST_MISSED_EVENTS], 1);
	assert_slept(profile, 0, "read", 3, 600 * US);
	assert_slept(profile, 1, "write", 1, 7 * US);
}
END_TEST

START_TEST(a_wait_that_spans_two_runs_is_in_each_from_its_start)
{
	const struct entry *row;

	run_start("task", (struct request){ .locks = LOCKS_USER }, 0);
	fake_futex_sleep(AT(10 * US, 1, FUTEX));
	assert_waits(only_row(run_finish(30 * US)), 1, 20 * US);
	run_again(100 * US);
	fake_wake(AT(104 * US, 2), 1, false);
	fake_resume(AT(105 * US, 1));
	row = only_row(run_finish(200 * US));
	assert_waits(row, 1, 5 * US);
	ck_assert(row->figures.aborted == 1 && !row->figures.unfinished);
}
END_TEST

START_TEST(a_full_ring_loses_the_stack_and_keeps_the_wait)
{
	struct ring_control *control;
	const struct profile *profile;

	run_start(_i ? "addr" : "caller", (struct request){ .locks = LOCKS_USER }, 0);
	control = run.probe.ring_control;
	control->head = RING_BYTES;
	for (uint64_t i = 1; i <= 3; i++) {
		fake_futex_sleep(AT(10 * i * US, 1, FUTEX));
		fake_resume(AT((10 * i + 2) * US, 1));
	}
	control->tail = control->head;
	profile = run_finish(100 * US);
	ck_assert(!profile->entries.nr && profile->unsure.nr == 1);
	assert_waits(profile->unsure.items[0], 3, 6 * US);
	ck_assert_uint_eq(profile->lost[_i ? LOST_TABLE : LOST_STACK], 3);
}
END_TEST

START_TEST(a_handler_that_never_finishes_delays_rows_and_does_not_hang_the_reader)
{
	const struct profile *profile;

	run_start("task", (struct request){ .interval = 1, .locks = LOCKS_BOTH }, 0);
	for (uint64_t i = 1; i <= 2; i++) {
		fake_begin(AT(10 * i * US, 1, FUTEX), LOCK_F_WRITE);
		fake_end(AT((10 * i + 2) * US, 1, FUTEX), 0);
	}
	run.probe.cpus[CPU_STATE(run.probe.config, HANDLERS_OF_LOCKS, 1)].sequence++;
	run.probe.ring_control->head += 64;
	assert_waits(only_row(run_cut(50 * US)), 1, 2 * US);
	profile = run_finish(100 * US);
	assert_waits(only_row(profile), 1, 2 * US);
	ck_assert_uint_eq(profile->lost[LOST_MISSED_EVENTS], 1);
}
END_TEST

/* Gives the probe a recipe for the stack that task 1 has sent, as if that were a frame's offset. */
static void teach(struct recipes *recipes, uint64_t offset, struct clue clue)
{
	const struct user_stack_record *sent = (const void *)run.probe.ring;
	struct unwound stack = { { { .offset = offset } }, 1, false };
	struct clues clues = { { clue }, 1, UINT64_MAX, true };

	recipes_learn(recipes, 0, &sent->stack, &stack, &clues);
}

/* Returns the number that the stack was recognised as. */
static uint32_t sleep_once(int task)
{
	uint32_t number = 0;

	fake_futex_sleep(AT(10 * US, task, FUTEX));
	for (size_t i = 0; i <= run.probe.config.slot_mask; i++)
		if ((run.probe.slots[i].state & SLOT_PHASE) == SLOT_OPEN)
			number = run.probe.slots[i].key.user.stack & STACK_NUMBER;
	fake_resume(AT(20 * US, task));
	return number;
}

START_TEST(a_stack_is_recognised_only_with_every_clue_and_the_same_code)
{
	uint64_t *first, *second;
	struct recipes *recipes;

	run_start("caller", (struct request){ .locks = LOCKS_USER }, 0);
	recipes = recipes_new(&run.probe);
	first = fake_user_stack(1, 0x5000);
	second = fake_user_stack(2, 0x5000);
	first[1] = 0x6000;
	ck_assert_uint_eq(sleep_once(1), 0);
	teach(recipes, 1, (struct clue){ 8, false, 0x6000 });
	teach(recipes, 2, (struct clue){ 16, true, 24 });
	ck_assert_uint_eq(sleep_once(1), 1);
	ck_assert_uint_eq(sleep_once(2), 0);
	second[2] = (uint64_t)&second[3];
	ck_assert_uint_eq(sleep_once(2), 2);
	fake_user_stack(2, 0x5001);
	ck_assert_uint_eq(sleep_once(2), 0);
	run.probe.recipes->versions[FAKE_ID(0) % CODE_VERSIONS]++;
	ck_assert_uint_eq(sleep_once(1), 0);
	recipes_free(recipes);
}
END_TEST

START_TEST(a_wrong_recipe_turns_them_all_off)
{
	struct stack_bytes bytes = { .start.ip = 0x5000 };
	struct unwound stack = { { { .dso = (struct dso *)&bytes, .offset = 1 } }, 1, false };
	struct recipes *recipes;

	run_start("caller", (struct request){ .locks = LOCKS_USER }, 0);
	recipes = recipes_new(&run.probe);
	for (int round = 0; round < 4; round++) {
		bytes.number = round == 1 || round == 2;
		stack.frames[0].offset += round == 2;
		recipes_learn(recipes, 0, &bytes, &stack, &(struct clues){ .complete = true });
		ck_assert_uint_eq(recipes_counts(recipes).wrong, round >= 2);
		ck_assert_uint_eq(
			!run.probe.recipes->cells[recipe_cell(stack_start_hash(&bytes.start), 0)],
			round >= 2);
	}
	ck_assert_uint_eq(recipes_counts(recipes).checked, 2);
	recipes_free(recipes);
}
END_TEST

void add_sleeps_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, run_free);
	tcase_add_test(tests, each_sleep_is_a_wait_an_unsure_row_or_other_sleep);
	tcase_add_test(tests, other_sleep_is_split_over_intervals_and_left_out_of_the_next_run);
	tcase_add_test(tests, a_sleep_higher_in_the_stack_keeps_a_begin_from_a_later_end);
	tcase_add_test(tests,
		       a_sleep_whose_end_was_not_seen_ends_when_the_scheduler_says_or_is_missed);
	tcase_add_test(tests, a_wait_that_spans_two_runs_is_in_each_from_its_start);
	tcase_add_loop_test(tests, a_full_ring_loses_the_stack_and_keeps_the_wait, 0, 2);
	tcase_add_test(tests,
		       a_handler_that_never_finishes_delays_rows_and_does_not_hang_the_reader);
	tcase_add_test(tests, a_stack_is_recognised_only_with_every_clue_and_the_same_code);
	tcase_add_test(tests, a_wrong_recipe_turns_them_all_off);
}
