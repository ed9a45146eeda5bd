/*
 * Following the running kernel's pointers from lockstat, by the names that BTF gives. Every result
 * is 0 where a type, a member or the memory is missing, and an address of 0 gives 0 in turn.
 */
#ifndef UTIL_PROBE_PEEK_H
#define UTIL_PROBE_PEEK_H

#include <bpf/btf.h>

#include "util/probe/tables.h"

struct peeker {
	struct probe *probe;
	struct btf *btf;
};

enum status peek_open(struct peeker *peeker, struct probe *probe);
/* Also takes one that is all zeros, or that failed to open. */
void peek_close(struct peeker *peeker);

uint32_t peek_struct_id(const struct peeker *peeker, const char *type);
uint32_t peek_struct_size(const struct peeker *peeker, const char *type);
/* These two return false if there is no such thing. */
bool peek_offset(const struct peeker *peeker, const char *type, const char *path, uint32_t *offset);
bool peek_enumerator(const struct peeker *peeker, const char *type, const char *name,
		     uint32_t *value);

uint64_t peek_word(const struct peeker *peeker, uint64_t address);
/* The address of a member, such as "a.b", of the struct at `object`. */
uint64_t peek_address(const struct peeker *peeker, uint64_t object, const char *type,
		      const char *path);
/* The value of a member that is a pointer or a long. */
uint64_t peek_member(const struct peeker *peeker, uint64_t object, const char *type,
		     const char *path);

/* The BTF id of the section of per-CPU variables, and one variable's place in it. */
uint32_t peek_percpu_section(const struct btf *btf);
const struct btf_var_secinfo *peek_percpu_variable(const struct btf *btf, const char *name);
/*
 * How far a per-CPU variable is from the probe's own on the same CPU, or 0 if that is not known.
 * `task` is lockstat's task_struct.
 */
uint64_t peek_percpu_distance(const struct peeker *peeker, uint64_t task, const char *name);

#endif
