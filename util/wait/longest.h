/*
 * The longest single waits. Only the reader can tell which stacks are idle or filtered out, so this
 * keeps the longest of each stack, and the reader chooses among those.
 */
#ifndef UTIL_WAIT_LONGEST_H
#define UTIL_WAIT_LONGEST_H

#include "util/wait/wait.h"

struct raw_long_wait {
	struct raw_key key; /* with its thread, its lock, and the blame for most of its time */
	uint64_t start, ns;
	enum wait_end end;
};

struct raw_long_waits {
	VEC_MEMBERS(struct raw_long_wait);
	uint64_t floor; /* a shorter wait has no chance */
};

/* All zeros keeps none. It points into a store, so it must be cleared when that evicts. */
struct longest {
	size_t wanted;
	bool by_lock; /* the reader will filter by lock too */
	size_t nr;
	uint64_t floor;
	struct set lists; /* struct raw_long_waits */
};

/* Whether a wait is long enough to be kept for now. Only then does it need its `whole` key. */
bool longest_wants(const struct longest *longest, const struct wait *wait);
void longest_add(struct longest *longest, const struct wait *wait);
/* NULL if longer ones have pushed it out. */
struct raw_long_wait *longest_find(const struct longest *longest, const struct wait *wait);
/* A copy of all, the longest first, for the caller to free. */
struct raw_long_waits longest_in_order(const struct longest *longest);
void longest_clear(struct longest *longest);

#endif
