/*
 * Which stacks have waited for one heap lock at the same moment. lockstat never sees memory being
 * freed, so that is its only proof that waits at one address were for one lock, and not for two
 * that had the address in turn.
 */
#ifndef UTIL_WAIT_OVERLAPS_H
#define UTIL_WAIT_OVERLAPS_H

#include "util/wait/wait.h"

struct overlap {
	const struct raw_lock *lock;
	const struct raw_user_stack *stacks[2];
	uint32_t types[2]; /* which the rules need, to find each stack's caller */
};

/* All zeros is empty. It points into a store, so it must be cleared when that evicts. */
struct overlaps {
	struct set found; /* struct overlap */
	struct set recent;
};

/* Whether its address may be another lock's later on. */
static inline bool lock_may_be_replaced(const struct raw_lock *lock)
{
	return !lock->place.dso && !lock->shared && !lock->has_own_futexes;
}

/* Takes any wait, in roughly the order of their ends. It keeps at most `limit` overlaps. */
void overlaps_add_wait(struct overlaps *overlaps, const struct wait *wait, size_t limit);
void overlaps_clear(struct overlaps *overlaps);

#endif
