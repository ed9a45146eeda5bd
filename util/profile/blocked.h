/* Who blocks whom: the waits that were open at the end of a run by owner, in its meta.blocked. */
#ifndef UTIL_PROFILE_BLOCKED_H
#define UTIL_PROFILE_BLOCKED_H

#include <stdio.h>

#include "util/profile/profile.h"

/* `wait` has the labels of blocked_keys. `deadlock` is the number of its cycle, or 0. */
void blocked_add(struct profile *profile, const struct entry *wait, uint64_t ns,
		 unsigned int deadlock);
size_t blocked_count(const struct profile *profile);
size_t blocked_in_deadlock(const struct profile *profile);
/* The same for the value of meta.blocked, which may be NULL. */
size_t blocked_list_deadlocked(const json_t *list);
/* Every deadlock, and the longest of the other waits, a line each. */
void blocked_print(FILE *stream, const struct profile *profile);

#endif
