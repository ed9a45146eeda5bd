/* The kernel lock waits that are still open when a run or an interval ends. */
#ifndef UTIL_LIVE_OPEN_WAITS_H
#define UTIL_LIVE_OPEN_WAITS_H

#include "util/live/drain.h"

/*
 * Moves every wait that has ended, adds the others' time up to `now`, and leaves those in the
 * probe. `end` is WAIT_ONGOING at the end of an interval, and WAIT_UNFINISHED at that of the run.
 * If the kernel has skipped any contention_end, it leaves out those that can be shown to be over.
 */
void open_waits_add(struct drain *drain, uint64_t now, enum wait_end end, bool ends_were_missed);
/*
 * Empties the idle probe into the tally, and has it drop the waits that are still open when they
 * end. They stay in their slots till then, to be paired.
 */
void open_waits_disown(struct drain *drain);

#endif
