/* What all that drains the probe works with, and turning the probe's keys into the tally's. */
#ifndef UTIL_LIVE_DRAIN_DRAIN_H
#define UTIL_LIVE_DRAIN_DRAIN_H

#include "util/live/drain/user_locks.h"
#include "util/symbol/cgroups.h"
#include "util/wait/sinks.h"

struct slots;

/* It owns the sinks and what follows them. */
struct drain {
	const struct request *request;
	struct probe *probe;
	const struct ksyms *ksyms;
	struct cgroups *cgroups; /* told of each cgroup that a key has */
	bool cgroups_stale;
	struct sinks sinks;
	struct ring *ring; /* NULL unless the probe has one */
	struct slots *slots;
	struct futex_kinds kinds;
	struct figures idle, unwanted; /* the waits that are in no row */
	uint32_t idle_types;
	bool rows_are_left; /* in the generation that is not in use, because a handler was late */
};

/* The kernel stacks that a key refers to by number. */
struct key_stacks {
	const struct raw_stack *waiter;
	const struct raw_stack *origin;
};

/* What the ring has told of a single wait's user code. */
struct user_side {
	const struct raw_user_stack *stack;
	struct raw_lock *lock; /* NULL unless user locks are told apart */
	enum lock_type type;
};

/* NULL for no stack. `number` is as in a key. */
const struct raw_stack *drain_stack(struct drain *drain, uint32_t number);
struct key_stacks drain_stacks(struct drain *drain, const struct wait_key *key);
/* The tally's key for those words of one of the probe's. `seen` is when its wait began. `given` is
 * NULL if the key has all that is known of user code. */
struct raw_key drain_key(struct drain *drain, const struct wait_key *key, struct key_stacks stacks,
			 const struct user_side *given, uint32_t words, uint64_t seen);
/* The task that a key refers to. `seen` is when it had that name. */
struct raw_task drain_task(const struct task_ref *ref, int32_t pid, uint64_t seen);
/* The verdict on a wait of that type, before any rule. `call_flags` are those of user_key.call. */
enum sleep_verdict drain_verdict(const struct drain *drain, enum lock_type type, bool has_stack,
				 uint32_t call_flags);
/* Where such a key's waits are added up if they are to have no row, or else NULL. */
struct figures *drain_left_out(struct drain *drain, const struct raw_key *key);
/* A cgroup's path can only be had while it exists, so it is looked for soon after this. */
void drain_note_cgroup(struct drain *drain, uint64_t id);

/* Whether the row table is filling up, and should be drained before it overflows. */
bool drain_is_due(const struct probe *probe);
/*
 * Moves the waits that the probe has added up in rows. If a handler is late, it returns false and
 * leaves them for the next call, unless that is to be the last.
 */
bool drain_rows(struct drain *drain, bool is_last);

#endif
