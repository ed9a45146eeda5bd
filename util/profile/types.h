/* The names of lock types. A set of types has a TYPE_BIT() for each. Returned names are static. */
#ifndef UTIL_PROFILE_TYPES_H
#define UTIL_PROFILE_TYPES_H

#include "bpf/abi/types.h"
#include "util/base/vec.h"

/* A row of LOCK_TYPES. */
struct type_info {
	const char *name, *family, *side, *alias, *kernel_struct;
	enum source_id source;
	size_t zeros_when_free;
};

extern const struct type_info lock_types[NR_LOCK_TYPES];

/* "rwsem:R" for one type, "rwsem" for both sides of one kind of lock, otherwise "mixed". */
const char *types_name(uint32_t types);
/* "kernel", "user" or "mixed". */
const char *types_space(uint32_t types);
/* The set that a name stands for, or 0. Takes perf's spellings too. "sleep" is in both spaces. */
uint32_t types_of_name(const char *name);
/* Those of the types that are in a space, if any are; otherwise all of them. */
static inline uint32_t types_in_space(uint32_t types, uint32_t space)
{
	return types & space ?: types;
}

/* Adds the other side of each reader-writer lock in the set. */
uint32_t types_family(uint32_t types);
/* Adds every name that types_of_name() takes, but for the aliases. */
void types_list(struct strings *names);
/* These go from a set to the names of its types, and back. */
void types_add_names(uint32_t types, struct strings *names);
uint32_t types_of_names(const struct strings *names);
/* What to tell somebody who has named no type, for the caller to free. */
char *types_advice(void);

#endif
