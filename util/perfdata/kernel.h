/* The symbols of the kernel that a perf.data file was recorded on, and never another's. */
#ifndef UTIL_PERFDATA_KERNEL_H
#define UTIL_PERFDATA_KERNEL_H

#include "util/perfdata/event.h"
#include "util/perfdata/file/recording.h"
#include "util/request.h"
#include "util/symbol/ksyms.h"

void kernel_note_mapping(struct recording *recording, const struct map_event *event,
			 const char *path);
/* Whether the running kernel is the build that was recorded. */
bool kernel_is_running(const struct recording *recording);
/*
 * Fills an empty table. If there are no symbols to be had it stays empty, and *problem says why,
 * for the caller to free. `ip` is an address that fired a lock tracepoint, or 0.
 */
enum status kernel_load_symbols(const struct recording *recording, const struct request *request,
				uint64_t ip, struct ksyms *ksyms, char **problem);
/* Where perf's build-id cache would have that file of a build, for the caller to free; or NULL. */
char *perf_cache_path(const char *build_id, const char *file);

#endif
