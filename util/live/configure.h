/* Turning a request into a loaded probe, with the scope and the filters in the kernel. */
#ifndef UTIL_LIVE_CONFIGURE_H
#define UTIL_LIVE_CONFIGURE_H

#include "util/live/kernel/symbols.h"
#include "util/probe/probe.h"
#include "util/request.h"
#include "util/symbol/cgroups.h"

/* The sizes, keys and scope for a machine with that many CPUs: all that needs no symbols. */
enum status configure_tables(const struct request *request, uint32_t nr_cpus,
			     struct probe_config *config);

/*
 * Loads a probe for the caller to attach and free, and waits for the symbols that have been
 * started. `cgroups` is needed for a cgroup scope alone.
 */
enum status configure_probe(const struct request *request, struct live_symbols *symbols,
			    const struct cgroups *cgroups, struct probe **probe);

#endif
