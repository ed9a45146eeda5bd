/* The last few intervals of a run, in bounded memory, and the stalls that are in them. */
#ifndef UTIL_RECORDER_WINDOW_H
#define UTIL_RECORDER_WINDOW_H

#include "util/profile/profile.h"

/* For the marks of one interval. The window has room for three such. */
#define INTERVAL_ROOM (32 * MIB)

/* The caller fills in the first member. It owns the intervals, each of which has a tape. */
struct window {
	uint64_t length;
	VEC(struct profile *) intervals;
};

/* It points into one of a window's intervals. With no waiter, there is none. */
struct found_stall {
	const struct tape *tape;
	const struct tape_waiter *waiter;
	struct long_stall is;
};

/* Takes over the interval, and forgets those that are no longer needed or have no room. */
void window_add(struct window *window, struct profile *interval);
void window_free(struct window *window);
/* The longest of the stalls that began after that time. */
struct found_stall window_worst_stall(const struct window *window, uint64_t after);
/* The sum of the intervals, for the caller to free. There must be one at least. */
struct profile *window_profile(const struct window *window);

/* For the caller to free. */
char *found_stall_text(const struct found_stall *stall);

#endif
