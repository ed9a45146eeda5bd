/* Drawing each wait as a slice on its thread's track, with an arrow from the unlock that ended it.
 */
#ifndef UTIL_TIMELINE_WAITS_H
#define UTIL_TIMELINE_WAITS_H

#include "util/timeline/details.h"

/* What the marks before a wait or a sum have said of it. */
struct lead_in {
	uint64_t ns; /* of all its parts */
	uint64_t by_cause[NR_CAUSES];
	struct mark unlock; /* its holder is 0 if there is none */
};

/* The caller fills in the first member. */
struct wait_slices {
	struct drawing *drawing;
	struct set carried; /* the waits that go on in a later tape */
	uint64_t cause_arguments[NR_CAUSES];
	struct message woken;
};

void wait_slices_open(struct wait_slices *slices);
/* Takes a MARK_WAIT. Unless it is of the last tape, one that is still going on is drawn later. */
void wait_slices_add(struct wait_slices *slices, const struct tape *tape, const struct mark *wait,
		     const struct lead_in *lead_in, bool is_last_tape);
void wait_slices_close(struct wait_slices *slices);

#endif
