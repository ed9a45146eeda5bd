/* When the waiting was: the series, the steps of a run, and the flight recorder's window. */
#include "tests/unit/fake/run.h"
#include "util/recorder/window.h"

#define LOCK ((uint64_t)lock_word)

static uint64_t lock_word[4];

static void assert_series(const struct series *series, uint64_t step, const uint64_t *expected,
			  size_t nr)
{
	ck_assert_uint_eq(series->step, step);
	ck_assert_uint_eq(series->nr, nr);
	for (size_t i = 0; i < nr; i++)
		ck_assert_uint_eq(series->items[i], expected[i]);
}

#define ASSERT_SERIES(series, step, ...)                               \
	assert_series(series, step, (const uint64_t[]){ __VA_ARGS__ }, \
		      sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

START_TEST(a_span_is_spread_over_its_steps)
{
	struct series series = { .step = 10 }, sum = { 0 };

	series_add_span(&series, 5, 30, 25);
	series_add_span(&series, 10, 10, 1);
	ASSERT_SERIES(&series, 10, 5, 11, 10);
	series_add(&sum, &series, 15);
	ASSERT_SERIES(&sum, 10, 0, 2, 8, 11, 5);
	series_end_at(&sum, 30);
	ASSERT_SERIES(&sum, 10, 0, 2, 24);
	series_end_at(&series, 41);
	ASSERT_SERIES(&series, 10, 5, 11, 10, 0, 0);
	vec_free(&series);
	vec_free(&sum);
}
END_TEST

START_TEST(a_long_run_gets_longer_steps_and_loses_nothing)
{
	struct series series = { .step = 1 };

	for (uint64_t time = 0; time < 1000; time++)
		series_add_span(&series, time, time + 1, 3);
	ck_assert(series.step == 4 && series.nr == 250);
	vec_for_each(ns, &series)
		ck_assert_uint_eq(*ns, 12);
	series_add_span(&series, 0, UINT64_MAX, INT64_MAX);
	ck_assert_uint_eq(series.nr, MAX_STEPS);
	vec_free(&series);
}
END_TEST

/* The later waits of that task would push the long one into a row, which has no times. */
START_TEST(waits_that_the_probe_adds_up_stay_in_their_steps)
{
	run_start("type", (struct request){ .time_step = 1000 }, 0);
	fake_begin(AT(RUN_START + 700, 1, LOCK), LOCK_F_WRITE);
	collector_tend(run.collector, RUN_START + 1000);
	collector_tend(run.collector, RUN_START + 2000);
	fake_end(AT(RUN_START + 2100, 1, LOCK), 0);
	for (uint64_t time = RUN_START + 2200; time < RUN_START + 2500; time += 100) {
		fake_begin(AT(time, 1, LOCK), LOCK_F_WRITE);
		fake_end(AT(time + 10, 1, LOCK), 0);
	}
	collector_tend(run.collector, RUN_START + 3000);
	ASSERT_SERIES(&run_finish(RUN_START + 4000)->over_time, 1000, 300, 1000, 130);
}
END_TEST

static struct profile *interval_of(uint64_t marks, struct long_stall stall)
{
	struct profile *profile = profile_new(&(struct keys){ { KEY_TYPE }, 1 });

	profile->meta.duration_ns = 10;
	profile->tape = must_alloc(1, sizeof(*profile->tape));
	profile->tape->spool.nr_saved = marks;
	vec_push(&profile->tape->waiters,
		 (struct tape_waiter){ STANDING_CONTENDED, .sums.longest_stall = stall });
	return profile;
}

START_TEST(the_window_keeps_its_length_unless_it_has_no_room)
{
	struct window window = { .length = 50 };

	for (uint64_t i = 0; i < 20; i++)
		window_add(&window, interval_of(0, (struct long_stall){ 10 * i, .ns = 100 - i }));
	ck_assert_uint_eq(window.intervals.nr, 5);
	ck_assert_uint_eq(window_worst_stall(&window, 0).is.start, 150);
	ck_assert_uint_eq(window_worst_stall(&window, 170).is.start, 180);
	ck_assert_ptr_null(window_worst_stall(&window, 190).waiter);
	for (int i = 0; i < 5; i++)
		window_add(&window, interval_of(INTERVAL_ROOM / sizeof(struct mark),
						(struct long_stall){ 0 }));
	ck_assert_uint_eq(window.intervals.nr, 2);
	window_free(&window);
}
END_TEST

void add_over_time_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, run_free);
	tcase_add_test(tests, a_span_is_spread_over_its_steps);
	tcase_add_test(tests, a_long_run_gets_longer_steps_and_loses_nothing);
	tcase_add_test(tests, waits_that_the_probe_adds_up_stay_in_their_steps);
	tcase_add_test(tests, the_window_keeps_its_length_unless_it_has_no_room);
}
