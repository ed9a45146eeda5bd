/* A timeline of a run's waits and holds, as a Perfetto trace. timeline.md describes its contents.
 */
#ifndef UTIL_TIMELINE_TIMELINE_H
#define UTIL_TIMELINE_TIMELINE_H

#include "util/timeline/gaps.h"

struct timeline_outcome {
	struct undrawn undrawn;
	int error; /* the first errno that keeping or reading the marks has met, or 0 */
};

struct timeline_job {
	/* One at least: consecutive intervals of a run, each with a tape. */
	struct profile *const *profiles;
	size_t nr;
	const struct long_stall *stall; /* to be pointed out, or NULL */
	struct timeline_outcome *outcome;
};

/* Has the signature that output_write() wants, and takes a job. */
void timeline_write(FILE *stream, const void *data);
/* Whether it would show the address of a kernel lock. */
bool timeline_has_kernel_addresses(const struct timeline_job *job);

#endif
