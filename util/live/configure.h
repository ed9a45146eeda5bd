/* Turning a request into a loaded probe, with the scope and the filters in the kernel. */
#ifndef UTIL_LIVE_CONFIGURE_H
#define UTIL_LIVE_CONFIGURE_H

#include "util/probe/probe.h"
#include "util/request.h"
#include "util/symbol/cgroups.h"
#include "util/symbol/ksyms.h"

/* The sizes, keys and scope for a machine with that many CPUs: all that needs no symbols. */
enum status configure_tables(const struct request *request, uint32_t nr_cpus,
			     struct probe_config *config);

/* Loads a probe for the caller to attach and free. `cgroups` is needed for a cgroup scope alone. */
enum status configure_probe(const struct request *request, const struct ksyms *ksyms,
			    const struct cgroups *cgroups, struct probe **probe);

#endif
