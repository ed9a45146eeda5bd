/*
 * Splitting waits among the code that held their locks. It is told of holds and of waits in any
 * order, and later splits each wait among the holders that it spans. The parts add up to the wait.
 * It pins stacks in the tally's store, and must be freed before that is.
 */
#ifndef UTIL_WAIT_HOLDERS_H
#define UTIL_WAIT_HOLDERS_H

#include "util/wait/tally.h"

struct holders;

/* It forgets the oldest of what it was told beyond that many holds. */
struct holders *holders_new(size_t limit);
void holders_free(struct holders *holders);

void holders_add_hold(struct holders *holders, uint64_t lock, struct hold hold);
void holders_add_wait(struct holders *holders, const struct wait *wait);
/* Adds to the tally the waits that ended by that time, up to which it has been told everything. */
void holders_settle(struct holders *holders, struct tally *tally, uint64_t time);
/*
 * For a new interval: keeps what the ongoing waits, and those that began after `time`, may still
 * need, and forgets the rest. All waits must have been settled.
 */
void holders_trim(struct holders *holders, uint64_t time);

#endif
