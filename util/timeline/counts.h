/*
 * Drawing how many threads are waiting at each moment. A wait is known only when it has ended, so
 * going forwards, no count would be sure until the end. This goes backwards: once the waits that
 * ended after some moment have been seen, all the counts after it are known.
 */
#ifndef UTIL_TIMELINE_COUNTS_H
#define UTIL_TIMELINE_COUNTS_H

#include "util/timeline/details.h"

/* The caller fills in the first member. */
struct counts {
	struct drawing *drawing;
	VEC(struct count_change) pending;
};

/* Takes a MARK_WAIT. */
void counts_add(struct counts *counts, const struct tape *tape, const struct mark *wait,
		bool is_last_tape);
/* Says that each wait that is yet to be added ended before that time. */
void counts_draw_from(struct counts *counts, uint64_t time);
/* Draws the rest. */
void counts_close(struct counts *counts);

#endif
