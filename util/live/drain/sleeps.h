/* The time that the scope sleeps without waiting for a lock, summed by system call. */
#ifndef UTIL_LIVE_DRAIN_SLEEPS_H
#define UTIL_LIVE_DRAIN_SLEEPS_H

#include "util/probe/probe.h"
#include "util/profile/meta.h"

/* All zeros is ready for use. */
struct sleeps {
	struct sleep_sum seen[NR_SLEEP_KINDS];	/* the probe's sums at the last cut */
	struct sleep_sum since[NR_SLEEP_KINDS]; /* what that cut found */
};

/* Forgets the sleeps of an earlier run. The probe must be idle. */
void sleeps_forget(struct sleeps *sleeps, struct probe *probe);
/* Takes the time up to `now`. A sleep that goes on is counted when it ends, or at the last cut. */
void sleeps_cut(struct sleeps *sleeps, struct probe *probe, uint64_t now, bool is_last);
void sleeps_describe(const struct sleeps *sleeps, struct meta *meta);

#endif
