/*
 * Charging waits to the code that held their locks. It is told, in any order, what was seen of each
 * lock's holders and of its waits, and later splits each wait among the holders that it spans. The
 * parts add up to the wait. It keeps pointers into the tally, and must be freed before that is.
 */
#ifndef UTIL_BLAME_HOLDERS_H
#define UTIL_BLAME_HOLDERS_H

#include "util/tally.h"

struct holders;

struct held_wait {
	struct raw_key key;
	uint64_t lock; /* any number that is the same for all that is told of one lock */
	uint64_t start;
	uint64_t ns;
	uint64_t charged; /* the part of it that earlier intervals have had */
	uint32_t owner;	  /* the thread that held the lock at the start, or 0 */
	enum wait_end end;
};

/* It forgets the oldest of what it was told beyond that many sightings. */
struct holders *holders_new(size_t limit);
void holders_free(struct holders *holders);

/* The holder is charged for the time since the lock's last release. */
void holders_released(struct holders *holders, uint64_t lock, uint64_t time,
		      struct raw_holder holder);
/* The holder, which may not be known, is charged until the lock is seen with another owner. */
void holders_held(struct holders *holders, uint64_t lock, uint64_t time, uint32_t owner,
		  struct raw_holder holder);
void holders_add_wait(struct holders *holders, const struct held_wait *wait);
/* Adds to the tally the waits that ended by that time, up to which it has been told everything. */
void holders_settle(struct holders *holders, struct tally *tally, uint64_t time);
/*
 * For a new interval: moves to the new tally what the ongoing waits, and those that began after
 * `time`, may still need, and forgets the rest. All waits must have been settled.
 */
void holders_move(struct holders *holders, struct tally *tally, uint64_t time);

#endif
