/*
 * A hash set of pointers. All zeros is an empty one. The caller hashes and compares
 * the items, and owns them.
 */
#ifndef UTIL_BASE_SET_H
#define UTIL_BASE_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/alloc.h"

struct set_cell {
	uint64_t hash;
	void *item;
};

struct set {
	struct set_cell *cells;
	size_t nr;
	size_t capacity;
};

typedef bool set_match_fn(const void *item, const void *key);

/* Returns the item with this hash that matches the key, or NULL. A NULL match takes any. */
static inline void *set_find(const struct set *set, uint64_t hash, set_match_fn *match,
			     const void *key)
{
	if (!set->nr)
		return NULL;
	for (size_t i = hash;; i++) {
		const struct set_cell *cell = &set->cells[i & (set->capacity - 1)];

		if (!cell->item || (cell->hash == hash && (!match || match(cell->item, key))))
			return cell->item;
	}
}

void set_add(struct set *set, uint64_t hash, void *item);
/* Returns the item that matches this one, after adding a copy of this if there is none. */
void *set_intern(struct set *set, uint64_t hash, set_match_fn *match, const void *item,
		 size_t size);
/* For a set whose hashes are its keys: adds the item if there is none, and returns the one there.
 */
void *set_add_once(struct set *set, uint64_t hash, void *item);
/* Points `item` at the one with that hash. If there is none it adds one of zeros, and is true. */
#define set_claim(set, hash, item)                      \
	(!((item) = set_find(set, hash, NULL, NULL)) && \
	 (set_add(set, hash, (item) = must_alloc(1, sizeof(*(item)))), true))
/* For a set of strings: takes over the text, and returns the set's one copy of it. */
char *set_keep_text(struct set *set, char *text);
/* Matches such an item, and one that starts with a pointer to its string. */
set_match_fn set_same_text, set_same_name;
/* Returns the next item in no particular order, or NULL. *position starts at 0. */
void *set_next(const struct set *set, size_t *position);
/* Removes the items that keep() returns false for, which it may free. */
void set_filter(struct set *set, bool (*keep)(void *item, void *context), void *context);
/* Empties the set, passing each item to free_item unless that is NULL. */
void set_free(struct set *set, void (*free_item)(void *));

#define set_for_each(item, set) \
	for (size_t item##_position = 0; ((item) = set_next(set, &item##_position));)

/* One to one for a given seed, so a set keyed by a number needs no match function. */
static inline uint64_t hash_number(uint64_t seed, uint64_t number)
{
	uint64_t hash = (seed * 0x9e3779b97f4a7c15ULL + number + 1) * 0xd6e8feb86659fd93ULL;

	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
/* NULL hashes like the empty string. */
uint64_t hash_string(uint64_t seed, const char *string);

#endif
