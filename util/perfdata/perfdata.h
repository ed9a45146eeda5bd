/* Reading the lock waits of a perf.data file: see tools/Documentation/perf-data.md. */
#ifndef UTIL_PERFDATA_PERFDATA_H
#define UTIL_PERFDATA_PERFDATA_H

#include "util/perfdata/file/foreign.h"
#include "util/request.h"

/*
 * Gives a profile for the caller to free. `start` is the PERFDATA_MAGIC_BYTES that the caller has
 * read from `fd`, which stays open. `name` is for messages.
 */
enum status perfdata_read(const char *name, int fd, const void *start,
			  const struct request *request, struct profile **profile);

#endif
