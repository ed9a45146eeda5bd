#include "tests/unit/support.h"

#include "bpf/abi/types.h"
#include "util/profile/figures.h"

#define SAMPLES 1001

START_TEST(buckets_have_the_documented_bounds)
{
	static const uint64_t values[][2] = {
		{ 0, 0 },
		{ 7, 7 },
		{ 15, 15 },
		{ 17, 16 },
		{ 18, 18 },
		{ 1023, 960 },
		{ 1024, 1024 },
		{ 100250000, 92274688 },
		{ UINT64_MAX, 0xf000000000000000 },
	};

	array_for_each(value, values)
		ck_assert_uint_eq(bucket_lower_bound(histogram_bucket((*value)[0])), (*value)[1]);
}
END_TEST

START_TEST(buckets_tile_all_64_bits)
{
	uint64_t state = 0;

	for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		uint64_t first = bucket_lower_bound(i);
		uint64_t last =
			i + 1 < HISTOGRAM_BUCKETS ? bucket_lower_bound(i + 1) - 1 : UINT64_MAX;

		ck_assert_uint_le(last - first, first / 8);
		ck_assert_uint_eq(histogram_bucket(first), i);
		ck_assert_uint_eq(histogram_bucket(last), i);
		ck_assert_uint_eq(
			histogram_bucket(first + random_next(&state) % (last - first + 1)), i);
	}
}
END_TEST

static int compare_waits(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

START_TEST(percentiles_are_within_a_sixteenth)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		uint64_t waits[SAMPLES], state = seed << 32;
		size_t count = 1 + random_next(&state) % SAMPLES;
		struct figures figures = { 0 };

		for (size_t i = 0; i < count; i++) {
			uint64_t bits = random_next(&state);

			waits[i] = bits >> (24 + bits % (seed + 1));
			figures_add_wait(&figures, waits[i], WAIT_ACQUIRED);
		}
		qsort(waits, count, sizeof(*waits), compare_waits);
		for (unsigned int percent = 1; percent <= 100; percent++) {
			uint64_t exact = waits[(count * percent + 99) / 100 - 1];
			uint64_t given = figures_percentile(&figures, percent);

			ck_assert_uint_le(MAX(exact, given) - MIN(exact, given), exact / 16);
			ck_assert(given >= waits[0] && given <= waits[count - 1]);
		}
		figures_free(&figures);
	}
}
END_TEST

START_TEST(equal_waits_have_exact_percentiles)
{
	struct figures figures = { 0 };

	ck_assert_uint_eq(figures_percentile(&figures, 50), 0);
	ck_assert_uint_eq(figures_average(&figures), 0);
	for (int i = 0; i < 200; i++) {
		figures_add_wait(&figures, 100250000, WAIT_ACQUIRED);
		ck_assert_uint_eq(figures_percentile(&figures, 50), 100250000);
		ck_assert_uint_eq(figures_percentile(&figures, 99), 100250000);
	}
	figures_free(&figures);
}
END_TEST

START_TEST(adds_every_figure)
{
	struct bucket buckets[] = { { 5, 1 },
				    { histogram_bucket(100), 2 },
				    { histogram_bucket(900), 1 } };
	struct figures expected = { .contended = 4,
				    .unfinished = 1,
				    .aborted = 2,
				    .total = 1106,
				    .min = 5,
				    .max = 900,
				    .histogram = { buckets, 3, 3 } };
	struct figures sum = { 0 }, part = { 0 };

	figures_add_wait(&sum, 900, WAIT_UNFINISHED);
	figures_add_wait(&sum, 100, WAIT_ABORTED);
	figures_add(&sum, &part);
	ck_assert_uint_eq(sum.min, 100);
	figures_add_wait(&part, 101, WAIT_ABORTED);
	figures_add_wait(&part, 5, WAIT_ACQUIRED);
	figures_add(&sum, &part);
	assert_same_figures(&sum, &expected);
	ck_assert_uint_eq(figures_average(&sum), 276);
	figures_free(&sum);
	figures_free(&part);
}
END_TEST

START_TEST(time_without_a_counted_wait_is_kept)
{
	struct figures sum = { 0 };

	figures_add_wait(&sum, 100, WAIT_ACQUIRED);
	figures_add(&sum, &(struct figures){ .unfinished = 1, .total = 50 });
	ck_assert(sum.contended == 1 && sum.unfinished == 1 && sum.total == 150 && sum.min == 100);
	figures_free(&sum);
}
END_TEST

START_TEST(sums_stop_at_the_largest_json_number)
{
	ck_assert_uint_eq(saturating_add(INT64_MAX - 2, 1), INT64_MAX - 1);
	ck_assert_uint_eq(saturating_add(INT64_MAX, INT64_MAX), INT64_MAX);
	ck_assert_uint_eq(saturating_add(2, UINT64_MAX), INT64_MAX);
	ck_assert_uint_eq(saturating_add(UINT64_MAX, 2), INT64_MAX);
}
END_TEST

void add_figures_tests(TCase *tests)
{
	tcase_add_test(tests, buckets_have_the_documented_bounds);
	tcase_add_test(tests, buckets_tile_all_64_bits);
	tcase_add_test(tests, percentiles_are_within_a_sixteenth);
	tcase_add_test(tests, equal_waits_have_exact_percentiles);
	tcase_add_test(tests, adds_every_figure);
	tcase_add_test(tests, time_without_a_counted_wait_is_kept);
	tcase_add_test(tests, sums_stop_at_the_largest_json_number);
}
