/* Whether a perf.data file holds lock waits at all, and what was asked of them. */
#ifndef UTIL_PERFDATA_SUITABILITY_H
#define UTIL_PERFDATA_SUITABILITY_H

#include "util/perfdata/file/recording.h"
#include "util/request.h"

/* Also finds the lock events. An error says how to record a file that would do. */
enum status suitability_check(struct recording *recording, const struct request *request);

#endif
