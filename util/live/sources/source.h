/*
 * lockstat's side of a source of waits. One whose handlers keep their waits in slots needs no more
 * than its programs: the rows, the cuts and the intervals are the same for all of those.
 */
#ifndef UTIL_LIVE_SOURCES_SOURCE_H
#define UTIL_LIVE_SOURCES_SOURCE_H

#include "util/live/drain/drain.h"

struct wait_source {
	const char *check;			    /* the name of its line in `lockstat doctor` */
	const char *works;			    /* and what that says if all is well */
	const char *(*problem)(void);		    /* NULL if this kernel has what it needs */
	void (*want_programs)(struct probe *probe); /* ends are attached before begins */

	/* Any of the rest may be NULL. open() listens to the ring, and returns a state. */
	void *(*open)(struct drain *drain);
	void (*start)(void *state, uint64_t now);
	/* Sends the sinks the open waits that are not in slots. At the last cut, it stops. */
	enum status (*cut)(void *state, uint64_t now, enum wait_end end);
	/* Says what it has counted since the start, or since it last did. */
	void (*describe)(void *state, struct meta *meta);
	void (*close)(void *state);
};

#define DECLARE_SOURCE(id, name) extern const struct wait_source name;
SOURCES(DECLARE_SOURCE)

/* sources.c */
extern const struct wait_source *const all_sources[NR_SOURCES];

/* A bit for each source that has any of those types. */
uint32_t sources_of_types(uint32_t types);
/* What this kernel lacks for the sources of that probe, or NULL. */
const char *sources_problem(const struct probe_config *config);

#define for_each_source(id, config)                            \
	for (enum source_id id = 0; (id) < NR_SOURCES; (id)++) \
		if (USES_SOURCE(config, id))

#endif
