/* All that is kept of a run, in bounded memory. It owns its profiles, which have every key. */
#ifndef UTIL_TOP_TIMELINE_H
#define UTIL_TOP_TIMELINE_H

#include "util/top/history.h"

/* The ways to group the rows: one for each key, and one for -a's keys together. */
#define MAX_VIEWS (NR_KEYS + 1)

struct views {
	struct keys items[MAX_VIEWS];
	size_t nr;
};

struct timeline {
	struct profile *whole;
	struct profile *last; /* NULL before the first interval, and for a file */
	bool is_folded;	      /* some of the whole run's rows have gone to NAME_OTHER */
	uint64_t folded_waits;
	struct history histories[MAX_VIEWS];
};

/* `first` if it has keys, and then every single key that a profile by `recorded` can answer. */
struct views views_for(const struct keys *recorded, const struct keys *first);

/* Takes over the interval. `limit` is the most rows and stacks for the whole run to keep. */
void timeline_add(struct timeline *timeline, struct profile *interval, const struct views *views,
		  size_t limit);
struct timeline *timeline_copy(const struct timeline *timeline);
void timeline_free(struct timeline *timeline);

#endif
