/* The structs and functions of the kernel and its modules, from their BTF, by name. */
#ifndef UTIL_SYMBOL_LOCK_CATALOG_H
#define UTIL_SYMBOL_LOCK_CATALOG_H

#include <bpf/btf.h>

#include "util/base/set.h"
#include "util/base/vec.h"

struct catalog_item {
	const char *name; /* first, for set_same_name() */
	const struct btf *btf;
	uint32_t id;
	uint32_t size; /* of a struct */
};

struct catalog {
	VEC(struct catalog_item) structs;
	VEC(struct catalog_item) functions;
	struct set functions_by_name;
	VEC(struct btf *) modules;
};

/* `module_directory` may be NULL. The kernel's BTF must outlive the catalog. */
struct catalog *catalog_new(struct btf *kernel, const char *module_directory);
void catalog_free(struct catalog *catalog);

#define MAX_PARAMETERS 12

/*
 * Gives the names of the structs that a function takes pointers to, and returns how many. There are
 * none if the function is not known, or if several have that name and so nothing tells which it is.
 */
size_t catalog_parameters(const struct catalog *catalog, const char *function,
			  const char *structs[MAX_PARAMETERS]);

#endif
