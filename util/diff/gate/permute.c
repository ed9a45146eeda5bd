#include "util/diff/gate/permute.h"

#include <math.h>

#include "util/base/alloc.h"
#include "util/diff/gate/score.h"

/*
 * Of 5,000 arrangements this is 0.7%, so that a count of false alarms over some hundreds of
 * comparisons also stays under 1%.
 */
#define MOST_AS_CLEAR 35
/* Scores that are equal but for rounding must tie. */
#define ROUNDING 1e-9
/* Near the bar, a score is about this much more than half the square of its deviations. */
#define TAIL_TERM 2.0

struct permutation_test {
	size_t runs; /* of the side that has fewer */
	struct arrangements all;
	struct scorer *scorer;
	double *highest; /* each one's score, in the series where that is highest */
	double bar;	 /* a significant score is above this; it only rises */
	size_t nr_above; /* how many in `highest` are */
};

bool permutation_can_tell(size_t old_runs, size_t new_runs)
{
	return arrangements_count(old_runs, new_runs) * SIGNIFICANCE_PERCENT >= 100;
}

size_t permutation_runs_needed(void)
{
	size_t runs = 1;

	while (!permutation_can_tell(runs, runs))
		runs++;
	return runs;
}

struct permutation_test *permutation_new(size_t old_runs, size_t new_runs)
{
	struct permutation_test *test = must_alloc(1, sizeof(*test));

	test->runs = MIN(old_runs, new_runs);
	test->all = arrangements_new(old_runs, new_runs);
	test->scorer = scorer_new(old_runs, new_runs);
	test->highest = must_alloc(test->all.nr, sizeof(double));
	return test;
}

void permutation_free(struct permutation_test *test)
{
	if (!test)
		return;
	arrangements_free(&test->all);
	scorer_free(test->scorer);
	free(test->highest);
	free(test);
}

static int compare_scores(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

static size_t allowed_above(const struct permutation_test *test)
{
	return MIN(test->all.nr * SIGNIFICANCE_PERCENT / 100, MOST_AS_CLEAR);
}

static void raise_bar(struct permutation_test *test)
{
	AUTO_FREE double *above = must_alloc(test->nr_above, sizeof(double));
	size_t nr = 0;

	for (size_t nth = 0; nth < test->all.nr; nth++)
		if (test->highest[nth] > test->bar)
			above[nr++] = test->highest[nth];
	qsort(above, nr, sizeof(*above), compare_scores);
	test->bar = above[allowed_above(test)];
	for (test->nr_above = 0; above[test->nr_above] > test->bar;)
		test->nr_above++;
}

static void try_arrangement(struct permutation_test *test, size_t nth)
{
	double score = scorer_score(test->scorer, test->all.runs_of + nth * test->all.width);

	if (score > test->bar && score > test->highest[nth]) {
		test->nr_above += test->highest[nth] <= test->bar;
		test->highest[nth] = score;
	}
}

void permutation_add(struct permutation_test *test, const uint64_t *series)
{
	struct arrangement_set found;

	scorer_load(test->scorer, series);
	scorer_sift(test->scorer, &test->all, test->bar, &found);
	for (size_t i = 0; i < ARRAY_SIZE(found.words); i++)
		for (uint64_t word = found.words[i]; word; word &= word - 1)
			try_arrangement(test, i * WORD_BITS + (size_t)__builtin_ctzll(word));
	if (test->nr_above > allowed_above(test))
		raise_bar(test);
}

bool permutation_is_significant(struct permutation_test *test, const uint64_t *series)
{
	scorer_load(test->scorer, series);
	return scorer_score(test->scorer, test->all.runs_of) > test->bar + ROUNDING;
}

/* The square of a real rise's deviations grows in step with the runs, and the bar hardly does. */
size_t permutation_runs_to_tell(struct permutation_test *test, const uint64_t *series)
{
	double deviations, runs;

	scorer_load(test->scorer, series);
	deviations = fmax(scorer_deviations(test->scorer, test->all.runs_of), ROUNDING);
	runs = (double)test->runs * 2 * (test->bar - TAIL_TERM) / (deviations * deviations);
	return (size_t)ceil(fmin(fmax(runs, (double)test->runs * 3 / 2), (double)UINT32_MAX));
}
