/* Marking what a timeline lacks, on a track of its own. */
#ifndef UTIL_TIMELINE_GAPS_H
#define UTIL_TIMELINE_GAPS_H

#include "util/profile/profile.h"
#include "util/timeline/details.h"

/* Waits that the report has, and that have no slices. */
struct undrawn {
	uint64_t waits, ns;
};

/* The caller fills in the first member. */
struct gap_slices {
	struct drawing *drawing;
	struct lanes lanes;
	struct undrawn all;
	struct undrawn summed; /* between these two times, and yet to be marked */
	uint64_t from, to;
};

/* For the waits of a MARK_SUM, which took that long in all. */
void gap_slices_add_sum(struct gap_slices *slices, const struct mark *sum, uint64_t ns);
/* Takes a MARK_GAP. */
void gap_slices_add(struct gap_slices *slices, const struct mark *gap);
/* After a profile's marks: for its waits that had none, from that time on, and for its losses. */
void gap_slices_end_tape(struct gap_slices *slices, const struct profile *profile,
			 struct undrawn unmarked, uint64_t from);
void gap_slices_close(struct gap_slices *slices);

#endif
