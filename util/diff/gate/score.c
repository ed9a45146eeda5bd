#include "util/diff/gate/score.h"

#include <math.h>
#include <string.h>

#include "util/base/vec.h"

/*
 * With 10 runs a side, a cut that has every new run above it is 11 times rarer than one that has
 * nine. A gap counts for less than that, so nothing outscores a complete separation.
 */
#define WIDEST_GAP  8.0
#define ROOT_TWO_PI 2.5066
#define BYTE_VALUES 256
/* Sums that are equal but for rounding must not be sifted out. */
#define ROUNDING 1e-6

struct ranked_run {
	uint64_t value;
	size_t run;
};

struct cut {
	size_t above; /* how many runs */
	double gap;   /* what its width adds to the score */
};

/* A score that follows from a sum over the new runs. */
struct summed {
	double *terms; /* of each run, scaled so that the sum is in standard deviations */
	double (*score)(double deviations, size_t runs);
};

enum {
	BY_RANKS,
	BY_LOGARITHMS,
	NR_SUMMED
};

struct scorer {
	size_t runs;
	size_t new_runs;
	double *log_factorials;
	struct ranked_run *order; /* from the highest value down */
	struct cut *cuts;
	size_t nr_cuts;
	struct summed summed[NR_SUMMED];
	double (*sums)[BYTE_VALUES];
	struct arrangement_set *counters; /* one for each bit of a count of runs */
	size_t counter_bits;
};

/* From the tail of the normal distribution. */
static double score_normal(double deviations, size_t runs UNUSED)
{
	return deviations > 0 ? deviations * deviations / 2 + log1p(ROOT_TWO_PI * deviations) : 0;
}

/* From the tail of Student's. The deviations give the share of the spread that lies between the
 * sides. */
static double score_student(double deviations, size_t runs)
{
	double share = fmin(deviations * deviations / (double)(runs - 1), 1 - ROUNDING);

	return deviations > 0 ?
		       -log1p(-share) * (double)(runs - 2) / 2 + log1p(ROOT_TWO_PI * deviations) :
		       0;
}

struct scorer *scorer_new(size_t old_runs, size_t new_runs)
{
	struct scorer *scorer = must_alloc(1, sizeof(*scorer));
	size_t runs = old_runs + new_runs, bytes = (runs + BYTE_BITS - 1) / BYTE_BITS;

	*scorer = (struct scorer){
		.runs = runs,
		.new_runs = new_runs,
		.log_factorials = must_alloc(runs + 1, sizeof(double)),
		.order = must_alloc(runs, sizeof(*scorer->order)),
		.cuts = must_alloc(runs, sizeof(*scorer->cuts)),
		.summed = { [BY_RANKS] = { must_alloc(bytes * BYTE_BITS, sizeof(double)),
					   score_normal },
			    [BY_LOGARITHMS] = { must_alloc(bytes * BYTE_BITS, sizeof(double)),
						score_student } },
		.sums = must_alloc(bytes, sizeof(*scorer->sums)),
	};
	while (new_runs >> scorer->counter_bits)
		scorer->counter_bits++;
	scorer->counters = must_alloc(scorer->counter_bits, sizeof(*scorer->counters));
	for (size_t i = 1; i <= runs; i++)
		scorer->log_factorials[i] = scorer->log_factorials[i - 1] + log((double)i);
	return scorer;
}

void scorer_free(struct scorer *scorer)
{
	free(scorer->log_factorials);
	free(scorer->order);
	free(scorer->cuts);
	array_for_each(summed, scorer->summed)
		free(summed->terms);
	free(scorer->sums);
	free(scorer->counters);
	free(scorer);
}

static int compare_runs(const void *left, const void *right)
{
	const struct ranked_run *a = left, *b = right;

	return COMPARE(b->value, a->value);
}

/* From the highest value down. A few are placed by counting, which mispredicts no branch. */
static void put_in_order(struct ranked_run *order, const uint64_t *series, size_t runs)
{
	for (size_t run = 0; run < runs; run++) {
		size_t place = runs > FEW_NUMBERS ? run : 0;

		for (size_t other = 0; runs <= FEW_NUMBERS && other < runs; other++)
			place += series[other] + (other < run) > series[run];
		order[place] = (struct ranked_run){ series[run], run };
	}
	if (runs > FEW_NUMBERS)
		qsort(order, runs, sizeof(*order), compare_runs);
}

static void standardise(const struct scorer *scorer, double *terms)
{
	double runs = (double)scorer->runs, new = (double)scorer->new_runs, sum = 0, squares = 0,
	       scale;

	for (size_t run = 0; run < scorer->runs; run++)
		sum += terms[run];
	for (size_t run = 0; run < scorer->runs; run++) {
		terms[run] -= sum / runs;
		squares += terms[run] * terms[run];
	}
	scale = squares > 0 ? sqrt(runs * (runs - 1) / (squares * new *(runs - new))) : 0;
	for (size_t run = 0; run < scorer->runs; run++)
		terms[run] *= scale;
}

static double gap_between(uint64_t high, uint64_t low)
{
	return log(low ? fmin((double)high / (double)low, WIDEST_GAP) : WIDEST_GAP);
}

/* A series that does not vary gives terms that are exactly zero. */
void scorer_load(struct scorer *scorer, const uint64_t *series)
{
	struct ranked_run *order = scorer->order;
	size_t runs = scorer->runs;

	put_in_order(order, series, runs);
	scorer->nr_cuts = 0;
	for (size_t first = 0, end = 1; first < runs; first = end++) {
		uint64_t value = order[first].value;
		double logarithm =
			order[runs - 1].value ? log((double)value / (double)order[0].value) : 0;

		while (end < runs && order[end].value == value)
			end++;
		if (end < runs)
			scorer->cuts[scorer->nr_cuts++] =
				(struct cut){ end, gap_between(value, order[end].value) };
		/* Equal values share the middle one of their ranks. */
		for (size_t i = first; i < end; i++) {
			scorer->summed[BY_RANKS].terms[order[i].run] =
				(double)runs - (double)(first + end);
			scorer->summed[BY_LOGARITHMS].terms[order[i].run] = logarithm;
		}
	}
	array_for_each(summed, scorer->summed)
		standardise(scorer, summed->terms);
}

static double log_choices(const struct scorer *scorer, size_t of, size_t chosen)
{
	const double *logs = scorer->log_factorials;

	return logs[of] - logs[chosen] - logs[of - chosen];
}

/* For `new` of the runs above the cut being new. It is 0 unless that is more than their share. */
static double score_cut(const struct scorer *scorer, const struct cut *cut, size_t new)
{
	if (new * scorer->runs <= cut->above * scorer->new_runs)
		return 0;
	return log_choices(scorer, scorer->runs, cut->above) -
	       log_choices(scorer, scorer->new_runs, new) -
	       log_choices(scorer, scorer->runs - scorer->new_runs, cut->above - new) + cut->gap;
}

static double sum_of_new(const struct scorer *scorer, const struct summed *summed,
			 const uint8_t *arrangement)
{
	double sum = 0;

	for (size_t run = 0; run < scorer->runs; run++)
		sum += run_is_new(arrangement, run) ? summed->terms[run] : 0;
	return sum;
}

double scorer_deviations(const struct scorer *scorer, const uint8_t *arrangement)
{
	return sum_of_new(scorer, &scorer->summed[BY_RANKS], arrangement);
}

double scorer_score(const struct scorer *scorer, const uint8_t *arrangement)
{
	size_t seen = 0, new = 0;
	double best = 0;

	array_for_each(summed, scorer->summed)
		best = fmax(best,
			    summed->score(sum_of_new(scorer, summed, arrangement), scorer->runs));
	for (const struct cut *cut = scorer->cuts; cut < scorer->cuts + scorer->nr_cuts; cut++) {
		for (; seen < cut->above; seen++)
			new += run_is_new(arrangement, scorer->order[seen].run);
		best = fmax(best, score_cut(scorer, cut, new));
	}
	return best;
}

/* The fewest new runs above the cut that pass the bar, or 0 if no number does. */
static size_t fewest_to_pass(const struct scorer *scorer, const struct cut *cut, double bar)
{
	size_t low = 0, high = MIN(cut->above, scorer->new_runs);

	if (score_cut(scorer, cut, high) <= bar)
		return 0;
	while (low + 1 < high) {
		size_t middle = (low + high) / 2;

		*(score_cut(scorer, cut, middle) > bar ? &high : &low) = middle;
	}
	return high;
}

/* The counters count in every arrangement at once: each has one bit of all their counts. */
static void count_run(struct scorer *scorer, struct arrangement_set carry)
{
	for (size_t bit = 0; bit < scorer->counter_bits; bit++) {
		uint64_t *words = scorer->counters[bit].words;

		for (size_t i = 0; i < ARRAY_SIZE(carry.words); i++) {
			words[i] ^= carry.words[i];
			carry.words[i] &= ~words[i];
		}
	}
}

static void find_counts_from(const struct scorer *scorer, size_t least,
			     struct arrangement_set *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(found->words); i++) {
		uint64_t enough = UINT64_MAX;

		for (size_t bit = 0; bit < scorer->counter_bits; bit++) {
			uint64_t word = scorer->counters[bit].words[i];

			enough = least >> bit & 1 ? enough & word : enough | word;
		}
		found->words[i] |= enough;
	}
}

static void sift_by_cuts(struct scorer *scorer, const struct arrangements *all, double bar,
			 struct arrangement_set *found)
{
	size_t seen = 0;

	for (const struct cut *cut = scorer->cuts; cut < scorer->cuts + scorer->nr_cuts; cut++) {
		size_t least = fewest_to_pass(scorer, cut, bar);

		if (!least)
			continue;
		if (!seen)
			memset(scorer->counters, 0,
			       scorer->counter_bits * sizeof(*scorer->counters));
		for (; seen < cut->above; seen++)
			count_run(scorer, all->new_in[scorer->order[seen].run]);
		find_counts_from(scorer, least, found);
	}
}

/* The terms are summed a byte of an arrangement at a time, from a table. */
static void sift_by_sums(struct scorer *scorer, const struct summed *summed,
			 const struct arrangements *all, double bar, struct arrangement_set *found)
{
	const uint8_t *bytes = all->runs_of;
	double high = 0, low = 0;

	for (size_t i = 0; i < scorer->new_runs; i++)
		high += summed->terms[scorer->order[i].run];
	if (summed->score(high + ROUNDING, scorer->runs) <= bar)
		return;
	for (int halvings = 0; halvings < BYTE_BITS; halvings++)
		*(summed->score((low + high) / 2, scorer->runs) > bar ? &high : &low) =
			(low + high) / 2;
	for (size_t byte = 0; byte < all->width; byte++)
		for (size_t bit = 0; bit < BYTE_BITS; bit++)
			for (size_t rest = 0; rest < 1U << bit; rest++)
				scorer->sums[byte][1U << bit | rest] =
					scorer->sums[byte][rest] +
					summed->terms[byte * BYTE_BITS + bit];
	for (size_t nth = 0; nth < all->nr; nth++) {
		double sum = ROUNDING;

		for (size_t byte = 0; byte < all->width; byte++)
			sum += scorer->sums[byte][*bytes++];
		found->words[nth / WORD_BITS] |= (uint64_t)(sum > low) << nth % WORD_BITS;
	}
}

void scorer_sift(struct scorer *scorer, const struct arrangements *all, double bar,
		 struct arrangement_set *found)
{
	*found = (struct arrangement_set){ 0 };
	sift_by_cuts(scorer, all, bar, found);
	array_for_each(summed, scorer->summed)
		sift_by_sums(scorer, summed, all, bar, found);
}
