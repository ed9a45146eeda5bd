/* Finding the cycles among the waits that are still open. */
#ifndef UTIL_WAIT_DEADLOCK_H
#define UTIL_WAIT_DEADLOCK_H

#include "util/wait/tally.h"

/*
 * Numbers the cycles from 1 in each member's `deadlock`, and sorts the waits: each cycle in the
 * order of its chain, and then the others, longest first.
 */
void deadlocks_find(struct raw_blocked *waits, size_t nr);

#endif
