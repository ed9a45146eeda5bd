/*
 * How clearly a series rose, in any arrangement of its runs. A series is one figure's value in each
 * old run, then in each new run. A score is about -ln of the chance of what is seen, and is the
 * highest of three. The first two go by the order of the runs, so no zero or outlier blinds them.
 *
 * - The best cut. The runs are put in order and cut in two wherever the value changes. The more of
 *   those above a cut are new, the higher it scores, and a wide gap at the cut adds to that.
 * - Wilcoxon's rank sum, which sees a shift that leaves the two sides overlapping.
 * - Student's t of the logarithms, if no value is zero. It is the keenest for a steady row.
 */
#ifndef UTIL_DIFF_GATE_SCORE_H
#define UTIL_DIFF_GATE_SCORE_H

#include "util/diff/gate/arrangements.h"

struct scorer;

/* The caller frees the result. */
struct scorer *scorer_new(size_t old_runs, size_t new_runs);
void scorer_free(struct scorer *scorer);
/* The rest are about this series, until the next. */
void scorer_load(struct scorer *scorer, const uint64_t *series);
double scorer_score(const struct scorer *scorer, const uint8_t *arrangement);
/* The rank sum alone, in standard deviations. */
double scorer_deviations(const struct scorer *scorer, const uint8_t *arrangement);
/* Finds, far faster than by scoring each, a set that has all the arrangements that pass the bar. */
void scorer_sift(struct scorer *scorer, const struct arrangements *all, double bar,
		 struct arrangement_set *found);

#endif
