/*
 * When the waiting was. Only the reader can tell which stacks are idle or filtered out, so this
 * keeps a series for each stack, and the reader adds up those that count.
 */
#ifndef UTIL_WAIT_OVER_TIME_H
#define UTIL_WAIT_OVER_TIME_H

#include "util/profile/series.h"
#include "util/wait/wait.h"

struct raw_series {
	struct raw_key key;
	struct series series;
};

/*
 * The caller fills in the first three members. With a step of 0 it keeps nothing. It points into a
 * store, so it must be cleared when that evicts.
 */
struct over_time {
	uint64_t first_step;
	uint64_t start;
	bool by_lock;	/* the reader will filter by lock too */
	bool is_full;	/* so some of the waiting is in no series */
	struct set all; /* struct raw_series */
};

/* Spreads that much waiting evenly over the span. */
void over_time_add(struct over_time *over_time, const struct raw_key *key, struct time_span span,
		   uint64_t ns);
/* The end of the step that has that time. */
uint64_t over_time_step_end(const struct over_time *over_time, uint64_t time);
void over_time_clear(struct over_time *over_time);

#endif
