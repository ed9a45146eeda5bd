/* Waits that are open when an interval or a run ends, and who is blamed for them. */
#include "tests/unit/fake/run.h"

#define MS UINT64_C(1000000)

static uint32_t futex_word[4];
#define FUTEX ((uint64_t)futex_word)

static void start(const char *keys, struct request request)
{
	request.interval = 1;
	run_start(keys, request, 0);
}

START_TEST(a_wait_is_split_over_its_intervals_and_counted_in_the_last)
{
	bool user = _i;
	const struct entry *row;

	start("task", (struct request){ .locks = user ? LOCKS_USER : LOCKS_KERNEL });
	if (user)
		fake_futex_sleep(AT(2000, 1, FUTEX));
	else
		fake_begin(AT(2000, 1, FUTEX), LOCK_F_WRITE);
	row = only_row(run_cut(3000));
	assert_waits(row, 0, 1000);
	ck_assert_uint_eq(row->figures.unfinished, 1);
	assert_waits(only_row(run_cut(7000)), 0, 4000);
	if (user)
		fake_resume(AT(7500, 1));
	else
		fake_end(AT(7500, 1, FUTEX), 0);
	row = only_row(run_cut(9000));
	assert_waits(row, 1, 500);
	ck_assert(row->figures.max == 5500 && !row->figures.unfinished);
	ck_assert_uint_eq(run_finish(10000)->entries.nr, 0);
}
END_TEST

START_TEST(a_carried_wait_keeps_its_slot_from_the_next_wait_of_its_task)
{
	start("type", (struct request){ 0 });
	fake_begin(AT(2000, 1, FUTEX), LOCK_F_WRITE);
	run_cut(3000);
	fake_end(AT(3100, 1, FUTEX), 0);
	fake_begin(AT(4000, 1, FUTEX), LOCK_F_WRITE);
	fake_end(AT(4020, 1, FUTEX), 0);
	assert_waits(only_row(run_cut(5000)), 2, 120);
}
END_TEST

START_TEST(an_end_that_read_the_clock_before_a_cut_adds_no_time)
{
	start("type", (struct request){ 0 });
	fake_begin(AT(2000, 1, FUTEX), LOCK_F_WRITE);
	run_cut(3000);
	fake_end(AT(2990, 1, FUTEX), 0);
	assert_waits(only_row(run_cut(5000)), 1, 0);
}
END_TEST

START_TEST(a_wait_under_the_minimum_is_reported_whole_once_it_is_over_it)
{
	start("type", (struct request){ .filters.min_wait = 1500 });
	fake_begin(AT(2000, 1, FUTEX), LOCK_F_WRITE);
	ck_assert_uint_eq(run_cut(3000)->entries.nr, 0);
	assert_waits(only_row(run_cut(4000)), 0, 2000);
}
END_TEST

START_TEST(a_long_wait_keeps_its_stacks_while_the_tables_are_emptied)
{
	start("caller", (struct request){ .max_entries = 8, .user_stacks = true });
	fake_begin(AT(2000, 1, FUTEX, IN_PIPE_IOCTL), LOCK_F_WRITE);
	for (uint64_t time = 3000; time < 9000; time += 1000) {
		const struct profile *profile;
		const struct entry *row;

		for (uint64_t i = 0; i < 5; i++) {
			fake_begin(AT(time - 10, 2, FUTEX, IN_EXT4 + time / 100 + i), LOCK_F_READ);
			fake_end(AT(time - 9, 2, FUTEX), 0);
		}
		profile = run_cut(time);
		row = row_by(profile, KEY_CALLER, "pipe_ioctl");
		assert_waits(row, 0, 1000);
		/* The one kernel frame, and the user frame that nothing is mapped at. */
		ck_assert_uint_eq(row->stacks.items[0]->stack->nr, 2);
		ck_assert_uint_eq(profile->entries.nr, 6);
	}
}
END_TEST

START_TEST(a_wait_for_a_free_lock_is_dropped_only_if_an_end_was_missed)
{
	const struct profile *profile;

	start("task", (struct request){ 0 });
	fake_begin(AT(2000, 1, fake_mutex(0, 0)), LOCK_F_MUTEX);
	fake_begin(AT(2000, 2, fake_mutex(1, 3)), LOCK_F_MUTEX);
	ck_assert_uint_eq(run_cut(3000)->entries.nr, 2);
	run.missed_ends = 1;
	profile = run_finish(4000);
	ck_assert_int_eq(only_row(profile)->tid, FAKE_ID(2));
	ck_assert_uint_eq(profile->lost[LOST_MISSED_EVENTS], 1);
}
END_TEST

START_TEST(the_next_run_has_nothing_of_the_last)
{
	run_start("task", (struct request){ 0 }, 0);
	fake_begin(AT(2000, 1, FUTEX), LOCK_F_WRITE);
	fake_begin(AT(2000, 2, FUTEX), LOCK_F_WRITE);
	ck_assert_uint_eq(run_finish(3000)->entries.items[0]->figures.unfinished, 1);
	fake_end(AT(3500, 1, FUTEX), 0);
	run_again(4000);
	fake_end(AT(4500, 2, FUTEX), 0);
	fake_begin(AT(5000, 3, FUTEX), LOCK_F_WRITE);
	assert_waits(only_row(run_finish(5070)), 1, 70);
}
END_TEST

START_TEST(a_cycle_of_owners_is_a_deadlock)
{
	const struct meta *meta;

	start("owner", (struct request){ 0 });
	fake_begin(AT(2000, 1, fake_mutex(0, 2)), LOCK_F_MUTEX);
	fake_begin(AT(2100, 3, fake_mutex(0, 2)), LOCK_F_MUTEX);
	meta = &run_cut(3000)->meta;
	ck_assert(meta->blocked.nr == 2 && !meta_deadlocked(meta));
	fake_begin(AT(3100, 2, fake_mutex(1, 1)), LOCK_F_MUTEX);
	meta = &run_cut(4000)->meta;
	ck_assert(meta->blocked.nr == 3 && meta_deadlocked(meta) == 2);
	ck_assert_str_eq(meta->blocked.items[0].comm, "task 1");
	ck_assert_str_eq(meta->blocked.items[0].owner, "task 2");
	ck_assert_uint_eq(meta->blocked.items[0].wait_ns, 2000);
}
END_TEST

START_TEST(a_holder_is_blamed_in_every_interval_that_it_holds_on_for)
{
	const struct profile *profile;
	uint64_t lock;

	start("holder", (struct request){ 0 });
	lock = fake_mutex(0, 1);
	fake_begin(AT(100 * MS, 2, lock, IN_PIPE_WRITE), LOCK_F_MUTEX);
	fake_begin(AT(100 * MS, 3, lock, IN_PIPE_IOCTL), LOCK_F_MUTEX);
	fake_end(AT(150 * MS, 2, fake_mutex(0, 2)), 0);
	profile = run_cut(200 * MS);
	assert_waits(row_by(profile, KEY_HOLDER, NAME_UNKNOWN), 1, 100 * MS);
	assert_waits(row_by(profile, KEY_HOLDER, "pipe_write"), 0, 50 * MS);
	assert_waits(row_by(run_cut(300 * MS), KEY_HOLDER, "pipe_write"), 0, 100 * MS);
	fake_end(AT(330 * MS, 3, fake_mutex(0, 3)), 0);
	assert_waits(row_by(run_cut(400 * MS), KEY_HOLDER, "pipe_write"), 1, 30 * MS);
}
END_TEST

START_TEST(a_futex_wait_is_blamed_on_the_waker_of_its_own_futex)
{
	const struct tally *tally;

	run_start("task,holder", (struct request){ .locks = LOCKS_USER }, 0);
	fake_futex_sleep(AT(2000, 1, FUTEX));
	fake_futex_sleep(AT(2000, 2, FUTEX + 4));
	fake_wake(AT(2500, 3), 1, true);
	fake_resume(AT(2600, 1));
	fake_resume(AT(2900, 2));
	ck_assert_int_eq(collector_cut(run.collector, 3000, WAIT_UNFINISHED, &tally), STATUS_OK);
	ck_assert_uint_eq(tally->in_order.nr, 3);
	vec_for_each(entry, &tally->in_order) {
		const struct raw_key *key = &(*entry)->key;

		ck_assert_int_eq(key->blame->cause,
				 key->blame->holder.user_stack ? 0 : CAUSE_WAKEUP);
		ck_assert_uint_eq((*entry)->figures.total, key->blame->holder.user_stack ? 500 :
							   key->thread->id == FAKE_ID(1) ? 100 :
											   900);
	}
}
END_TEST

START_TEST(the_store_keeps_only_what_is_pinned)
{
	struct store store = { .limit = 2 };
	const uint64_t frames[] = { 1, 2, 3 };
	struct stacks kept = { store_stack(&store, frames, 1, false),
			       store_user_stack(&store, NULL, 0, true) };

	ck_assert_ptr_nonnull(store_stack(&store, frames, 2, false));
	ck_assert_ptr_null(store_stack(&store, frames, 3, false));
	ck_assert_ptr_nonnull(store_task(&store, &(struct raw_task){ .id = 1 }));
	stacks_pin(kept);
	stacks_pin(kept);
	stacks_unpin(kept);
	store_evict(&store);
	ck_assert(store.stacks.nr == 1 && store.user_stacks.nr == 1 && !store.tasks.nr);
	ck_assert_ptr_eq(store_stack(&store, frames, 1, false), kept.kernel_stack);
	ck_assert_ptr_nonnull(store_stack(&store, frames, 3, false));
	stacks_unpin(kept);
	store_evict(&store);
	ck_assert(!store.stacks.nr && !store.user_stacks.nr);
	store_free(&store);
}
END_TEST

void add_cuts_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, run_free);
	tcase_add_loop_test(tests, a_wait_is_split_over_its_intervals_and_counted_in_the_last, 0,
			    2);
	tcase_add_test(tests, a_carried_wait_keeps_its_slot_from_the_next_wait_of_its_task);
	tcase_add_test(tests, an_end_that_read_the_clock_before_a_cut_adds_no_time);
	tcase_add_test(tests, a_wait_under_the_minimum_is_reported_whole_once_it_is_over_it);
	tcase_add_test(tests, a_long_wait_keeps_its_stacks_while_the_tables_are_emptied);
	tcase_add_test(tests, a_wait_for_a_free_lock_is_dropped_only_if_an_end_was_missed);
	tcase_add_test(tests, the_next_run_has_nothing_of_the_last);
	tcase_add_test(tests, a_cycle_of_owners_is_a_deadlock);
	tcase_add_test(tests, a_holder_is_blamed_in_every_interval_that_it_holds_on_for);
	tcase_add_test(tests, a_futex_wait_is_blamed_on_the_waker_of_its_own_futex);
	tcase_add_test(tests, the_store_keeps_only_what_is_pinned);
}
