/*
 * Who had the lock at each moment of one wait. The thread that woke the waiter was only the last.
 * The one before it made the lock's previous release or, where each waiter has a futex of its own,
 * woke that thread in turn.
 */
#ifndef UTIL_WAIT_BLAME_TENURE_H
#define UTIL_WAIT_BLAME_TENURE_H

#include "util/wait/blame/journal.h"

/* A part of a wait in which one thread had the lock, or nobody did, or that is not known. */
struct tenure {
	uint64_t from, to; /* the waiter's own wake-up has no end */
	bool is_wakeup;	   /* the lock was waiting for a thread that had been woken to get a CPU */
	bool is_open;	   /* nothing shows that it ended with the wait */
	uint32_t thread;
	struct stacks holder;
	struct stacks asleep_at; /* where a kernel lock's owner was seen to sleep */
	struct counted *counted; /* NULL if its hold cannot be told from the next */
};

/* The caller fills in the first four members. The journal must not change during a walk. */
struct tenure_walk {
	struct journal *journal;
	const struct past_wait *wait;
	bool has_places; /* so a sleeping owner need not be named after where it sleeps */
	int64_t *steps;	 /* that it may still take, counted down */

	const struct chronicle *releases, *sightings;
	uint64_t woken; /* when the waiter was, or 0 */
	uint64_t until;
	uint32_t blocker;
	struct hold *release; /* the next after the latest time that was asked for, or NULL */
};

/* `thread` is the waiter. */
void tenure_walk_start(struct tenure_walk *walk, uint32_t thread);
/* The time must be within the wait, and no later than that of the call before. */
struct tenure tenure_at(struct tenure_walk *walk, uint64_t time);

#endif
