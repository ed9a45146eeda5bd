/*
 * A one-sided permutation test of many series together, by their highest score (Westfall and
 * Young). If nothing changed, any other way of dealing the runs out to "old" and "new" was as
 * likely as the real one. A rise is significant if at most 1% of those arrangements show one as
 * clear in any series at all. score.h says what a series is, and how clear a rise in it is.
 */
#ifndef UTIL_DIFF_GATE_PERMUTE_H
#define UTIL_DIFF_GATE_PERMUTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIGNIFICANCE_PERCENT 1

struct permutation_test;

/* Whether there are arrangements enough for anything to be significant. */
bool permutation_can_tell(size_t old_runs, size_t new_runs);
/* The fewest runs on each side for which there are. */
size_t permutation_runs_needed(void);

/* The caller frees the result. The same runs always give the same arrangements. */
struct permutation_test *permutation_new(size_t old_runs, size_t new_runs);
void permutation_free(struct permutation_test *test);
/* Adds a series to those that are tested together. */
void permutation_add(struct permutation_test *test, const uint64_t *series);
/* These are for use once all have been added. */
bool permutation_is_significant(struct permutation_test *test, const uint64_t *series);
/* For a rise that is not significant: about how many runs a side it would be significant with. */
size_t permutation_runs_to_tell(struct permutation_test *test, const uint64_t *series);

#endif
