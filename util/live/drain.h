/* Moving waits out of the probe's tables into a tally, while the handlers go on running. */
#ifndef UTIL_LIVE_DRAIN_H
#define UTIL_LIVE_DRAIN_H

#include "util/live/probe.h"
#include "util/symbol/cgroups.h"
#include "util/tally.h"

struct blame;
struct user_trace;

struct drain {
	struct probe *probe;
	struct tally *tally;
	struct cgroups *cgroups; /* told of each cgroup that a key has */
	bool cgroups_stale;
	struct user_trace *user; /* NULL unless the probe has a ring */
	struct blame *blame;	 /* NULL unless rows are by holder */
};

/* The tally's key for those words of one of the probe's. `seen` is when its wait began. */
struct raw_key drain_key(struct drain *drain, const struct wait_key *key, uint32_t words,
			 uint64_t seen);
/* NULL for no stack. `number` is as in a key. */
const struct raw_stack *drain_stack(struct drain *drain, uint32_t number);
/* Adds a kernel lock wait, given both of its keys. */
void drain_add_ended(struct drain *drain, const struct raw_key *raw, const struct wait_key *key,
		     uint64_t start, uint64_t state);
/* Tells who blocks an open wait now. The raw key must have been made from the slot's words. */
void drain_add_blocked(struct drain *drain, struct raw_key raw, const struct task_ref *owner,
		       uint64_t ns, bool asleep);

/* Whether the row table is filling up, and should be drained before it overflows. */
bool drain_is_due(const struct probe *probe);
/* Moves the waits that have reached a row. */
void drain_rows(struct drain *drain);
/* Moves every wait that has ended. */
void drain_ended(struct drain *drain);
/*
 * Adds the waits that are open now as unfinished, and leaves them in the probe. If the kernel has
 * skipped any contention_end, it leaves out those that can be shown to be over.
 */
void drain_unfinished(struct drain *drain, bool ends_were_missed);
/*
 * Empties the idle probe into the tally, and has it drop the waits that are still open when they
 * end. They stay in their slots till then, to be paired.
 */
void drain_disown(struct drain *drain);

#endif
