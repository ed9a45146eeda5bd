/*
 * Keeping single waits and holds for a timeline. Their marks go to a spool as they come, and each
 * distinct waiter and holder is kept once, for the reader to name.
 */
#ifndef UTIL_WAIT_TAPING_H
#define UTIL_WAIT_TAPING_H

#include "util/profile/single/tape.h"
#include "util/wait/wait.h"

struct raw_waiter {
	struct raw_key key; /* with its thread and its lock, where those are known */
	struct tape_sums sums;
	uint32_t number;
};

struct raw_holder {
	const struct raw_blame *blame; /* NULL if nothing is known */
	uint32_t type;		       /* of the lock that was waited for */
	uint32_t number;
};

/*
 * The caller fills in the first two members and the spool's directory. With no room, it keeps
 * nothing. It points into a store, so it must be cleared when that evicts.
 */
struct taping {
	uint64_t room;	  /* for the marks, in bytes */
	uint64_t trigger; /* the length of a stall, or 0 */
	struct spool spool;
	VEC(struct raw_waiter *) waiters;
	VEC(struct raw_holder *) holders; /* those from number 1 on */
	struct set known_waiters, known_holders;
	uint64_t full_at;
};

struct raw_waiter *taping_waiter(struct taping *taping, const struct raw_key *key);
/* Returns its number, or 0 if there is no room. */
uint32_t taping_holder(struct taping *taping, const struct raw_blame *blame, enum lock_type type);

/*
 * Counts a wait, whose `taped` is set. If it returns true there is room for its marks: the caller
 * then adds any parts, unlock and holds to the spool, and calls taping_end_wait().
 */
bool taping_begin_wait(struct taping *taping, const struct wait *wait, uint32_t holder);
void taping_end_wait(struct taping *taping, const struct wait *wait, uint32_t holder);
/* For waits that lie between those times, and are known only by their figures. */
void taping_add_sum(struct taping *taping, const struct raw_key *key, const struct figures *figures,
		    struct time_span span);
void taping_add_gap(struct taping *taping, enum gap gap, uint64_t count, struct time_span span);
void taping_clear(struct taping *taping);

#endif
