/* Where every source sends its single waits and releases. The rest goes straight to the journal. */
#ifndef UTIL_WAIT_SINKS_H
#define UTIL_WAIT_SINKS_H

#include "util/wait/blame/holders.h"

/* What is wanted beside the sums. All zeros is nothing. */
struct sink_settings {
	uint32_t held_types; /* whose waits can be split; with none, there are no holders */
	struct blame_detail detail;
	size_t longest;
	uint64_t time_step; /* the first of the waiting over time */
	struct tape_settings tape;
	bool filters_locks; /* the reader will */
	bool joins_locks;   /* those whose waiters each have a futex */
	bool lists_blocked;
};

/* All zeros is closed. */
struct sinks {
	struct sink_settings settings;
	struct tally *tally;
	struct holders *holders; /* or NULL */
	struct time_span summed; /* the source keeps this around the waits of its next sums */
};

void sinks_open(struct sinks *sinks, size_t limit, const struct sink_settings *settings);
void sinks_close(struct sinks *sinks);

/* Whether a wait needs its `whole` key. */
static inline bool sinks_want_whole(const struct sinks *sinks, const struct wait *wait)
{
	return sinks->settings.tape.room || longest_wants(&sinks->tally->longest, wait);
}

/* The one place where a wait is reported, whether it has ended or is open at a cut. */
void sinks_add_wait(struct sinks *sinks, struct wait *wait);
/* For waits that a source has added up itself. */
void sinks_add_sum(struct sinks *sinks, const struct raw_key *key, const struct figures *figures);
/* For one that is to have no row. It may still be why a holder kept others waiting. */
void sinks_leave_out(struct sinks *sinks, const struct wait *wait);
/* For a wait for a user lock that has just begun. */
void sinks_begin_wait(struct sinks *sinks, const struct wait *wait);
void sinks_add_release(struct sinks *sinks, const struct release *release);
/* Says that all has been sent up to that time. After UINT64_MAX the tally is complete. */
void sinks_settle(struct sinks *sinks, uint64_t time);

#endif
