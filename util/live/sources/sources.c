#include "util/live/sources/source.h"

#include "util/profile/types.h"

#define SOURCE_ROW(id, name) &(name),

const struct wait_source *const all_sources[NR_SOURCES] = { SOURCES(SOURCE_ROW) };

uint32_t sources_of_types(uint32_t types)
{
	uint32_t sources = 0;

	array_for_each(type, lock_types)
		if (types & TYPE_BIT(type - lock_types))
			sources |= 1U << type->source;
	/* The tracepoints miss most of a percpu writer's wait. */
	if (types & TYPE_BIT(LOCK_PERCPU_WRITE))
		sources |= 1U << SOURCE_SLEEPS;
	/* Only the tracepoints tell a sleep for a mutex from any other sleep. */
	if (types & TYPES_KERNEL)
		sources |= 1U << SOURCE_CONTENTION;
	return sources;
}

const char *sources_problem(const struct probe_config *config)
{
	const char *problem = NULL;

	for_each_source(id, *config)
		problem = problem ?: all_sources[id]->problem();
	return problem;
}
