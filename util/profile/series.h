/* Waiting over time: how much of it fell in each of a run's equal steps. */
#ifndef UTIL_PROFILE_SERIES_H
#define UTIL_PROFILE_SERIES_H

#include "util/base/vec.h"

/* The step doubles whenever a series would get longer than this. */
#define MAX_STEPS 256

/* Times count from the start of the run. With a step of 0 there is none. vec_free() releases it. */
struct series {
	uint64_t step;
	VEC_MEMBERS(uint64_t);
};

/* Spreads that much waiting evenly from one time to another. */
void series_add_span(struct series *series, uint64_t from, uint64_t to, uint64_t ns);
/* Adds a series that starts at that time. */
void series_add(struct series *sum, const struct series *part, uint64_t offset);
/* Makes it end with the step that has that time. What came later is put in that step. */
void series_end_at(struct series *series, uint64_t time);
/* Replaces a series. */
void series_copy(struct series *copy, const struct series *series);

#endif
