/* Setting up the names of the running kernel's locks, in the probe and in lockstat. */
#ifndef UTIL_LIVE_KERNEL_NAMING_H
#define UTIL_LIVE_KERNEL_NAMING_H

#include "util/probe/peek.h"
#include "util/request.h"
#include "util/symbol/lock/names.h"

struct live_naming {
	struct lock_names *names;
	const char *slab_problem; /* static: why locks in slab objects have no names, or NULL */
	bool has_percpu;
	bool has_nodes;

	struct peeker peeker;
	struct lock_places places;
	uint64_t task;
	uint32_t smallest_kmalloc; /* found when it is first needed */
};

/*
 * For a probe that is loaded and not yet attached; it keeps that and the symbols. Leaves all zeros
 * if the probe notes no origins. Refuses a name in -L that no lock can have.
 */
enum status live_naming_start(struct live_naming *naming, const struct request *request,
			      struct probe *probe, const struct ksyms *ksyms);
void live_naming_free(struct live_naming *naming);

#endif
