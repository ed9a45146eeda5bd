/* Finding the lock that lies at an offset in a BTF type, and what an engineer would call it. */
#ifndef UTIL_SYMBOL_LOCK_MEMBERS_H
#define UTIL_SYMBOL_LOCK_MEMBERS_H

#include <bpf/btf.h>

#include "bpf/abi/types.h"
#include "util/base/vec.h"

#define MAX_NESTING 8

struct lock_member {
	char *name; /* `inode.i_rwsem`, or the name of a per-CPU variable that is a lock */
	/* The BTF's names for the structs that it is in, outermost first and without wrappers. */
	const char *structs[MAX_NESTING];
	size_t nr_structs;
};

/* It owns its members' names. */
struct lock_members {
	VEC_MEMBERS(struct lock_member);
};

/* Adds each lock of that type at that offset. Only a union can have more than one. */
void lock_members_at(const struct btf *btf, uint32_t id, uint64_t offset, enum lock_type type,
		     struct lock_members *found);
void lock_members_free(struct lock_members *members);

/* Whether lock_members_at() gives that name anywhere in the struct, or in the section. */
bool lock_member_exists(const struct btf *btf, uint32_t id, const char *name);
bool lock_variable_exists(const struct btf *btf, uint32_t section, const char *name);

#endif
