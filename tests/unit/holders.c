/* Splitting waits among those who held their locks. */
#include "tests/unit/blaming.h"

#include "util/wait/deadlock.h"

#define MS NS_PER_MS

enum {
	SLOW = 1,
	QUICK,
	WAITS,
	OTHER_WAITS,
	OTHER_HOLDER,
};

START_TEST(each_release_is_charged_for_the_time_since_the_last)
{
	released(LOCK, 90, 3);
	released(LOCK, 200, 2);
	released(LOCK, 190, 1);
	released(LOCK + 1, 150, 3);
	released(LOCK, 300, 3);
	waited(9, 100, 205);

	assert_charged(1, ANY_CAUSE, 90);
	assert_charged(2, ANY_CAUSE, 10);
	assert_charged(3, ANY_CAUSE, 0);
	assert_charged(NO_CODE, CAUSE_WAKEUP, 5);
	ck_assert_uint_eq(charged(1, ANY_CAUSE).contended, 1);
	ck_assert_uint_eq(charged(1, ANY_CAUSE).max, 105 * MS);
	ck_assert_uint_eq(charged(2, ANY_CAUSE).contended, 0);
}
END_TEST

START_TEST(the_last_to_release_did_not_cause_a_time_out)
{
	released(LOCK, 110, 1);
	waited(9, 100, 200, .how = WAIT_ABORTED);

	assert_charged(1, ANY_CAUSE, 10);
	assert_charged(NO_CODE, CAUSE_UNKNOWN, 90);
	ck_assert_uint_eq(charged(NO_CODE, ANY_CAUSE).aborted, 1);
}
END_TEST

START_TEST(an_owner_is_charged_until_another_is_seen)
{
	seen(LOCK, 50, 10, 4);
	seen(LOCK, 110, 11, 1);
	seen(LOCK, 120, 11, NO_CODE);
	seen(LOCK, 150, 12, 2);
	seen(LOCK, 170, 13, NO_CODE);
	seen(LOCK, 200, 14, 3);
	waited(9, 100, 200, .owner = 11);

	assert_charged(1, ANY_CAUSE, 50);
	assert_charged(2, ANY_CAUSE, 20);
	assert_charged(NO_CODE, ANY_CAUSE, 30);
	assert_charged(3, ANY_CAUSE, 0);
	assert_charged(4, ANY_CAUSE, 0);
}
END_TEST

START_TEST(an_earlier_hold_of_the_same_owner_does_not_name_this_one)
{
	seen(LOCK, 50, 11, 4);
	seen(LOCK, 110, 11, 1);
	waited(9, 100, 200, .owner = 11);

	assert_charged(1, ANY_CAUSE, 100);
}
END_TEST

START_TEST(a_later_owner_is_not_charged_for_the_first)
{
	seen(LOCK, 180, 12, 1);
	waited(9, 100, 200, .owner = 11, .how = WAIT_UNFINISHED);

	assert_charged(NO_CODE, ANY_CAUSE, 80);
	assert_charged(1, ANY_CAUSE, 20);
}
END_TEST

START_TEST(a_kernel_lock_is_named_after_its_unlock_only_if_that_was_its_owners)
{
	seen(LOCK, 110, 11, 1);
	waited(9, 100, 205, .owner = 11, .woken = 200, .by = _i ? 11 : 12, .by_code = 2);

	assert_charged(_i ? 2 : 1, ANY_CAUSE, 100);
	assert_charged(NO_CODE, CAUSE_WAKEUP, 5);
}
END_TEST

START_TEST(a_wait_is_kept_until_all_of_its_time_is_known)
{
	waited(9, 100, 200);
	sinks_settle(&sinks, 150 * MS);
	released(LOCK, 200, 1);

	assert_charged(1, ANY_CAUSE, 100);
}
END_TEST

START_TEST(what_was_forgotten_goes_to_nobody)
{
	sinks.holders->journal.releases.limit = 1000;
	for (uint64_t time = 1; time <= 4000; time++) {
		released(LOCK, time, time <= 2000 ? 1 : 2);
		sinks_settle(&sinks, time * MS);
	}
	waited(9, 0, 4000);

	assert_charged(1, ANY_CAUSE, 0);
	ck_assert_uint_le(charged(2, ANY_CAUSE).total, 1000 * MS);
	ck_assert_uint_ge(charged(2, ANY_CAUSE).total, 300 * MS);
	assert_charged(ANY_CODE, ANY_CAUSE, 4000);
}
END_TEST

START_TEST(the_charges_always_add_up)
{
	static const enum wait_end ends[] = { WAIT_ACQUIRED, WAIT_ABORTED, WAIT_UNFINISHED };
	static const enum lock_type types[] = { LOCK_MUTEX, LOCK_FUTEX, LOCK_PTHREAD_MUTEX };
	uint64_t seed = (uint64_t)_i << 32, total = 0;

	sinks.holders->journal.waits.limit = sinks.holders->journal.sightings.limit = 500;
	for (uint64_t now = 1000; now < 6000; now++) {
		uint64_t time = now - random_next(&seed) % 50, ns = random_next(&seed) % 900;
		uint32_t who = (uint32_t)(random_next(&seed) % 4);
		uint64_t bits = random_next(&seed);

		if (bits % 8)
			seen(LOCK + now % 3 * now, time, who, who);
		else
			released(LOCK, time, who);
		became(who, now, (enum state_event)(bits / 8 % 5),
		       (enum thread_state)(bits / 64 % 6), (uint32_t)(bits / 512 % 2), who);
		waited((uint32_t)(1 + now % 7), time - ns, time, types[_i % 3], LOCK + bits % 3,
		       who, ends[now % 3], who, bits & 1024 ? time - ns / 2 : 0, who, who);
		total += ns;
		sinks_settle(&sinks, (now - 20) * MS);
	}
	assert_charged(ANY_CODE, ANY_CAUSE, total);
	ck_assert_uint_eq(charged(ANY_CODE, ANY_CAUSE).contended, 5000);
}
END_TEST

/* Thread 1 holds on until 100. The others then pass the lock on, the last to have come first. */
static void hand_on(uint32_t first, uint64_t futexes, enum lock_type type)
{
	for (uint32_t turn = 0; turn < 3; turn++)
		waited(first + 1 + turn, 30 - 10 * turn, 102 + 3 * turn, type,
		       futexes + (futexes != LOCK ? turn : 0), WAITS, .woken = 100 + 3 * turn,
		       .by = first + turn, .by_code = turn ? QUICK : SLOW);
}

START_TEST(blame_passes_from_each_waker_to_the_one_that_woke_it)
{
	struct figures slow;

	hand_on(1, _i ? 100 : LOCK, _i ? LOCK_FUTEX : LOCK_PTHREAD_MUTEX);

	slow = charged(SLOW, ANY_CAUSE);
	ck_assert_uint_eq(slow.total, (70 + 80 + 90) * MS);
	ck_assert_uint_eq(slow.contended, 3);
	ck_assert(slow.holds == 1 && slow.hold_total == 90 * MS && slow.hold_max == 90 * MS);
	assert_charged(QUICK, ANY_CAUSE, 1 + 2);
	ck_assert_uint_eq(charged(QUICK, ANY_CAUSE).holds, 2);
	assert_charged(NO_CODE, CAUSE_WAKEUP, 2 + 4 + 6);
}
END_TEST

static size_t count_locks(void)
{
	struct set locks = { 0 };
	size_t nr;

	sinks_settle(&sinks, UINT64_MAX);
	vec_for_each(entry, &sinks.tally->in_order)
		set_add_once(&locks, hash_number(0, (*entry)->key.user_lock->id), *entry);
	nr = locks.nr;
	set_free(&locks, NULL);
	return nr;
}

START_TEST(futexes_that_are_handed_on_are_one_lock_for_each_group_of_threads)
{
	hand_on(1, 100, LOCK_FUTEX);
	hand_on(11, 200, LOCK_FUTEX);
	ck_assert_uint_eq(count_locks(), 2);
}
END_TEST

START_TEST(shared_futexes_stay_apart_although_the_same_code_takes_them)
{
	for (uint32_t i = 0; i < 6; i++)
		waited(1 + i % 2, 100ULL * i, 100 * i + 50, LOCK_FUTEX, 100 + i % 3, WAITS,
		       .woken = 100 * i + 40, .by = 2 - i % 2, .by_code = SLOW);
	ck_assert_uint_eq(count_locks(), 3);
}
END_TEST

START_TEST(a_holder_that_waits_for_another_lock_passes_the_blame_to_its_root)
{
	enum lock_type type = _i ? LOCK_FUTEX : LOCK_PTHREAD_MUTEX;

	waited(2, 20, 80, type, 200, OTHER_WAITS, .woken = 80, .by = 1, .by_code = OTHER_HOLDER);
	waited(3, 10, 100, type, 100, WAITS, .woken = 100, .by = 2, .by_code = SLOW);

	assert_charged(OTHER_HOLDER, CAUSE_LOCK, 60);
	assert_charged(OTHER_HOLDER, ANY_CAUSE, 60 + 60);
	assert_charged(SLOW, ANY_CAUSE, 30);
	ck_assert_uint_eq(charged_at(OTHER_WAITS), 60);
	ck_assert_uint_eq(charged(SLOW, ANY_CAUSE).hold_total, 90 * MS);
	ck_assert_uint_eq(count_locks(), 2);
}
END_TEST

START_TEST(a_wait_that_times_out_is_blamed_on_whoever_ends_its_next_try)
{
	uint64_t pause = _i ? 5 : 0;

	waited(2, 0, 50, LOCK_CONDVAR, .at = WAITS, .how = WAIT_ABORTED);
	sinks_begin_wait(&sinks, &(struct wait){ .key = sinks.holders->waits.items[0].key,
						 .lock = LOCK,
						 .start = (50 + pause) * MS,
						 .waiter = 2 });
	sinks_settle(&sinks, 90 * MS);
	waited(2, 50 + pause, 100, LOCK_CONDVAR, .at = WAITS, .woken = 100, .by = 1,
	       .by_code = SLOW);

	assert_charged(SLOW, ANY_CAUSE, pause ? 45 : 100);
	ck_assert_uint_eq(charged(SLOW, ANY_CAUSE).holds, 1);
	ck_assert_uint_eq(charged(SLOW, ANY_CAUSE).hold_max, (pause ? 45 : 100) * MS);
}
END_TEST

START_TEST(one_release_that_wakes_many_is_one_hold)
{
	for (uint32_t reader = 2; reader < 6; reader++)
		waited(reader, 10ULL * reader, 100, LOCK_FUTEX, 100 + reader, WAITS, .woken = 100,
		       .by = 1, .by_code = SLOW);

	ck_assert_uint_eq(charged(SLOW, ANY_CAUSE).holds, 1);
	ck_assert_uint_eq(charged(SLOW, ANY_CAUSE).hold_total, 80 * MS);
}
END_TEST

START_TEST(a_convoy_is_sampled_and_keeps_its_shares_and_its_holds)
{
	const uint64_t waits = 5000, span = 2500;
	const uint32_t threads = 500;
	struct figures slow, all;

	/* Of every 10 ms, one holder has 9 and the other 1. */
	for (uint32_t i = 0; i < waits; i++) {
		uint64_t end = span + i / 2 * 10ULL + (i % 2 ? 10 : 9);

		waited(1 + i % threads, end - span + 1, end, LOCK_PTHREAD_MUTEX, .at = WAITS,
		       .woken = end, .by = 1000 + i % 2, .by_code = i % 2 ? QUICK : SLOW);
	}
	slow = charged(SLOW, ANY_CAUSE);
	all = charged(ANY_CODE, ANY_CAUSE);
	ck_assert_uint_eq(all.total, waits * (span - 1) * MS);
	ck_assert_double_eq_tol((double)slow.total / (double)all.total, 0.905, 0.01);
	ck_assert_uint_eq(slow.holds, waits / 2);
	ck_assert_uint_eq(charged(QUICK, ANY_CAUSE).hold_total, waits / 2 * MS);
}
END_TEST

START_TEST(the_longest_waits_of_a_stack_survive_those_of_all_others)
{
	struct raw_long_waits kept;
	size_t found = 0;

	sinks.tally->longest.wanted = 2;
	for (uint64_t i = 0; i < 1000; i++) {
		waited(1, 1000 * i, 1000 * i + 900, LOCK_CONDVAR, 100, OTHER_WAITS);
		waited(2, 1000 * i, 1000 * i + (i == 300 ? 300 : 1 + i % 7), LOCK_FUTEX,
		       .at = WAITS, .woken = 1000 * i + (i == 300 ? 300 : 1), .by = 3,
		       .by_code = i == 300 ? SLOW : QUICK);
	}
	sinks_settle(&sinks, UINT64_MAX);
	kept = longest_in_order(&sinks.tally->longest);
	ck_assert_uint_lt(kept.nr, 8);
	while (kept.items[found].key.type != LOCK_FUTEX)
		found++;
	ck_assert(kept.items[found].ns == 300 * MS && kept.items[found].start == 300000 * MS);
	ck_assert_uint_eq(kept.items[found].key.blame->holder.user_stack->frames[0].offset, SLOW);
	ck_assert_uint_eq(kept.items[found + 1].ns, 7 * MS);
	vec_free(&kept);
}
END_TEST

static struct raw_blocked blocked(uint32_t waiter, uint32_t owner, uint64_t ns, bool asleep)
{
	struct raw_key key = { .thread = store_task(&sinks.tally->store,
						    &(struct raw_task){ .id = waiter }) };

	if (owner)
		key.owner = store_task(&sinks.tally->store, &(struct raw_task){ .id = owner });
	return (struct raw_blocked){ key, ns, asleep, 0 };
}

START_TEST(only_a_cycle_of_sleepers_is_a_deadlock)
{
	struct raw_blocked waits[] = {
		blocked(1, 2, 100, true), /* queued behind the cycle 2, 3, 4 */
		blocked(4, 2, 70, true),  blocked(2, 3, 50, true), blocked(3, 4, 60, true),
		blocked(5, 5, 40, true),  blocked(6, 7, 30, true), blocked(7, 6, 20, false),
		blocked(8, 0, 10, true),
	};
	static const uint32_t order[] = { 2, 3, 4, 5, 1, 6, 7, 8 },
			      cycles[] = { 1, 1, 1, 2, 0, 0, 0, 0 };

	deadlocks_find(waits, ARRAY_SIZE(waits));
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		ck_assert_uint_eq(waits[i].key.thread->id, order[i]);
		ck_assert_uint_eq(waits[i].deadlock, cycles[i]);
	}
}
END_TEST

void add_holders_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, blaming_start, blaming_free);
	tcase_add_test(tests, each_release_is_charged_for_the_time_since_the_last);
	tcase_add_test(tests, the_last_to_release_did_not_cause_a_time_out);
	tcase_add_test(tests, an_owner_is_charged_until_another_is_seen);
	tcase_add_test(tests, an_earlier_hold_of_the_same_owner_does_not_name_this_one);
	tcase_add_test(tests, a_later_owner_is_not_charged_for_the_first);
	tcase_add_loop_test(
		tests, a_kernel_lock_is_named_after_its_unlock_only_if_that_was_its_owners, 0, 2);
	tcase_add_test(tests, a_wait_is_kept_until_all_of_its_time_is_known);
	tcase_add_test(tests, what_was_forgotten_goes_to_nobody);
	tcase_add_loop_test(tests, the_charges_always_add_up, 0, 6);
	tcase_add_loop_test(tests, blame_passes_from_each_waker_to_the_one_that_woke_it, 0, 2);
	tcase_add_test(tests, futexes_that_are_handed_on_are_one_lock_for_each_group_of_threads);
	tcase_add_test(tests, shared_futexes_stay_apart_although_the_same_code_takes_them);
	tcase_add_loop_test(
		tests, a_holder_that_waits_for_another_lock_passes_the_blame_to_its_root, 0, 2);
	tcase_add_loop_test(tests, a_wait_that_times_out_is_blamed_on_whoever_ends_its_next_try, 0,
			    2);
	tcase_add_test(tests, one_release_that_wakes_many_is_one_hold);
	tcase_add_test(tests, a_convoy_is_sampled_and_keeps_its_shares_and_its_holds);
	tcase_add_test(tests, the_longest_waits_of_a_stack_survive_those_of_all_others);
	tcase_add_test(tests, only_a_cycle_of_sleepers_is_a_deadlock);
}
