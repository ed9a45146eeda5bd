/* The inside of a session, and turning what its probes have gathered into profiles. */
#ifndef UTIL_LIVE_SNAPSHOT_H
#define UTIL_LIVE_SNAPSHOT_H

#include "util/live/command.h"
#include "util/live/drain.h"
#include "util/live/naming.h"
#include "util/live/shortcut.h"
#include "util/live/symbols.h"
#include "util/live/targets.h"

/* Counts that the kernel keeps from the start, of which a snapshot reports the growth. */
struct running_counts {
	struct probe_counters probe;
	uint64_t missed_begins;
	uint64_t missed_ends;
};

struct session {
	const struct request *request;
	struct signals signals;
	struct targets targets;
	struct live_symbols symbols;
	struct cgroups *cgroups;
	struct probe *probe;
	struct shortcut *shortcut;
	struct live_naming naming;
	struct command command;

	struct drain drain;
	struct running_counts counted;
	uint64_t started; /* what the next snapshot starts from */
	uint64_t started_utc;
	bool never_began;
	uint64_t run_started;
	uint64_t nr_intervals;
	uint64_t nap;
	uint64_t swept;
};

/* Starts a run's first snapshot, with nothing from before. */
enum status snapshot_begin(struct session *session);
/* Names the waits since the last one and those that are open now, for the caller to free. */
enum status snapshot_take(struct session *session, uint64_t now, enum wait_end end,
			  struct profile **result);
/* Starts the next interval's, from the moment that the last was taken at. */
void snapshot_begin_next(struct session *session, uint64_t now, uint64_t time_of_day);

#endif
