/*
 * Choosing the function that a lock with no name of its own is named after. Locks and takers are
 * any numbers that tell them apart. A lock's takers are in groups, and each group gets one name.
 */
#ifndef UTIL_READER_TAKERS_H
#define UTIL_READER_TAKERS_H

#include "util/profile/stack.h"

/* All zeros is empty. */
struct takers {
	struct set uses;  /* by lock and taker */
	struct set locks; /* the first use of each */
	bool is_settled;
};

/* The taker must be interned. With `joined`, it is in one group with the lock's first. */
void takers_add(struct takers *takers, uint64_t lock, const struct frame *taker, uint64_t waits,
		bool joined);
/* Puts two takers of a lock in one group, if it has both. */
void takers_join(struct takers *takers, uint64_t lock, const struct frame *a,
		 const struct frame *b);
/*
 * After all that, gives the main taker in the group of that one. For NULL it gives the lock's, if
 * it has only one group. The result may be NULL.
 */
const struct frame *takers_main(struct takers *takers, uint64_t lock, const struct frame *taker);
void takers_free(struct takers *takers);

#endif
