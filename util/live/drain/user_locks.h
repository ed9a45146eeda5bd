/* What a wait for a user lock is for: its type, and which lock it is. */
#ifndef UTIL_LIVE_DRAIN_USER_LOCKS_H
#define UTIL_LIVE_DRAIN_USER_LOCKS_H

#include "util/live/drain/ring.h"
#include "util/runtime/futex_kind.h"

/* The type of a wait that the probe has as `type`. Only a futex's depends on the rest. */
enum lock_type user_lock_type(struct futex_kinds *kinds, enum lock_type type, uint32_t call_flags,
			      const struct user_frame *frames, size_t nr);
/* Any other futex's words only happen to look like a mutex's. */
bool user_lock_names_owner(enum lock_type type, uint32_t call_flags);
/* The lock of the record that is being read, for the caller to free. `path` is a locked file's. */
struct raw_lock *user_lock_new(struct futex_kinds *kinds, struct ring *ring,
			       const struct user_stack_record *record, const struct unwound *stack,
			       const char *path);

#endif
