/*
 * Reading the probe's ring of records about user code. Stacks are unwound as they are read, and the
 * copied memory is wiped at once, so only frames ever leave this module.
 */
#ifndef UTIL_LIVE_USER_H
#define UTIL_LIVE_USER_H

#include "util/live/drain.h"
#include "util/request.h"

struct user_trace;

/* Keeps both arguments. The tallies that it fills point to DSOs that it owns. */
struct user_trace *user_trace_new(const struct request *request, struct drain *drain);
void user_trace_free(struct user_trace *user);

/* Starts counting futex waits, into the drain's new tally. */
void user_trace_start(struct user_trace *user, uint64_t now);
/* Reads all that is in the ring now. Returns whether there was anything. */
bool user_trace_read(struct user_trace *user);
/* Lets go of the files that should not stay open. Reading does this too, and naming needs it. */
void user_trace_settle(struct user_trace *user);
/*
 * Adds the futex waits that are still open, and those that were dropped. Unless `end` is
 * WAIT_ONGOING, it also stops.
 */
enum status user_trace_end(struct user_trace *user, uint64_t now, enum wait_end end);
/* Moves to the drain's new tally. The old one must still be there. */
void user_trace_next_interval(struct user_trace *user);

/* The user stack of the kernel lock wait that began in that slot at that time. */
const struct raw_user_stack *user_trace_stack_of(struct user_trace *user, size_t slot,
						 uint64_t start, bool ended);
/* Records in a profile's meta the idle waits that were left out, and how unwinding went. */
void user_trace_describe(const struct user_trace *user, struct profile *profile);

#endif
