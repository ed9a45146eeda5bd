/* Which tracks a timeline has: one for each thread, and a group for each busy lock. */
#ifndef UTIL_TIMELINE_TRACKS_H
#define UTIL_TIMELINE_TRACKS_H

#include "util/timeline/perfetto.h"

/* The locks that are waited for longest get a group each, and the others share one. */
#define BUSY_LOCKS 50

/*
 * Slices on one track must nest. These need not: each goes on the first of several tracks of one
 * name that is free by then. The caller fills in the first two members.
 */
struct lanes {
	uint64_t parent;
	const char *name;
	VEC(struct lane) all;
};

struct counter {
	uint64_t track;
	uint64_t count;
	uint64_t written_at; /* the time of the last count that was written, plus one */
};

struct lock_group {
	struct lanes holds;
	struct counter waiters;
};

/* The caller fills in the first member. */
struct tracks {
	struct perfetto *trace;
	struct set threads, processes, locks;
	struct lock_group groups[BUSY_LOCKS + 1];
	struct counter waiters; /* for any lock */
	uint64_t other_threads;
};

/* Each tape is shown to the first, before the second chooses the busy locks. */
void tracks_survey(struct tracks *tracks, const struct tape *tape);
void tracks_settle(struct tracks *tracks);
void tracks_free(struct tracks *tracks);

/* The thread must be known, and from such a tape. */
uint64_t tracks_of_thread(struct tracks *tracks, const struct tape_thread *thread);
struct lock_group *tracks_of_lock(struct tracks *tracks, const struct tape_waiter *waiter);
void lanes_add(struct lanes *lanes, struct perfetto *trace, uint64_t from, uint64_t to,
	       const struct message *fields);

#endif
