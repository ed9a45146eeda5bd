/* The wait time of one view's rows in each of the latest intervals. All zeros is an empty one. */
#ifndef UTIL_TOP_HISTORY_H
#define UTIL_TOP_HISTORY_H

#include "util/profile/profile.h"

#define HISTORY_INTERVALS 60
#define HISTORY_ROWS	  1000 /* of each interval: those that waited longest */

struct history_point {
	uint64_t row;  /* from profile_row_id() */
	uint64_t load; /* wait time a second, since an interval can be cut short or run late */
};

struct history_interval {
	VEC_MEMBERS(struct history_point);
};

struct history {
	struct history_interval intervals[HISTORY_INTERVALS];
	uint64_t count;
};

void history_add(struct history *history, const struct profile *interval, const struct keys *keys);
/* Gives a row's last `nr` values, oldest first. Those that are not known are 0. */
void history_of(const struct history *history, uint64_t row, uint64_t *values, size_t nr);
void history_copy(struct history *copy, const struct history *history);
void history_free(struct history *history);

#endif
