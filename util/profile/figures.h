/* The figures of a set of waits. All zeros is the empty set; figures_free() releases the rest. */
#ifndef UTIL_PROFILE_FIGURES_H
#define UTIL_PROFILE_FIGURES_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

#define HISTOGRAM_SCHEME "log2/8"

struct bucket {
	uint32_t index; /* from histogram_bucket() */
	uint64_t count;
};

struct figures {
	uint64_t contended;
	uint64_t unfinished;
	uint64_t aborted;
	uint64_t total; /* times are in nanoseconds */
	uint64_t min;
	uint64_t max;
	VEC(struct bucket) histogram; /* the buckets in use, in order */
};

enum wait_end {
	WAIT_ACQUIRED,
	WAIT_ABORTED,
	WAIT_UNFINISHED,
	WAIT_ONGOING, /* at the end of an interval: it is counted in a later one */
};

void figures_add_wait(struct figures *figures, uint64_t ns, enum wait_end end);
/* A wait whose time is split is counted with one of its parts, and adds time alone with the others.
 */
void figures_add_part(struct figures *figures, uint64_t ns, uint64_t part_ns, enum wait_end end);
void figures_add_time(struct figures *figures, uint64_t ns);
bool figures_are_empty(const struct figures *figures);
/* Sums stop at INT64_MAX, the largest number that a profile can hold. */
void figures_add(struct figures *sum, const struct figures *part);
/* Changes the histogram alone. */
void figures_add_bucket(struct figures *figures, uint32_t index, uint64_t count);
/* Empties the set, and keeps its memory for the next. */
void figures_clear(struct figures *figures);
void figures_free(struct figures *figures);

/*
 * Makes `longest` the `count` longest of the waits, each at the middle of its bucket. Waits of no
 * length make up the number.
 */
void figures_take_longest(struct figures *longest, const struct figures *figures, uint64_t count);

uint64_t figures_average(const struct figures *figures);
/* The middle of the bucket that holds that rank, kept between min and max. */
uint64_t figures_percentile(const struct figures *figures, unsigned int percent);

#define NR_DOUBLINGS 64

/* A histogram that is coarse enough to draw: counts[i] is of the waits from 2^i ns. */
struct doublings {
	uint64_t counts[NR_DOUBLINGS];
	uint64_t highest; /* at least 1 */
	int first, last;  /* of those in use; with none, the first is after the last */
};

struct doublings figures_doublings(const struct figures *figures);

uint64_t bucket_lower_bound(uint32_t index);
uint64_t saturating_add(uint64_t a, uint64_t b);

#endif
