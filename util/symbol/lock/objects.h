/*
 * Telling which struct a slab object is. Size and offset alone give ties, and lone matches that are
 * wrong, so a struct counts only if the cache's name or the lock's callers vouch for it.
 */
#ifndef UTIL_SYMBOL_LOCK_OBJECTS_H
#define UTIL_SYMBOL_LOCK_OBJECTS_H

#include "util/symbol/lock/catalog.h"
#include "util/symbol/lock/members.h"

#define CACHE_NAME_SIZE 64

struct slab_cache {
	char name[CACHE_NAME_SIZE];
	uint32_t object_size;
	bool shared; /* kmalloc's, or merged with others, so that its name says nothing of a type */
	uint32_t smallest_kmalloc; /* the size of this kernel's smallest such cache, or 0 if not
				      known */
};

bool slab_cache_is_kmalloc(const struct slab_cache *cache);

/* Adds the locks of that type at that offset in every struct that may be in the cache. */
void objects_candidates(const struct catalog *catalog, const struct slab_cache *cache,
			uint32_t offset, enum lock_type type, struct lock_members *candidates);

/* These return the one name that those candidates have which are vouched for, or NULL. */
const char *objects_name_by_cache(const struct lock_members *candidates, const char *cache);
const char *objects_name_by_caller(const struct lock_members *candidates,
				   const struct catalog *catalog, const char *function);
/* The same where the type is certain, and only a union can leave a doubt. */
const char *objects_only_name(const struct lock_members *candidates);

#endif
