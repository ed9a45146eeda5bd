/*
 * With `--call-graph fp,defer`, a sample has a cookie in place of its user frames. They come in a
 * record of their own when the thread leaves the kernel, after its waits have ended. So those waits
 * are added up here until then, or kept one by one if their times are wanted.
 */
#ifndef UTIL_PERFDATA_DEFERRED_H
#define UTIL_PERFDATA_DEFERRED_H

#include "util/wait/sinks.h"

/* All zeros is empty. */
struct deferred {
	struct set calls; /* by cookie */
	size_t nr_waiting;
};

/* Takes a wait that has ended. Past the limit, all go to the tally with no user frames. */
void deferred_add(struct deferred *deferred, struct sinks *sinks, uint64_t cookie,
		  const struct wait *wait);
bool deferred_has(const struct deferred *deferred, uint64_t cookie);
/*
 * Moves the waits of a cookie, for which deferred_has() must be true, to the tally. The stack is
 * NULL if their thread has no user code.
 */
void deferred_resolve(struct deferred *deferred, struct sinks *sinks, uint64_t cookie,
		      const struct raw_user_stack *stack);
/* Moves all that are left, as having lost their user frames, and leaves it all zeros. */
void deferred_give_up(struct deferred *deferred, struct sinks *sinks);

#endif
