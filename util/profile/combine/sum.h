/* Adding up the runs of a command, or the intervals of a run. */
#ifndef UTIL_PROFILE_COMBINE_SUM_H
#define UTIL_PROFILE_COMBINE_SUM_H

#include "util/profile/profile.h"

/*
 * Adds a profile's rows, losses and meta, and keeps it as the next run, or as the next few if it
 * has several. `sum` may come straight from profile_new(), and has no key that `run` lacks.
 */
void profile_add_run(struct profile *sum, const struct profile *run);
/* Adds a run's next interval to the sum of those before, which may come from profile_new(). */
void profile_add_interval(struct profile *sum, const struct profile *interval);

#endif
