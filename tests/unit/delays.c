/* The limits on what -J does to a lock. */
#include "bpf/abi/delays.h"

#include "tests/unit/suites.h"

#define PERIOD (1ULL << PERIOD_BITS)

START_TEST(a_lock_with_an_endless_queue_is_left_alone_for_a_tenth_of_each_period)
{
	struct delay delay = { .ns = LONGEST_DELAY };
	__u64 left_alone = 0;

	for (__u64 now = PERIOD; now < 6 * PERIOD; now += LONGEST_DELAY)
		left_alone += delay_take_turn(&delay, now) ? 0 : LONGEST_DELAY;
	ck_assert_uint_eq(delay.made, 5 * (MOST_OF_A_PERIOD / LONGEST_DELAY));
	ck_assert_uint_eq(delay.skipped * LONGEST_DELAY, left_alone);
	ck_assert_uint_ge(left_alone, 5 * PERIOD / 10);
}
END_TEST

START_TEST(a_lock_with_time_to_spare_gets_every_delay)
{
	struct delay delay = { .ns = LONGEST_DELAY };

	for (__u64 i = 0; i < 1000; i++)
		ck_assert(delay_take_turn(&delay, i * 2 * LONGEST_DELAY));
	ck_assert_uint_eq(delay.made, 1000);
}
END_TEST

START_TEST(the_probe_itself_refuses_a_delay_that_is_too_long)
{
	ck_assert(!delay_take_turn(&(struct delay){ .ns = LONGEST_DELAY + 1 }, 0));
}
END_TEST

void add_delays_tests(TCase *tests)
{
	tcase_add_test(tests,
		       a_lock_with_an_endless_queue_is_left_alone_for_a_tenth_of_each_period);
	tcase_add_test(tests, a_lock_with_time_to_spare_gets_every_delay);
	tcase_add_test(tests, the_probe_itself_refuses_a_delay_that_is_too_long);
}
