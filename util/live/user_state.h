/* The inside of a user trace, for the two files that read its records. */
#ifndef UTIL_LIVE_USER_STATE_H
#define UTIL_LIVE_USER_STATE_H

#include "util/live/processes.h"
#include "util/live/user.h"
#include "util/symbol/futex_kind.h"

/* Room for the frames of the lock and the C library, which come before those that are kept. */
#define LIBRARY_FRAMES	24
#define MAX_USER_FRAMES (LIMIT_MAX_STACK + LIBRARY_FRAMES)

struct pending_stack {
	uint64_t start;
	const struct raw_user_stack *stack;
	bool used; /* its wait has ended */
};

/* What one run has added. */
struct user_counts {
	uint64_t idle_waits;
	uint64_t idle_ns;
	uint64_t unwound;
	uint64_t truncated;
	uint64_t dropped_holds_before;
	struct unwinder_counts before;
};

struct user_trace {
	const struct request *request;
	struct drain *drain;
	struct user_control *control;
	struct processes *processes;
	struct unwinder *unwinder;
	struct futex_kinds *kinds;
	struct pending_stack *pending; /* one for each slot */
	uint64_t dropped_maps;
	uint64_t dropped_so_far;
	struct user_counts counts;
};

struct unwound {
	struct user_frame frames[MAX_USER_FRAMES];
	size_t nr;
	bool truncated;
};

/* user.c. A record that had no room for its stack gives no frames. */
void user_unwind(struct user_trace *user, const struct record *head,
		 const struct stack_bytes *stack, struct unwound *result);
/* futex_waits.c */
void futex_wait_read(struct user_trace *user, const struct futex_record *record);

#endif
