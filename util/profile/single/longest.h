/* A profile's list of its longest single waits. All that an item points to is in the profile's
 * pool. */
#ifndef UTIL_PROFILE_SINGLE_LONGEST_H
#define UTIL_PROFILE_SINGLE_LONGEST_H

#include "util/base/vec.h"
#include "util/profile/stack.h"

/* The texts, which have the same names in JSON. Those of the second kind may be NULL. */
/* clang-format off */
#define LONG_WAIT_TEXTS(ALWAYS, MAYBE) \
	ALWAYS(time) ALWAYS(comm) ALWAYS(space) ALWAYS(type) MAYBE(kind) MAYBE(lock) \
	ALWAYS(caller) ALWAYS(holder) MAYBE(holder_comm) ALWAYS(cause)
/* clang-format on */

#define LONG_WAIT_MEMBER(name) const char *name;

struct long_wait {
	LONG_WAIT_TEXTS(LONG_WAIT_MEMBER, LONG_WAIT_MEMBER)
	uint64_t ns;
	uint64_t addr;
	int32_t tid, pid, holder_tid;
	bool unfinished, aborted;
	const struct stack *stack;
	const struct stack *holder_stack; /* where the holder spent most of the wait */
};

struct long_waits {
	VEC_MEMBERS(struct long_wait);
};

/* The wait may be from another pool. */
void long_waits_add(struct long_waits *list, struct stack_pool *pool, const struct long_wait *wait);
/* Sorts them, the longest first, and keeps that many at most. */
void long_waits_trim(struct long_waits *list, size_t nr);

#endif
