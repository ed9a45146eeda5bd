/* Finding the kernel's long-lived structures, which have locks in them but often no symbol. */
#ifndef UTIL_LIVE_REGIONS_H
#define UTIL_LIVE_REGIONS_H

#include "util/live/peek.h"
#include "util/symbol/lock/names.h"

/*
 * How far a per-CPU variable is from the probe's own on the same CPU, or 0 if that is not known.
 * `task` is lockstat's task_struct.
 */
uint64_t regions_percpu_distance(const struct peeker *peeker, uint64_t task, const char *name);
/* Each starts from that too, and returns whether it added any regions. */
bool regions_add_percpu(const struct peeker *peeker, uint64_t task, struct lock_places *places);
bool regions_add_nodes(const struct peeker *peeker, uint64_t task, const struct ksyms *ksyms,
		       struct lock_places *places);

#endif
