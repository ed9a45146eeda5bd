/* What all that drains the probe works with, and turning the probe's keys into the tally's. */
#ifndef UTIL_LIVE_DRAIN_DRAIN_H
#define UTIL_LIVE_DRAIN_DRAIN_H

#include "util/live/drain/ring.h"
#include "util/symbol/cgroups.h"
#include "util/wait/sinks.h"

/* It owns only the sinks and the ring. */
struct drain {
	const struct request *request;
	struct probe *probe;
	const struct ksyms *ksyms;
	struct cgroups *cgroups; /* told of each cgroup that a key has */
	bool cgroups_stale;
	struct sinks sinks;
	struct ring *ring; /* NULL unless the probe has one */
};

/* The kernel stacks that a key refers to by number. */
struct key_stacks {
	const struct raw_stack *waiter;
	const struct raw_stack *origin;
};

/* NULL for no stack. `number` is as in a key. */
const struct raw_stack *drain_stack(struct drain *drain, uint32_t number);
struct key_stacks drain_stacks(struct drain *drain, const struct wait_key *key);
/* The tally's key for those words of one of the probe's. `seen` is when its wait began. */
struct raw_key drain_key(struct drain *drain, const struct wait_key *key, struct key_stacks stacks,
			 uint32_t words, uint64_t seen);
void drain_set_owner(struct drain *drain, struct raw_key *key, const struct task_ref *owner,
		     uint64_t seen);
/* A cgroup's path can only be had while it exists, so it is looked for soon after this. */
void drain_note_cgroup(struct drain *drain, uint64_t id);

/* Whether the row table is filling up, and should be drained before it overflows. */
bool drain_is_due(const struct probe *probe);
/* Moves the waits that the probe has added up in rows. */
void drain_rows(struct drain *drain);

#endif
