/*
 * The waits in the probe's slots: those that have ended and are not yet in a row, and those that
 * are open. A wait that is open at the end of an interval is carried: part of it has been reported,
 * so the probe leaves it in its slot when it ends, for lockstat to add the rest.
 */
#ifndef UTIL_LIVE_DRAIN_SLOTS_H
#define UTIL_LIVE_DRAIN_SLOTS_H

#include "util/live/drain/drain.h"

/* It keeps the drain, and listens to its ring for the waits that leave their slots that way. */
struct slots *slots_new(struct drain *drain);
void slots_free(struct slots *slots);

/*
 * For a kernel wait that the iterator has opened, and left for lockstat to describe. `key` has its
 * type, lock, origin and owner. With NULL for that, the wait is dropped.
 */
void slots_adopt(struct slots *slots, const struct blocked_record *record,
		 const struct wait_key *key, struct key_stacks stacks);
/* Says who holds the user lock of an open wait, for the next cut. */
void slots_note_owner(struct slots *slots, const struct blocked_record *record);

/*
 * Fills in what the ring has told of the wait for a user lock that began in that slot at that time:
 * its lock, its type and its stack. Returns false if it has told nothing.
 */
bool slots_recall(struct slots *slots, uint32_t index, uint64_t start, struct wait *wait);

/* Moves the waits that have ended: all of them, or only the carried ones. */
void slots_drain(struct slots *slots);
void slots_drain_carried(struct slots *slots);
/* Moves them all, and carries the open ones, so that no row has a wait from before this moment. */
void slots_end_step(struct slots *slots);
/*
 * Moves every wait that has ended, adds the others' time up to `now`, and leaves those in the
 * probe. `end` is WAIT_ONGOING at the end of an interval, and WAIT_UNFINISHED at that of the run.
 * If the kernel has skipped the end of any wait, it leaves out those that can be shown to be over.
 */
void slots_cut(struct slots *slots, uint64_t now, enum wait_end end, bool ends_were_missed);
/* Has the idle probe drop the open waits when they end. They stay till then, to be paired. */
void slots_disown(struct slots *slots);

#endif
