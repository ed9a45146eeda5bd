/* The flight recorder: it takes a run's intervals, and saves the last few when a wait is too long.
 */
#ifndef UTIL_RECORDER_RECORDER_H
#define UTIL_RECORDER_RECORDER_H

#include "util/recorder/dump.h"

struct recorder_settings {
	uint64_t trigger;
	uint64_t window;
	uint64_t pause; /* the least time from one dump to the next */
	struct dump_place place;
};

/* The caller fills in the first member. */
struct recorder {
	const struct recorder_settings *settings;
	struct window window;
	struct dump dump;
	char *line;	     /* about the stall whose dump is being written */
	uint64_t told_until; /* each stall that had begun by then has been in a line */
	uint64_t next_dump;  /* the earliest time for it */
	uint64_t nr_untold;  /* stalls since the last line */
	uint64_t worst_untold;
	bool has_lingered; /* for a stall to end */
	uint64_t nr_stalls, nr_saved, duration;
};

/* Takes over the interval, which must have a tape. */
void recorder_take(struct recorder *recorder, struct profile *interval, bool is_last);
/* Logs the line of a dump that has been written. Returns whether one is still being written. */
bool recorder_tend(struct recorder *recorder);
/* Waits for the last dump, sums the run up, and frees all. */
void recorder_close(struct recorder *recorder);

#endif
