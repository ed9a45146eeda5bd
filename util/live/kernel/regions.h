/* Finding the kernel's long-lived structures, which have locks in them but often no symbol. */
#ifndef UTIL_LIVE_KERNEL_REGIONS_H
#define UTIL_LIVE_KERNEL_REGIONS_H

#include "util/probe/peek.h"
#include "util/symbol/lock/names.h"

/* Each starts from lockstat's task_struct, and returns whether it added any regions. */
bool regions_add_percpu(const struct peeker *peeker, uint64_t task, struct lock_places *places);
bool regions_add_nodes(const struct peeker *peeker, uint64_t task, const struct ksyms *ksyms,
		       struct lock_places *places);

#endif
