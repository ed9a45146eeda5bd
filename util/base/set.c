#include "util/base/set.h"

#include <string.h>

static void place(struct set_cell *cells, size_t capacity, struct set_cell cell)
{
	size_t i = cell.hash;

	while (cells[i & (capacity - 1)].item)
		i++;
	cells[i & (capacity - 1)] = cell;
}

void set_add(struct set *set, uint64_t hash, void *item)
{
	if ((set->nr + 1) * 3 > set->capacity * 2) {
		size_t capacity = set->capacity ? set->capacity * 2 : 8;
		struct set_cell *cells = must_alloc(capacity, sizeof(*cells));

		for (size_t i = 0; i < set->capacity; i++)
			if (set->cells[i].item)
				place(cells, capacity, set->cells[i]);
		free(set->cells);
		set->cells = cells;
		set->capacity = capacity;
	}
	place(set->cells, set->capacity, (struct set_cell){ hash, item });
	set->nr++;
}

void *set_intern(struct set *set, uint64_t hash, set_match_fn *match, const void *item, size_t size)
{
	void *known = set_find(set, hash, match, item);

	if (!known)
		set_add(set, hash, known = must_copy(item, size));
	return known;
}

void *set_add_once(struct set *set, uint64_t hash, void *item)
{
	return set_find(set, hash, NULL, NULL) ?: (set_add(set, hash, item), item);
}

bool set_same_text(const void *item, const void *text)
{
	return strcmp(item, text) == 0;
}

bool set_same_name(const void *item, const void *name)
{
	return strcmp(*(const char *const *)item, name) == 0;
}

char *set_keep_text(struct set *set, char *text)
{
	AUTO_FREE char *taken = text;

	return set_intern(set, hash_string(0, taken), set_same_text, taken, strlen(taken) + 1);
}

void *set_next(const struct set *set, size_t *position)
{
	while (*position < set->capacity) {
		void *item = set->cells[(*position)++].item;

		if (item)
			return item;
	}
	return NULL;
}

void set_filter(struct set *set, bool (*keep)(void *item, void *context), void *context)
{
	struct set kept = { 0 };

	for (size_t i = 0; i < set->capacity; i++)
		if (set->cells[i].item && keep(set->cells[i].item, context))
			set_add(&kept, set->cells[i].hash, set->cells[i].item);
	free(set->cells);
	*set = kept;
}

void set_free(struct set *set, void (*free_item)(void *))
{
	void *item;

	if (free_item)
		set_for_each(item, set)
			free_item(item);
	free(set->cells);
	*set = (struct set){ 0 };
}

/* Each word costs one multiplication, and hash_number() then mixes the whole. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	uint64_t hash = seed, word = 0;
	size_t at = 0;

	for (; size - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, (const char *)bytes + at, sizeof(word));
		hash = ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15ULL;
	}
	word = 0;
	if (at < size)
		memcpy(&word, (const char *)bytes + at, size - at);
	return hash_number(hash + size, word);
}

uint64_t hash_string(uint64_t seed, const char *string)
{
	return hash_bytes(seed, string, string ? strlen(string) : 0);
}
