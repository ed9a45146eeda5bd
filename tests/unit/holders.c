#include "tests/unit/support.h"

#include "util/wait/deadlock.h"
#include "util/wait/holders.h"

#define LOCK   7
#define NOBODY ((struct stacks){ 0 })

static struct tally *tally;
static struct holders *holders;

static void set_up(void)
{
	tally = tally_new(1000);
	holders = holders_new(1000);
}

static void tear_down(void)
{
	holders_free(holders);
	tally_free(tally);
}

static struct stacks code(uint64_t address)
{
	return (struct stacks){ .kernel_stack = store_stack(&tally->store, &address, 1, false) };
}

static void released(uint64_t lock, uint64_t time, struct stacks holder)
{
	holders_add_hold(holders, lock, (struct hold){ time, holder, 0, true });
}

static void held(uint64_t lock, uint64_t time, uint32_t owner, struct stacks holder)
{
	holders_add_hold(holders, lock, (struct hold){ time, holder, owner, false });
}

static void add_wait(uint64_t start, uint64_t end, uint32_t owner, enum wait_end how)
{
	holders_add_wait(holders, &(struct wait){ .lock = LOCK,
						  .start = start,
						  .ns = end - start,
						  .owner = owner,
						  .end = how });
}

static const struct figures *charged(struct stacks holder)
{
	holders_settle(holders, tally, UINT64_MAX);
	return tally_figures(tally, &(struct raw_key){ .holder = holder });
}

START_TEST(each_release_is_charged_for_the_time_since_the_last)
{
	released(LOCK, 90, code(3));
	released(LOCK, 200, code(2));
	released(LOCK, 190, code(1));
	released(LOCK + 1, 150, code(3));
	released(LOCK, 300, code(3));
	add_wait(100, 205, 0, WAIT_ACQUIRED);

	ck_assert_uint_eq(charged(code(1))->total, 90);
	ck_assert_uint_eq(charged(code(2))->total, 15);
	ck_assert_uint_eq(charged(code(3))->total, 0);
	ck_assert_uint_eq(charged(code(1))->contended, 1);
	ck_assert_uint_eq(charged(code(1))->max, 105);
	ck_assert_uint_eq(charged(code(2))->contended, 0);
}
END_TEST

START_TEST(the_last_to_release_did_not_cause_a_time_out)
{
	released(LOCK, 110, code(1));
	add_wait(100, 200, 0, WAIT_ABORTED);

	ck_assert_uint_eq(charged(code(1))->total, 10);
	ck_assert_uint_eq(charged(NOBODY)->total, 90);
	ck_assert_uint_eq(charged(NOBODY)->aborted, 1);
}
END_TEST

START_TEST(an_owner_is_charged_until_another_is_seen)
{
	held(LOCK, 50, 11, code(4));
	held(LOCK, 110, 11, code(1));
	held(LOCK, 120, 11, NOBODY);
	held(LOCK, 150, 12, code(2));
	held(LOCK, 170, 13, NOBODY);
	held(LOCK, 200, 14, code(3));
	add_wait(100, 200, 11, WAIT_ACQUIRED);

	ck_assert_uint_eq(charged(code(1))->total, 50);
	ck_assert_uint_eq(charged(code(2))->total, 20);
	ck_assert_uint_eq(charged(NOBODY)->total, 30);
	ck_assert_uint_eq(charged(code(3))->total + charged(code(4))->total, 0);
}
END_TEST

START_TEST(a_later_owner_is_not_charged_for_the_first)
{
	held(LOCK, 180, 12, code(1));
	add_wait(100, 200, 11, WAIT_UNFINISHED);

	ck_assert_uint_eq(charged(NOBODY)->total, 80);
	ck_assert_uint_eq(charged(code(1))->total, 20);
}
END_TEST

START_TEST(a_wait_is_kept_until_all_of_its_time_is_known)
{
	add_wait(100, 200, 0, WAIT_ACQUIRED);
	holders_settle(holders, tally, 150);
	released(LOCK, 190, code(1));

	ck_assert_uint_eq(charged(code(1))->total, 100);
}
END_TEST

START_TEST(what_was_forgotten_goes_to_nobody)
{
	for (uint64_t time = 1; time <= 4000; time++) {
		released(LOCK, time, code(time <= 2000 ? 1 : 2));
		holders_settle(holders, tally, time);
	}
	add_wait(0, 4000, 0, WAIT_ACQUIRED);

	ck_assert_uint_eq(charged(code(1))->total, 0);
	ck_assert_uint_le(charged(code(2))->total, 1000);
	ck_assert_uint_ge(charged(code(2))->total, 300);
	ck_assert_uint_eq(charged(code(2))->total + charged(NOBODY)->total, 4000);
}
END_TEST

START_TEST(the_charges_always_add_up)
{
	static const enum wait_end ends[] = { WAIT_ACQUIRED, WAIT_ABORTED, WAIT_UNFINISHED };
	struct figures sum = { 0 };
	const struct raw_entry *entry;
	uint64_t seed = 5, total = 0;

	for (uint64_t now = 1000; now < 6000; now++) {
		uint64_t time = now - random_next(&seed) % 50, ns = random_next(&seed) % 900;
		uint32_t who = (uint32_t)(random_next(&seed) % 4);

		if (random_next(&seed) % 8)
			held(LOCK + now % 3 * now, time, who, who ? code(who) : NOBODY);
		else
			released(LOCK, time, code(who));
		add_wait(time - ns, time, who, ends[now % 3]);
		total += ns;
		holders_settle(holders, tally, now - 20);
	}
	holders_settle(holders, tally, UINT64_MAX);
	set_for_each(entry, &tally->entries)
		figures_add(&sum, &entry->figures);
	ck_assert_uint_eq(sum.total, total);
	ck_assert_uint_eq(sum.contended, 5000);
	figures_free(&sum);
}
END_TEST

static struct raw_blocked blocked(uint32_t waiter, uint32_t owner, uint64_t ns, bool asleep)
{
	struct raw_key key = { .thread = store_task(&tally->store,
						    &(struct raw_task){ .id = waiter }) };

	if (owner)
		key.owner = store_task(&tally->store, &(struct raw_task){ .id = owner });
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
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, each_release_is_charged_for_the_time_since_the_last);
	tcase_add_test(tests, the_last_to_release_did_not_cause_a_time_out);
	tcase_add_test(tests, an_owner_is_charged_until_another_is_seen);
	tcase_add_test(tests, a_later_owner_is_not_charged_for_the_first);
	tcase_add_test(tests, a_wait_is_kept_until_all_of_its_time_is_known);
	tcase_add_test(tests, what_was_forgotten_goes_to_nobody);
	tcase_add_test(tests, the_charges_always_add_up);
	tcase_add_test(tests, only_a_cycle_of_sleepers_is_a_deadlock);
}
