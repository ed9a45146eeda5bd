/*
 * lockstat's side of a source of waits. Every source keeps its waits in slots, so the rows, the
 * cuts and the intervals are the same for all.
 */
#ifndef UTIL_LIVE_SOURCES_SOURCE_H
#define UTIL_LIVE_SOURCES_SOURCE_H

#include "util/live/drain/drain.h"

struct wait_source {
	const char *check;			    /* the name of its line in `lockstat doctor` */
	const char *works;			    /* and what that says if all is well */
	const char *(*problem)(void);		    /* NULL if this kernel has what it needs */
	void (*want_programs)(struct probe *probe); /* ends are attached before begins */

	/* These may be NULL. One is called as soon as the probe is enabled, and one before each
	 * cut. */
	enum status (*start)(struct drain *drain, uint64_t now);
	enum status (*cut)(struct drain *drain);
};

#define DECLARE_SOURCE(id, name) extern const struct wait_source name;
SOURCES(DECLARE_SOURCE)

/* sources.c */
extern const struct wait_source *const all_sources[NR_SOURCES];

/* A bit for each source that it takes to see those types. */
uint32_t sources_of_types(uint32_t types);
/* What this kernel lacks for the sources of that probe, or NULL. */
const char *sources_problem(const struct probe_config *config);

#define for_each_source(id, config)                            \
	for (enum source_id id = 0; (id) < NR_SOURCES; (id)++) \
		if (USES_SOURCE(config, id))

#endif
