/*
 * What a task that is asleep in one of the kernel's sleeping locks is waiting for, when no
 * tracepoint has said so. Its functions give the type. The lock is whichever address on its stack
 * has a wait list that the task is in.
 */
#ifndef UTIL_LIVE_KERNEL_WAIT_LISTS_H
#define UTIL_LIVE_KERNEL_WAIT_LISTS_H

#include "util/arch/arch.h"
#include "util/symbol/ksyms.h"
#include "util/base/set.h"
#include "util/probe/peek.h"

/* All zeros, but for the peeker, is ready for use. It is for sleepers of one moment. */
struct wait_lists {
	const struct peeker *peeker;
	struct set locks; /* by task, for every waiter of the locks that have been found */
};

void wait_lists_free(struct wait_lists *lists);

/* LOCK_UNKNOWN if the innermost frames are not those of such a lock. */
enum lock_type wait_lists_type(const struct ksyms *ksyms, const uint64_t *frames, size_t nr);
/* Returns 0 if the lock cannot be found. `task` is the address of the sleeper's task_struct. */
uint64_t wait_lists_lock(struct wait_lists *lists, enum lock_type type, uint64_t task,
			 const struct sleeper_copy *stack);

#endif
