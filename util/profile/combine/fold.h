/* Keeping a profile that is added to for ever within bounds, with its totals exact. */
#ifndef UTIL_PROFILE_COMBINE_FOLD_H
#define UTIL_PROFILE_COMBINE_FOLD_H

#include "util/profile/profile.h"

/*
 * If it has more than `limit` rows and stacks, replaces the profile by one with room to grow, and
 * returns true. The rows that waited longest stay. The next lose their tasks and locks to
 * NAME_OTHER but keep their code, and any that still do not fit lose that too. Adds to *waits
 * those that are newly under NAME_OTHER. The profile must not have runs.
 */
bool profile_fold(struct profile **profile, size_t limit, uint64_t *waits);

#endif
