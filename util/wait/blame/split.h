/*
 * Splitting one wait by who held its lock and what they were doing. Where a holder was waiting for
 * another lock, that wait is split in turn. The parts add up to the whole.
 */
#ifndef UTIL_WAIT_BLAME_SPLIT_H
#define UTIL_WAIT_BLAME_SPLIT_H

#include "util/wait/blame/charges.h"
#include "util/wait/blame/journal.h"
#include "util/wait/tally.h"

/* What a blame is to say. The rest stays zero, so that it does not divide the tally's entries. */
struct blame_detail {
	bool holders; /* and the holds are then counted too */
	bool causes;
	bool threads;
};

/* A part of a hold that no earlier wait has shown. */
struct piece {
	struct time_span span;
	const struct raw_blame *blame;
	enum hold_piece kind;
};

/* The caller fills in the first two members. */
struct splitter {
	struct journal *journal;
	struct tally *tally;
	struct charges charges, of_tenure;
	VEC(struct piece) pieces; /* that the last splitter_split() found, if there is a tape */
	struct set samples;	  /* the latest place at which each holder was seen on a CPU */
	struct set open_holds;	  /* struct counted, of the locks that are still held at the end */
	int64_t spare_steps;
};

/* Allows a batch of waits more work than each has a right to. */
void splitter_refresh(struct splitter *splitter);
/*
 * Splits the part of a wait that is yet to be reported, and adds its holds to the tally. The result
 * lasts until the next call.
 */
const struct charges *splitter_split(struct splitter *splitter, const struct wait *wait,
				     struct blame_detail detail);
/* The blame for most of the whole wait, in full detail, and from nothing but its own time. */
const struct raw_blame *splitter_blame(struct splitter *splitter, const struct wait *wait);
/* The same for a part of the wait in which the lock had one holder, who is blamed even if it
 * waited. */
const struct raw_blame *splitter_blame_hold(struct splitter *splitter, const struct wait *wait,
					    struct time_span span);
/* Leaves it ready for use. */
void splitter_clear(struct splitter *splitter);

#endif
