/*
 * Teaching the probe the user stacks that have been unwound, so that it need not copy them again.
 * bpf/abi/recipes.h says how that works. A stack keeps its number for good, whatever becomes of its
 * recipes, so a row or a slot can have the number for any length of time.
 */
#ifndef UTIL_LIVE_DRAIN_RECIPES_H
#define UTIL_LIVE_DRAIN_RECIPES_H

#include "util/probe/tables.h"
#include "util/request.h"
#include "util/wait/store.h"

/* Room for the frames of the lock and the C library, which come before those that are kept. */
#define LIBRARY_FRAMES 24

struct unwound {
	struct user_frame frames[LIMIT_MAX_STACK + LIBRARY_FRAMES];
	size_t nr;
	bool truncated;
};

struct recipes;

struct recipe_counts {
	uint64_t checked; /* stacks that were recognised, and also unwound */
	uint64_t wrong;	  /* of those, the ones that differed */
};

/* The DSOs of the frames must outlive it. */
struct recipes *recipes_new(struct probe *probe);
void recipes_free(struct recipes *recipes);

/* Takes the result of unwinding the copy at that place in the ring. It reorders the clues. */
void recipes_learn(struct recipes *recipes, uint64_t place, const struct stack_bytes *bytes,
		   const struct unwound *stack, struct clues *clues);
/* NULL if no stack has that number. */
const struct raw_user_stack *recipes_stack(const struct recipes *recipes, uint32_t number);
/* For when lockstat may have missed a change to what a process has mapped. */
void recipes_forget(struct recipes *recipes);
/* Call this a few times a second. */
void recipes_tend(struct recipes *recipes);
struct recipe_counts recipes_counts(const struct recipes *recipes);

#endif
