/* Giving a raw entry's frames their names, and finding the ones that it is known by. */
#ifndef UTIL_READER_NAMED_STACK_H
#define UTIL_READER_NAMED_STACK_H

#include "util/reader/settings.h"
#include "util/runtime/judge.h"

/* What it points to belongs to the pool. */
struct named_stack {
	const struct stack *visible; /* from the caller outwards; no frames if there is no caller */
	const struct frame *user_caller; /* the first that is the program's own, or NULL */
	/* The function of the caller, if that is user code: its name, or else where it starts. */
	const struct frame *taker;
	const struct rule *rule; /* the one that gives its verdict, or NULL */
	bool is_doubtful;	 /* as in struct ruling */
	bool user_part_lost;
	bool has_user_part;
	enum missing missing; /* why the user part stops short, if its code is to blame */
};

/* It names each stack once, and owns the results. The caller fills in the first three members. */
struct named_stacks {
	const struct reader *reader;
	struct stack_pool *pool;
	struct dsos *dsos; /* for saved stacks alone; NULL if no names are looked for */
	struct judge judge;
	struct set known;
	struct set files;
};

const struct named_stack *waiter_stack(struct named_stacks *stacks, const struct raw_key *raw);
/* Of a thread that held a lock of that type, and of one that was in a wait of that type. */
const struct named_stack *holder_stack(struct named_stacks *stacks, struct stacks raw,
				       enum lock_type type);
const struct named_stack *place_stack(struct named_stacks *stacks, struct stacks raw,
				      enum lock_type type);
/*
 * A stack of a saved profile, with the names that its frames can be given now. It has a rule only
 * if the recording cannot have applied that one.
 */
const struct named_stack *saved_stack(struct named_stacks *stacks, const struct stack *saved,
				      enum lock_type type);
/* Whether a user frame is passed over on the way to the caller. */
bool named_stacks_skip(struct named_stacks *stacks, const struct frame *frame);
/* The file of a saved frame that has a path and a build id. */
struct dso *named_stacks_dso(struct named_stacks *stacks, const struct frame *frame);
void named_stacks_free(struct named_stacks *stacks);

/* NULL if there is none. */
static inline const struct frame *named_stack_caller(const struct named_stack *stack)
{
	return stack->visible->nr ? stack->visible->frames[0] : NULL;
}

#endif
