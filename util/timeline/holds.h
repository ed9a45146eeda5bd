/* Drawing holds on their locks' tracks, each as one slice however many pieces it came in. */
#ifndef UTIL_TIMELINE_HOLDS_H
#define UTIL_TIMELINE_HOLDS_H

#include "util/timeline/details.h"

/* The caller fills in the first member. */
struct hold_slices {
	struct drawing *drawing;
	VEC(struct hold_slice) pending;
};

/* Takes a MARK_HOLD. */
void hold_slices_add(struct hold_slices *slices, const struct tape *tape, const struct mark *piece,
		     bool is_last_tape);
/* Draws the rest. */
void hold_slices_close(struct hold_slices *slices);

#endif
