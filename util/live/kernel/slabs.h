/*
 * Teaching the probe to go from an address to its slab cache, with no kfunc and no symbols, and
 * reading the caches that it finds.
 */
#ifndef UTIL_LIVE_KERNEL_SLABS_H
#define UTIL_LIVE_KERNEL_SLABS_H

#include "util/probe/peek.h"
#include "util/symbol/lock/objects.h"

/*
 * Fills in the probe's memory layout, given lockstat's own task_struct. Returns NULL, or a static
 * text that says why not, and then the probe leaves slabs alone.
 */
const char *slabs_calibrate(const struct peeker *peeker, uint64_t task);

/* Returns false unless the cache at that address has those check bits. */
bool slabs_read_cache(const struct peeker *peeker, uint64_t address, uint32_t check,
		      struct slab_cache *cache);
/* Returns false unless a slab object starts at that address. */
bool slabs_cache_of(const struct peeker *peeker, uint64_t object, struct slab_cache *cache);
/* Whether the kernel has a cache of that name, given any object in a slab. */
bool slabs_have_cache(const struct peeker *peeker, uint64_t object, const char *name);
/* The size of the smallest of kmalloc's caches, likewise, or 0 if there is none to be found. */
uint32_t slabs_smallest_kmalloc(const struct peeker *peeker, uint64_t object);

#endif
