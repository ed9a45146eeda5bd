#include "util/symbol/lock/objects.h"

#include <string.h>

#include "util/base/text.h"
#include "util/symbol/lock/facts.h"

/* Caches are merged if their sizes are the same once aligned, which is to a cache line at most. */
#define MERGE_SLACK 64

struct choice {
	const char *name;
	bool tied;
};

bool slab_cache_is_kmalloc(const struct slab_cache *cache)
{
	return text_starts_with(cache->name, "kmalloc-");
}

/* Anything of this size or less would be in another cache. */
static uint32_t too_small_for(const struct slab_cache *cache)
{
	uint32_t size = cache->object_size;

	if (!cache->shared)
		return size - 1;
	if (!slab_cache_is_kmalloc(cache))
		return size - MIN(size, MERGE_SLACK);
	/*
	 * kmalloc's sizes are the powers of two, 96 and 192, but only those that are multiples of
	 * the smallest. On arm64 that can be 128, for the sake of DMA.
	 */
	if (size <= cache->smallest_kmalloc)
		return 0;
	if (size == 96 || size == 192)
		return size / 3 * 2;
	return (size == 128 || size == 256) && size / 4 >= cache->smallest_kmalloc ? size / 4 * 3 :
										     size / 2;
}

static bool may_hold(const struct slab_cache *cache, const struct catalog_item *type)
{
	if (type->size <= cache->object_size && type->size > too_small_for(cache))
		return true;
	/* The cache may add a tail to its struct. x86 cuts unused FPU state off a task's. */
	return !cache->shared && fact_cache_holds(cache->name, type->name) &&
	       (type->size <= cache->object_size || strcmp(type->name, "task_struct") == 0);
}

void objects_candidates(const struct catalog *catalog, const struct slab_cache *cache,
			uint32_t offset, enum lock_type type, struct lock_members *candidates)
{
	vec_for_each(item, &catalog->structs)
		if (offset < item->size && may_hold(cache, item))
			lock_members_at(item->btf, item->id, offset, type, candidates);
}

static void consider(struct choice *choice, const struct lock_member *member)
{
	choice->tied |= choice->name && strcmp(choice->name, member->name) != 0;
	choice->name = member->name;
}

static const char *chosen(const struct choice *choice)
{
	return choice->tied ? NULL : choice->name;
}

const char *objects_only_name(const struct lock_members *candidates)
{
	struct choice choice = { 0 };

	vec_for_each(member, candidates)
		consider(&choice, member);
	return chosen(&choice);
}

const char *objects_name_by_cache(const struct lock_members *candidates, const char *cache)
{
	struct choice choice = { 0 };

	vec_for_each(member, candidates)
		if (member->nr_structs && fact_cache_holds(cache, member->structs[0]))
			consider(&choice, member);
	return chosen(&choice);
}

const char *objects_name_by_caller(const struct lock_members *candidates,
				   const struct catalog *catalog, const char *function)
{
	const char *parameters[MAX_PARAMETERS];
	size_t nr = catalog_parameters(catalog, function, parameters);
	struct choice choice = { 0 };

	vec_for_each(member, candidates) {
		for (size_t i = 0; i < member->nr_structs; i++) {
			bool vouched = fact_function_locks(function, member->structs[i]);

			for (size_t j = 0; j < nr; j++)
				vouched |= strcmp(parameters[j], member->structs[i]) == 0;
			if (vouched)
				consider(&choice, member);
		}
	}
	return chosen(&choice);
}
