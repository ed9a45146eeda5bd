/*
 * The names of kernel locks. A name follows from what the probe saw at one wait and from what never
 * changes, and is not passed on to other waits at that address, which may be for another object.
 */
#ifndef UTIL_SYMBOL_LOCK_NAMES_H
#define UTIL_SYMBOL_LOCK_NAMES_H

#include "bpf/abi/origin.h"
#include "util/symbol/ksyms.h"
#include "util/symbol/lock/objects.h"

/* Memory that keeps one type for as long as the kernel runs. */
struct region {
	uint64_t start;
	uint64_t size;
	uint32_t type_id;
};

/* What is known of the running kernel's memory. All of it must outlive the names made from it. */
struct lock_places {
	struct btf *btf;
	const char *module_directory;
	bool finds_slabs;
	VEC(struct region) regions;
	struct {
		uint32_t type_id;
		struct slab_cache cache; /* where it has a name */
	} homes[NR_HOMES];
	/* Returns false unless the cache at that address is still the one with those check bits. */
	bool (*read_cache)(void *context, uint64_t address, uint32_t check,
			   struct slab_cache *cache);
	void *context;
};

/* What the probe saw. Only the address and the stack are known of a wait in a perf.data file. */
struct lock_evidence {
	uint64_t address;
	enum lock_type type;
	uint64_t home; /* these two as in struct lock_origin */
	uint32_t offset;
	const uint64_t *frames;
	size_t nr_frames;
	bool starts_in_lock; /* as for kernel_stack_skip_internal() */
};

/* Each may be NULL, and lasts as long as the lock_names that it came from. */
struct lock_name {
	const char *text;
	const char *cache;	/* the slab cache that the lock is in */
	const char *candidates; /* with commas between them, if the text has only the cache */
};

struct lock_names;

/* With no places, only global locks have names. It keeps both arguments. */
struct lock_names *lock_names_new(const struct ksyms *ksyms, const struct lock_places *places);
void lock_names_free(struct lock_names *names);

struct lock_name lock_names_find(struct lock_names *names, const struct lock_evidence *evidence);
/*
 * For a lock that only its address tells from others, and that has no name: the function that chose
 * it. Otherwise NULL. The result lasts until the next call.
 */
const char *lock_names_taker(struct lock_names *names, const struct lock_evidence *evidence);
/* Whether a lock can have that name as a member of a struct, or as a per-CPU variable. */
bool lock_names_have_member(struct lock_names *names, const char *name);

#endif
