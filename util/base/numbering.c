#include "util/base/numbering.h"

#include <string.h>

#include "util/base/alloc.h"

struct numbered {
	const void *key;
	size_t size;
	uint64_t number;
	char copy[];
};

static bool same_key(const void *item, const void *key)
{
	const struct numbered *a = item, *b = key;

	return a->size == b->size && memcmp(a->key, b->key, a->size) == 0;
}

bool numbering_add(struct numbering *numbering, const void *key, size_t size, uint64_t *number)
{
	uint64_t hash = hash_bytes(0, key, size);
	struct numbered wanted = { .key = key, .size = size };
	struct numbered *item = set_find(&numbering->known, hash, same_key, &wanted);
	bool is_new = !item;

	if (is_new) {
		item = must_alloc(1, sizeof(*item) + size);
		item->key = memcpy(item->copy, key, size);
		item->size = size;
		item->number = numbering->known.nr;
		set_add(&numbering->known, hash, item);
	}
	*number = item->number;
	return is_new;
}

void numbering_free(struct numbering *numbering)
{
	set_free(&numbering->known, free);
}
