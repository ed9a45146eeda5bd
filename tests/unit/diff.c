/* Matching names, the permutation test, and how often the gate is right on synthetic runs. */
#include "tests/unit/support.h"

#include <math.h>

#include "util/diff/gate/gate.h"
#include "util/diff/gate/permute.h"
#include "util/diff/gate/score.h"
#include "util/profile/combine/sum.h"
#include "util/profile/names.h"
#include "util/profile/types.h"

#define ROWS	    20
#define RUNS	    10
#define NOISE	    0.15
#define COMPARISONS 500
#define PLANTED_ROW 7

START_TEST(functions_lose_offsets_and_suffixes)
{
	static const char *const cases[][2] = {
		{ "pipe_read+0x32", "pipe_read" },
		{ "f.isra.0+0x1", "f" },
		{ "f.constprop.12.isra.0.cold+0xab", "f" },
		{ "f.part.3", "f" },
		{ "f.cold.1", "f" },
		{ "f.llvm.8613540923412", "f" },
		{ "a::b(int) [clone .isra.0] [clone .cold]+0x4", "a::b(int)" },
		{ "a::operator+", "a::operator+" },
		{ "a::operator+(int)+0x10", "a::operator+(int)" },
		{ "main.worker.func1.2", "main.worker.func1.2" },
		{ "main.partition", "main.partition" },
		{ ".cold", ".cold" },
		{ "[no stack]", "[no stack]" },
		{ "", "" },
	};

	array_for_each(pair, cases)
		assert_made_text(name_of_function((*pair)[0]), (*pair)[1]);
}
END_TEST

START_TEST(lambdas_lose_their_numbers)
{
	static const char *const cases[][2] = {
		{ "f()::{lambda(int)#12}::operator()", "f()::{lambda(int)#}::operator()" },
		{ "main::$_3::operator()() const", "main::$_::operator()() const" },
		{ "f()::'lambda'()::operator()", "f()::'lambda'()::operator()" },
		{ "f()::'lambda0'()::operator()", "f()::'lambda'()::operator()" },
		{ "app::main::{closure#1}", "app::main::{closure#}" },
		{ "main.serve2.func3", "main.serve2.func" },
		{ "solve._omp_fn.4", "solve._omp_fn." },
		{ "LShop;::lambda$main$0", "LShop;::lambda$main$" },
	};

	array_for_each(pair, cases)
		assert_made_text(name_without_ordinals((*pair)[0]), (*pair)[1]);
	ck_assert_ptr_null(name_without_ordinals("ext4_func2"));
}
END_TEST

START_TEST(libraries_lose_their_versions)
{
	assert_made_text(name_of_file("/lib/libz-1.2.so.1", false), "libz.so");
	assert_made_text(name_of_file("/lib/plugin2.so", false), "plugin2.so");
	assert_made_text(name_of_file("/opt/a/plugin.so.3", true), "a/plugin.so");
	assert_made_text(name_of_file("[ext4]", true), "[ext4]");
}
END_TEST

static double uniform(uint64_t *state)
{
	return ((double)(random_next(state) % 1000000) + 0.5) / 1000000;
}

/* Log-normal, by Box and Muller's method. */
static uint64_t noisy(uint64_t *state, double value)
{
	double radius = sqrt(-2 * log(uniform(state)));

	return (uint64_t)(value * exp(NOISE * radius * cos(2 * M_PI * uniform(state))));
}

START_TEST(five_runs_a_side_are_needed)
{
	ck_assert_uint_eq(permutation_runs_needed(), 5);
	ck_assert(!permutation_can_tell(4, 4));
	ck_assert(!permutation_can_tell(1, 98));
	ck_assert(permutation_can_tell(1, 99));
	ck_assert(permutation_can_tell(7, 3));
	ck_assert(permutation_can_tell(1000, 1000));
}
END_TEST

static bool significant_alone(size_t runs, const uint64_t *series)
{
	struct permutation_test *test = permutation_new(runs, runs);
	bool significant;

	permutation_add(test, series);
	significant = permutation_is_significant(test, series);
	permutation_free(test);
	return significant;
}

START_TEST(series_that_do_not_vary)
{
	ck_assert(significant_alone(5, (uint64_t[]){ 0, 0, 0, 0, 0, 9, 9, 9, 9, 9 }));
	ck_assert(!significant_alone(5, (uint64_t[]){ 9, 9, 9, 9, 9, 0, 0, 0, 0, 0 }));
	ck_assert(!significant_alone(5, (uint64_t[]){ 9, 9, 9, 9, 9, 9, 9, 9, 9, 9 }));
	ck_assert(!significant_alone(5, (uint64_t[10]){ 0 }));
	/* 6 of the 252 arrangements are as extreme. */
	ck_assert(!significant_alone(5, (uint64_t[]){ 0, 0, 0, 0, 0, 0, 9, 9, 9, 9 }));
}
END_TEST

#define FEW_OLD	 5
#define FEW_NEW	 7
#define FEW_RUNS (FEW_OLD + FEW_NEW)
#define SERIES	 60

static double choices(unsigned int of, unsigned int chosen)
{
	return exp(lgamma(of + 1) - lgamma(chosen + 1) - lgamma(of - chosen + 1));
}

/* These do what score.h describes, in the slowest way. The bits of `new` say which runs are new. */
static double student_of(const uint64_t *series, unsigned int new)
{
	double mean[2] = { 0 }, within = 0, between;

	for (unsigned int run = 0; run < FEW_RUNS; run++) {
		if (!series[run])
			return 0;
		mean[new >> run & 1] +=
			log((double)series[run]) / (new >> run & 1 ? FEW_NEW : FEW_OLD);
	}
	for (unsigned int run = 0; run < FEW_RUNS; run++)
		within += pow(log((double)series[run]) - mean[new >> run & 1], 2);
	between = pow(mean[1] - mean[0], 2) * FEW_OLD * FEW_NEW / FEW_RUNS;
	if (mean[1] <= mean[0])
		return 0;
	return log1p(between / within) * (FEW_RUNS - 2) / 2 +
	       log1p(2.5066 * sqrt(between / (between + within) * (FEW_RUNS - 1)));
}

static double score_of(const uint64_t *series, unsigned int new)
{
	double best = student_of(series, new), ranks = 0, squares = 0, deviations;

	for (unsigned int run = 0; run < FEW_RUNS; run++) {
		unsigned int above = 0, new_above = 0;
		double rank = 0, next = -1;

		for (unsigned int other = 0; other < FEW_RUNS; other++) {
			rank += COMPARE(series[run], series[other]);
			above += series[other] >= series[run];
			new_above += series[other] >= series[run] && new >> other & 1;
			next = series[other] < series[run] ? fmax(next, (double)series[other]) :
							     next;
		}
		ranks += new >> run & 1 ? rank : 0;
		squares += rank * rank;
		if (new_above * FEW_RUNS > above * FEW_NEW)
			best = fmax(best,
				    log(fmin((double)series[run] / next, 8) *
					choices(FEW_RUNS, above) / choices(FEW_NEW, new_above) /
					choices(FEW_OLD, above - new_above)));
	}
	deviations = ranks / sqrt(squares * FEW_OLD * FEW_NEW / (FEW_RUNS * (FEW_RUNS - 1)));
	return deviations > 0 ?
		       fmax(best, deviations * deviations / 2 + log1p(2.5066 * deviations)) :
		       best;
}

START_TEST(sifting_misses_no_arrangement_that_passes_the_bar)
{
	const size_t old = 3 + 7 * (size_t)_i, new = 4 + 5 * (size_t)_i;
	struct arrangements all = arrangements_new(old, new);
	struct scorer *scorer = scorer_new(old, new);
	AUTO_FREE uint64_t *series = must_alloc(old + new, sizeof(*series));
	size_t passed = 0, missed = 0;
	uint64_t state = 1;

	for (int bar = 0; bar < 12; bar++) {
		struct arrangement_set found;

		for (size_t run = 0; run < old + new; run++)
			series[run] = bar % 2 || random_next(&state) % 4 ?
					      1 + random_next(&state) % 30 :
					      0;
		scorer_load(scorer, series);
		scorer_sift(scorer, &all, bar, &found);
		for (size_t nth = 0; nth < all.nr; nth++) {
			bool passes = scorer_score(scorer, all.runs_of + nth * all.width) > bar;

			passed += passes;
			missed += passes && !(found.words[nth / WORD_BITS] >> nth % WORD_BITS & 1);
		}
	}
	ck_assert(passed && !missed);
	scorer_free(scorer);
	arrangements_free(&all);
}
END_TEST

START_TEST(the_exact_test_agrees_with_its_definition)
{
	const unsigned int real = ((1U << FEW_NEW) - 1) << FEW_OLD;
	struct permutation_test *test = permutation_new(FEW_OLD, FEW_NEW);
	size_t as_high[SERIES] = { 0 }, arrangements = 0, significant = 0;
	uint64_t series[SERIES][FEW_RUNS], state = (uint64_t)_i + 1;

	for (unsigned int i = 0; i < SERIES; i++) {
		for (size_t run = 0; run < FEW_RUNS; run++)
			series[i][run] =
				random_next(&state) % 16 ?
					noisy(&state, run < FEW_OLD ? 1e6 : 1e6 + i * 2e4) :
					0;
		permutation_add(test, series[i]);
	}
	for (unsigned int new = 0; new < 1U << FEW_RUNS; new ++) {
		double highest = -INFINITY;

		if (__builtin_popcount(new) != FEW_NEW)
			continue;
		arrangements++;
		for (size_t i = 0; i < SERIES; i++)
			highest = fmax(highest, score_of(series[i], new));
		for (size_t i = 0; i < SERIES; i++)
			as_high[i] += highest >= score_of(series[i], real) - 1e-9;
	}
	for (size_t i = 0; i < SERIES; i++) {
		bool expected = as_high[i] * 100 <= arrangements;

		ck_assert_int_eq(permutation_is_significant(test, series[i]), expected);
		significant += expected;
	}
	ck_assert(significant > 0 && significant < SERIES);
	permutation_free(test);
}
END_TEST

/* Rows from 2 ms up, whose counts and totals vary apart. The planted one's total is scaled. */
static struct profile *synthetic(uint64_t *state, double planted)
{
	struct keys keys = keys_of("caller");
	struct profile *sum = profile_new(&keys);

	for (int nth = 0; nth < RUNS; nth++) {
		struct profile *run = profile_new(&keys);

		for (int row = 0; row < ROWS; row++) {
			struct entry like = { .types = TYPE_BIT(LOCK_MUTEX) };
			struct figures figures = { .contended = noisy(state, 100) };

			figures.total =
				noisy(state, 2e6 * (row + 1) * (row == PLANTED_ROW ? planted : 1));
			like.labels[KEY_CALLER].name = must_format("f%d+0x10", row);
			profile_add(run, profile_row(run, &like), NULL, &figures);
		}
		profile_add_run(sum, run);
		profile_free(run);
	}
	return sum;
}

/* Returns how many comparisons failed, and in *named how many put the planted row first. */
static int count_alarms(uint64_t seed, double planted, double percent, int *named)
{
	const struct keys keys = keys_of("caller");
	struct gate gate = { .floor = GATE_DEFAULT_FLOOR };
	int alarms = 0;

	gate_watch(&gate, field_of_name("wait_total"), percent);
	gate_watch(&gate, field_of_name("wait_avg"), percent);
	for (int i = 0; i < COMPARISONS; i++) {
		struct diff_side *old = side_new(synthetic(&seed, 1), "old");
		struct diff_side *new = side_new(synthetic(&seed, planted), "new");
		struct diff *diff = NULL;

		ck_assert_int_eq(
			diff_new((struct diff_side *[]){ old, new }, &keys, &gate.fields, &diff),
			STATUS_OK);
		gate_judge(&gate, diff);
		diff_sort(diff);
		alarms += diff->verdict == VERDICT_FAILED;
		*named += diff->rows.items[0]->verdict == VERDICT_FAILED &&
			  strtol(diff->rows.items[0]->key.like->names[KEY_CALLER] + 1, NULL, 10) ==
				  PLANTED_ROW;
		diff_free(diff);
		side_free(old);
		side_free(new);
	}
	return alarms;
}

/* With a threshold of 0%, the test alone holds the alarms back. */
START_TEST(false_alarms_are_at_most_1_percent)
{
	int named = 0;

	ck_assert_int_le(count_alarms(1, 1, _i ? 20 : 0, &named), COMPARISONS / 100);
}
END_TEST

START_TEST(a_doubled_row_is_named_in_at_least_95_percent)
{
	int named = 0;

	count_alarms(2, 2, 20, &named);
	ck_assert_int_ge(named, COMPARISONS * 95 / 100);
}
END_TEST

void add_diff_tests(TCase *tests)
{
	tcase_add_test(tests, functions_lose_offsets_and_suffixes);
	tcase_add_test(tests, lambdas_lose_their_numbers);
	tcase_add_test(tests, libraries_lose_their_versions);
	tcase_add_test(tests, five_runs_a_side_are_needed);
	tcase_add_test(tests, series_that_do_not_vary);
	tcase_add_loop_test(tests, sifting_misses_no_arrangement_that_passes_the_bar, 0, 4);
	tcase_add_loop_test(tests, the_exact_test_agrees_with_its_definition, 0, 3);
	tcase_add_loop_test(tests, false_alarms_are_at_most_1_percent, 0, 2);
	tcase_add_test(tests, a_doubled_row_is_named_in_at_least_95_percent);
}
