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

enum figure_trait {
	IS_TIME = 1,	   /* in nanoseconds */
	IS_TYPICAL = 2,	   /* of a typical wait, so it rises when the shortest are taken away */
	IS_REQUIRED = 4,   /* in a saved profile; without this, one that is missing is 0 */
	NEEDS_HOLDERS = 8, /* only a run by that key measures it */
	NEEDS_CAUSES = 16,
};

/*
 * A figure's row gives -F, -k, the gates and every format. A measured one is a member of struct
 * figures, and two sets of waits have its `sum`, its `highest`, or the `largest` or `smallest` of
 * their counted waits. A derived one has a function figures_NAME(), and may have another name in
 * perf. Then come its traits, its name, its name in JSON and CSV, and its column's title.
 */
/* clang-format off */
#define FIGURES(MEASURED, DERIVED) \
	MEASURED(contended, sum, IS_REQUIRED, "contended", "contended", "contended") \
	MEASURED(unfinished, sum, 0, "unfinished", "unfinished", "unfinished") \
	MEASURED(aborted, sum, 0, "aborted", "aborted", "aborted") \
	MEASURED(total, sum, IS_REQUIRED | IS_TIME, "wait_total", "wait_total_ns", "total wait") \
	MEASURED(max, largest, IS_REQUIRED | IS_TIME, "wait_max", "wait_max_ns", "max wait") \
	MEASURED(min, smallest, IS_REQUIRED | IS_TIME | IS_TYPICAL, "wait_min", "wait_min_ns", "min wait") \
	DERIVED(average, "avg_wait", IS_TIME | IS_TYPICAL, "wait_avg", "wait_avg_ns", "avg wait") \
	DERIVED(p50, NULL, IS_TIME | IS_TYPICAL, "wait_p50", "wait_p50_ns", "p50 wait") \
	DERIVED(p99, NULL, IS_TIME | IS_TYPICAL, "wait_p99", "wait_p99_ns", "p99 wait") \
	MEASURED(holds, sum, NEEDS_HOLDERS, "holds", "holds", "holds") \
	MEASURED(hold_total, sum, NEEDS_HOLDERS | IS_TIME, "hold_total", "hold_total_ns", "total hold") \
	DERIVED(hold_average, NULL, NEEDS_HOLDERS | IS_TIME, "hold_avg", "hold_avg_ns", "avg hold") \
	MEASURED(hold_max, highest, NEEDS_HOLDERS | IS_TIME, "hold_max", "hold_max_ns", "max hold") \
	MEASURED(throttled, sum, NEEDS_CAUSES | IS_TIME, "wait_throttled", "wait_throttled_ns", "throttled")
/* clang-format on */

#define NO_ROW(...)
#define FIGURE_MEMBER(member, ...) uint64_t member;
#define FIGURE_FUNCTION(name, ...) uint64_t figures_##name(const struct figures *figures);

struct figures {
	FIGURES(FIGURE_MEMBER, NO_ROW)
	VEC(struct bucket) histogram; /* the buckets in use, in order */
};

FIGURES(NO_ROW, FIGURE_FUNCTION)

enum wait_end {
	WAIT_ACQUIRED,
	WAIT_ABORTED,
	WAIT_UNFINISHED,
	WAIT_ONGOING, /* at the end of an interval: it is counted in a later one */
};

/* A wait whose time is split is counted with one part, and adds time alone with the others. */
void figures_add_part(struct figures *figures, uint64_t ns, uint64_t part_ns, enum wait_end end);
void figures_add_time(struct figures *figures, uint64_t ns);
/* A hold of which `before` had been counted, maybe elsewhere, has turned out to be `ns` long. */
void figures_add_hold(struct figures *figures, uint64_t before, uint64_t ns);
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
