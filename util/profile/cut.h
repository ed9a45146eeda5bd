/* Whether a profile is of less than was asked for. It then has fewer waits, and must not pass. */
#ifndef UTIL_PROFILE_CUT_H
#define UTIL_PROFILE_CUT_H

#include "util/profile/profile.h"

/* The values of meta's `stopped`. */
#define STOPPED_BEFORE_START "before_start"
#define STOPPED_IN_REPEATS   "in_repeats"

/* Says that lockstat was stopped there, unless it was even earlier. */
void cut_mark(struct profile *profile, const char *where);
bool cut_before_start(const struct profile *profile);
/* The cause and its remedy, for the caller to free, or NULL for a whole run that went well. */
char *cut_reason(const struct profile *profile);

#endif
