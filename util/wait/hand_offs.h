/*
 * Which waits are for one lock, where each waiter sleeps on a futex of its own and so the address
 * does not tell. A site is a stack that waits or wakes. A waking proves that its two sites deal
 * with the same kind of lock, and that its two threads share one of that kind.
 */
#ifndef UTIL_WAIT_HAND_OFFS_H
#define UTIL_WAIT_HAND_OFFS_H

#include "util/wait/wait.h"

struct site;

/* All zeros is empty. It points into no store, so it lasts from one interval to the next. */
struct hand_offs {
	struct set sites;
	struct set parties;	 /* a thread or a futex, at a site */
	struct set last_wakings; /* by thread */
	struct set passings; /* where a thread was woken, and where it then woke another futex */
	struct set locks;    /* that hand_offs_lock() has made */
};

/* NULL if there is no stack, or no room. It lasts as long as the hand-offs do. */
struct site *hand_offs_site(struct hand_offs *hand_offs, const struct raw_user_stack *stack);
/* Either site may be NULL, in both of these. */
void sites_join(struct site *a, struct site *b);
bool sites_are_joined(struct site *a, struct site *b);

/* Takes a release that has woken a wait for a user lock. */
void hand_offs_add(struct hand_offs *hand_offs, const struct release *release);
/* Works out the locks, after the last release of an interval. */
void hand_offs_settle(struct hand_offs *hand_offs);
/* Then this gives the lock that a key's futex stands for, which is mostly that futex itself. */
const struct raw_lock *hand_offs_lock(struct hand_offs *hand_offs, const struct raw_key *key);
/* Frees those locks. */
void hand_offs_next_interval(struct hand_offs *hand_offs);
void hand_offs_free(struct hand_offs *hand_offs);

#endif
