/* Giving a raw entry's frames their names, and finding the ones that it is known by. */
#ifndef UTIL_READER_NAMED_STACK_H
#define UTIL_READER_NAMED_STACK_H

#include "util/reader/settings.h"

/* What it points to belongs to the pool. */
struct named_stack {
	const struct stack *visible; /* from the caller outwards; no frames if there is no caller */
	const struct frame *user_caller; /* the first that is the program's own, or NULL */
	bool user_part_lost;
};

/* It names each stack once, and owns the results. The caller fills in the first two members. */
struct named_stacks {
	const struct reader *reader;
	struct stack_pool *pool;
	struct set known;
};

const struct named_stack *waiter_stack(struct named_stacks *stacks, const struct raw_key *raw);
const struct named_stack *holder_stack(struct named_stacks *stacks, const struct raw_key *raw);
void named_stacks_free(struct named_stacks *stacks);

/* NULL if there is none. */
static inline const struct frame *named_stack_caller(const struct named_stack *stack)
{
	return stack->visible->nr ? stack->visible->frames[0] : NULL;
}

#endif
