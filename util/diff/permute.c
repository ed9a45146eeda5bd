#include "util/diff/permute.h"

#include <math.h>
#include <string.h>

#include "util/base/alloc.h"
#include "util/base/set.h"

/* Up to this many, all are tried and the test is exact. Beyond, this many are drawn. */
#define MAX_ARRANGEMENTS 5000
#define SEED		 UINT64_C(0x6c6f636b73746174)
/* Scores that are equal but for rounding must tie. */
#define ROUNDING 1e-9
/* An arrangement has a bit for each run, set if it is new. It is summed a byte at a time. */
#define BYTE_BITS   8
#define BYTE_VALUES 256

struct permutation_test {
	size_t old_runs;
	size_t runs;
	size_t nr;
	size_t width; /* of an arrangement, in bytes */
	uint8_t *arrangements;
	double *highest; /* each one's score, in the series where that is highest */
	double bar;	 /* a significant score is above this; it only rises */
	size_t nr_above; /* how many in `highest` are */
	double *scores;	 /* of each run, in the series at hand */
	double *sorted;
	double (*sums)[BYTE_VALUES];
};

/* Stops counting once there are too many to try. */
static size_t count_arrangements(size_t old_runs, size_t new_runs)
{
	size_t count = 1;

	for (size_t i = 1; i <= new_runs && count <= MAX_ARRANGEMENTS; i++)
		count = count * (old_runs + i) / i;
	return count;
}

bool permutation_can_tell(size_t old_runs, size_t new_runs)
{
	return count_arrangements(old_runs, new_runs) * SIGNIFICANCE_PERCENT >= 100;
}

size_t permutation_runs_needed(void)
{
	size_t runs = 1;

	while (!permutation_can_tell(runs, runs))
		runs++;
	return runs;
}

/* `chosen` lists the new runs in order. Steps to the list before it, in dictionary order. */
static void previous_choice(size_t *chosen, size_t nr, size_t runs)
{
	size_t i = nr - 1;

	while (i && chosen[i] == chosen[i - 1] + 1)
		i--;
	chosen[i]--;
	for (i++; i < nr; i++)
		chosen[i] = runs - nr + i;
}

/* Shuffles the first `nr` places of a list of all the runs. */
static void random_choice(size_t *chosen, size_t nr, size_t runs, uint64_t *draws)
{
	for (size_t i = 0; i < nr && i < runs; i++) {
		size_t other = i + hash_number(SEED, ++*draws) % (runs - i), run = chosen[other];

		chosen[other] = chosen[i];
		chosen[i] = run;
	}
}

/* The first is the real one, which must be among them for the test to keep its level. */
static void arrange(struct permutation_test *test, bool all)
{
	AUTO_FREE size_t *chosen = must_alloc(test->runs, sizeof(*chosen));
	size_t new_runs = test->runs - test->old_runs;
	uint64_t draws = 0;

	for (size_t i = 0; i < test->runs; i++)
		chosen[i] = (test->old_runs + i) % test->runs;
	for (size_t nth = 0; nth < test->nr; nth++) {
		uint8_t *bits = test->arrangements + nth * test->width;

		if (nth && all)
			previous_choice(chosen, new_runs, test->runs);
		else if (nth)
			random_choice(chosen, new_runs, test->runs, &draws);
		for (size_t i = 0; i < new_runs; i++)
			bits[chosen[i] / BYTE_BITS] |= (uint8_t)(1U << chosen[i] % BYTE_BITS);
	}
}

struct permutation_test *permutation_new(size_t old_runs, size_t new_runs)
{
	struct permutation_test *test = must_alloc(1, sizeof(*test));
	size_t count = count_arrangements(old_runs, new_runs);

	test->old_runs = old_runs;
	test->runs = old_runs + new_runs;
	test->nr = MIN(count, MAX_ARRANGEMENTS);
	test->width = (test->runs + BYTE_BITS - 1) / BYTE_BITS;
	test->arrangements = must_alloc(test->nr, test->width);
	test->highest = must_alloc(test->nr, sizeof(double));
	test->scores = must_alloc(test->width * BYTE_BITS, sizeof(double));
	test->sorted = must_alloc(MAX(test->nr, test->runs), sizeof(double));
	test->sums = must_alloc(test->width, sizeof(*test->sums));
	arrange(test, count <= MAX_ARRANGEMENTS);
	return test;
}

void permutation_free(struct permutation_test *test)
{
	free(test->arrangements);
	free(test->highest);
	free(test->scores);
	free(test->sorted);
	free(test->sums);
	free(test);
}

/*
 * Centres the logarithms and scales them by their spread over all runs. The sum over the new runs
 * then orders series and arrangements just as Student's t does, but needs no division for each
 * arrangement, and stays finite when neither side varies. Adding 1 gives zero a logarithm.
 */
static void score_runs(struct permutation_test *test, const uint64_t *series)
{
	double *scores = test->scores, first = log((double)series[0] + 1), mean = 0, squares = 0;

	/* From the first, so that a constant series gives exact zeros. */
	for (size_t run = 0; run < test->runs; run++) {
		scores[run] = log((double)series[run] + 1) - first;
		mean += scores[run] / (double)test->runs;
	}
	for (size_t run = 0; run < test->runs; run++) {
		scores[run] -= mean;
		squares += scores[run] * scores[run];
	}
	for (size_t run = 0; run < test->runs && squares > 0; run++)
		scores[run] /= sqrt(squares);
}

static int compare_scores(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static const double *in_order(struct permutation_test *test, const double *values, size_t nr)
{
	memcpy(test->sorted, values, nr * sizeof(*values));
	qsort(test->sorted, nr, sizeof(*values), compare_scores);
	return test->sorted;
}

static double sum_of_new(const struct permutation_test *test, const double *scores)
{
	double sum = 0;

	for (size_t run = test->old_runs; run < test->runs; run++)
		sum += scores[run];
	return sum;
}

static size_t allowed_above(const struct permutation_test *test)
{
	return test->nr * SIGNIFICANCE_PERCENT / 100;
}

static void raise_bar(struct permutation_test *test)
{
	test->bar = in_order(test, test->highest, test->nr)[test->nr - 1 - allowed_above(test)];
	test->nr_above = 0;
	for (size_t nth = 0; nth < test->nr; nth++)
		test->nr_above += test->highest[nth] > test->bar;
}

static void tabulate_sums(struct permutation_test *test)
{
	for (size_t byte = 0; byte < test->width; byte++)
		for (size_t bit = 0; bit < BYTE_BITS; bit++)
			for (size_t low = 0; low < 1U << bit; low++)
				test->sums[byte][1U << bit | low] =
					test->sums[byte][low] +
					test->scores[byte * BYTE_BITS + bit];
}

void permutation_add(struct permutation_test *test, const uint64_t *series)
{
	const uint8_t *bits = test->arrangements;

	score_runs(test, series);
	/* Of many series, most cannot reach the bar however they are dealt, so cannot move it. */
	if (sum_of_new(test, in_order(test, test->scores, test->runs)) <= test->bar)
		return;
	tabulate_sums(test);
	for (size_t nth = 0; nth < test->nr; nth++) {
		double score = 0;

		for (size_t byte = 0; byte < test->width; byte++)
			score += test->sums[byte][*bits++];
		if (score > test->bar && score > test->highest[nth]) {
			test->nr_above += test->highest[nth] <= test->bar;
			test->highest[nth] = score;
		}
	}
	/* Sorting is dear, and a bar that lags behind only costs a few more series. */
	if (test->nr_above > 2 * allowed_above(test))
		raise_bar(test);
}

bool permutation_is_significant(struct permutation_test *test, const uint64_t *series)
{
	if (test->nr_above > allowed_above(test))
		raise_bar(test);
	score_runs(test, series);
	return sum_of_new(test, test->scores) > test->bar + ROUNDING;
}
