/* Giving a raw entry's frames their names, and finding the ones that it is known by. */
#ifndef UTIL_NAMED_STACK_H
#define UTIL_NAMED_STACK_H

#include "util/reader.h"

/* All of it belongs to the pool that it was made in. */
struct named_stack {
	const struct stack *visible; /* from the caller outwards; no frames if there is no caller */
	const struct frame *user_caller; /* the first that is the program's own, or NULL */
	bool user_part_lost;
};

struct named_stack name_stack(const struct reader *reader, struct stack_pool *pool,
			      const struct raw_key *raw);
struct named_stack name_holder_stack(const struct reader *reader, struct stack_pool *pool,
				     const struct raw_key *raw);

#endif
