/*
 * Keeping waits until all that happened during them is in the journal, and then adding their parts
 * to the tally. It pins stacks in the tally's store, and must be freed before that is.
 */
#ifndef UTIL_WAIT_BLAME_HOLDERS_H
#define UTIL_WAIT_BLAME_HOLDERS_H

#include "util/wait/blame/split.h"

struct holders {
	struct journal journal;
	struct splitter splitter;
	struct blame_detail detail; /* of the tally's entries; with none, waits are not split */
	VEC(struct wait) waits;
	size_t nr_kept; /* of those, by the last settling */
};

/* `limit` is the journal's. */
struct holders *holders_new(struct tally *tally, struct blame_detail detail, size_t limit);
void holders_free(struct holders *holders);

static inline bool holders_split_waits(const struct holders *holders)
{
	return holders->detail.holders || holders->detail.causes;
}

void holders_add_wait(struct holders *holders, const struct wait *wait);
/* Whether so many waits have come that the journal might forget their times before the next turn.
 */
bool holders_are_due(const struct holders *holders);
/* Takes the waits that ended by that time, up to which the journal has been told everything. */
void holders_settle(struct holders *holders, uint64_t time);
/* For a new run, after all waits have been settled. */
void holders_forget(struct holders *holders);

#endif
