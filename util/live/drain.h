/* Moving waits out of the probe's tables into a tally, while the handlers go on running. */
#ifndef UTIL_LIVE_DRAIN_H
#define UTIL_LIVE_DRAIN_H

#include "util/blame/holders.h"
#include "util/live/carried.h"
#include "util/symbol/cgroups.h"

struct blame;
struct user_trace;

struct drain {
	struct probe *probe;
	struct tally *tally;
	struct cgroups *cgroups; /* told of each cgroup that a key has */
	bool cgroups_stale;
	struct carried carried;
	struct user_trace *user; /* NULL unless the probe has a ring */
	struct blame *blame;	 /* NULL unless rows are by holder */
};

/* The tally's key for those words of one of the probe's. `seen` is when its wait began. */
struct raw_key drain_key(struct drain *drain, const struct wait_key *key, uint32_t words,
			 uint64_t seen);
/* NULL for no stack. `number` is as in a key. */
const struct raw_stack *drain_stack(struct drain *drain, uint32_t number);

struct wait_length {
	uint64_t ns;
	enum wait_end end;
};

/* Of the wait that has ended in a slot with that state. */
struct wait_length drain_length_of(uint64_t done_state);
/* A kernel lock wait, less its user stack. */
struct held_wait drain_kernel_wait(struct drain *drain, const struct wait_key *key, uint64_t start,
				   struct wait_length length);
/* `waiter` is its thread's id in the initial PID namespace, for a kernel lock. */
void drain_add_wait(struct drain *drain, const struct held_wait *wait, uint32_t waiter);
/* Adds the wait that was copied from a slot, as long as it is so far. The copy is changed. */
void drain_add_slot(struct drain *drain, size_t index, struct slot *copy,
		    struct wait_length length);
/* Tells who blocks an open wait now. The raw key must have been made from the slot's words. */
void drain_add_blocked(struct drain *drain, struct raw_key raw, const struct task_ref *owner,
		       uint64_t ns, bool asleep);

/* Whether the row table is filling up, and should be drained before it overflows. */
bool drain_is_due(const struct probe *probe);
/* Moves the waits that have reached a row. */
void drain_rows(struct drain *drain);
/* Moves every wait that has ended. */
void drain_ended(struct drain *drain);
/* The same in two steps. */
void drain_slot_if_ended(struct drain *drain, struct slot *slot);
void drain_all_but_slots(struct drain *drain);
/* Moves those that have ended of the waits from earlier intervals. */
void drain_carried(struct drain *drain);
/* Returns once every contention_begin that was running has finished. They never block. */
void drain_wait_for_handlers(const struct probe *probe);

#endif
