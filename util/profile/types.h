/* The names of lock types. A set of types has a TYPE_BIT() for each. Returned names are static. */
#ifndef UTIL_PROFILE_TYPES_H
#define UTIL_PROFILE_TYPES_H

#include <stdint.h>

#include "bpf/lock_types.h"
#include "util/base/status.h"

/* "rwsem:R" for one type, "rwsem" for both sides of one kind of lock, otherwise "mixed". */
const char *types_name(uint32_t types);
/* "kernel", "user" or "mixed". */
const char *types_space(uint32_t types);
/* The set that a name stands for, or 0. Takes perf's spellings too. */
uint32_t types_of_name(const char *name);
/* Adds the other side of each reader-writer lock in the set. */
uint32_t types_family(uint32_t types);
/* Adds a comma-separated list of names to *types. */
enum status types_parse(const char *list, uint32_t *types);

#endif
