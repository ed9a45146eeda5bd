/*
 * Reading the probe's ring of records. It follows the mappings itself, so that a user stack is
 * unwound against those of its own moment, and hands every other record to whoever listens for its
 * kind. A record is wiped once it has been read, so only frames are kept of a program's memory.
 */
#ifndef UTIL_LIVE_DRAIN_RING_H
#define UTIL_LIVE_DRAIN_RING_H

#include "util/live/drain/announcers.h"
#include "util/live/drain/mappings.h"
#include "util/live/drain/recipes.h"

/* The stacks that it makes point to DSOs that it owns. */
struct ring {
	struct ring_listener {
		void (*read)(void *context, const struct record *record);
		void *context;
	} listeners[NR_RECORD_KINDS];
	struct dso_wants wants; /* what is to be read of a file before it is let go */
	struct processes *processes;
	struct unwinder unwinder;
	struct recipes *recipes;
	struct announcers announcers;
	uint64_t unwound, truncated; /* how many stacks ever were */

	struct probe *probe;
	size_t max_frames;
	uint64_t tail;	       /* the probe is told of it only now and then */
	uint64_t dropped_maps; /* and the changes that the kernel skipped */
	uint64_t
		stuck_at; /* just past the start of a record whose handler was waited for in vain */
};

struct ring *ring_new(const struct request *request, struct probe *probe);
void ring_free(struct ring *ring);
/* Reads all that is there now, and lets go of files. Returns whether to come back soon. */
bool ring_read(struct ring *ring);
static inline bool ring_has_news(const struct ring *ring)
{
	return SHARED_LOAD(ring->probe->ring_control->head) != ring->tail;
}

/* Whether the last reading stopped at a record whose handler has been preempted for long. */
static inline bool ring_is_stuck(const struct ring *ring)
{
	return ring->stuck_at == ring->tail + 1;
}

/* A record that had no room for its stack gives no frames, or NULL. */
void ring_unwind(struct ring *ring, const struct record *head, const struct stack_bytes *stack,
		 struct unwound *result);
/* A stack that was recognised is the ring's own, and any other is put in that store. */
const struct raw_user_stack *ring_stack(struct ring *ring, const struct record *head,
					const struct stack_bytes *bytes, struct store *store);

#endif
