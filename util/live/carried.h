/*
 * The waits that have outlived an interval. Part of such a wait's time has been reported, so the
 * probe leaves it in its slot when it ends, for lockstat to add the rest. Its stacks are kept here,
 * since the probe's table may be emptied in the meantime. All zeros is none.
 */
#ifndef UTIL_LIVE_CARRIED_H
#define UTIL_LIVE_CARRIED_H

#include "util/live/probe.h"

struct carried_wait {
	uint64_t start;
	uint64_t charged;
	struct stack_record *stacks[2]; /* the key's, and its origin's */
};

struct carried {
	struct carried_wait **by_slot;
	struct numbers slots; /* those that have had one since the last carried_tidy() */
};

/* Has the probe leave the slot's wait alone. It must be seen to be open after this. */
void carried_reserve(struct carried *carried, struct probe *probe, size_t slot);
/* Finds or adds the wait that was copied from a reserved slot. */
struct carried_wait *carried_add(struct carried *carried, const struct probe *probe, size_t slot,
				 const struct slot *copy);
/* Returns how much of a wait has been reported, and points its key to any stacks kept here. */
uint64_t carried_recall(const struct carried *carried, size_t slot, struct slot *copy);
/* The stack for a number that carried_recall() gave. */
const struct stack_record *carried_stack(const struct carried *carried, uint32_t number);
/* Gives the probe back the slots whose waits have gone. */
void carried_tidy(struct carried *carried, struct probe *probe);
void carried_free(struct carried *carried);

#endif
