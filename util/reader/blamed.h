/* Who and what a raw entry's time is put down to, once the rules have judged each holder's wait. */
#ifndef UTIL_READER_BLAMED_H
#define UTIL_READER_BLAMED_H

#include "util/reader/named_stack.h"

struct blamed {
	/* At the root of the chain, if the lock's own holder was waiting for another lock. */
	const struct named_stack *holder;
	const struct raw_task *task;	 /* likewise, or NULL */
	const struct named_stack *place; /* where the lock's own holder was */
	enum cause cause;
};

struct blamed blamed_for(struct named_stacks *stacks, const struct raw_key *raw);

#endif
