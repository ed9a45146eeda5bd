/*
 * Lists in time order, one for each lock or thread, that together take bounded memory. An item is
 * any struct that starts with its time.
 */
#ifndef UTIL_WAIT_BLAME_CHRONICLE_H
#define UTIL_WAIT_BLAME_CHRONICLE_H

#include "util/base/set.h"

struct chronicle {
	char *items;
	size_t nr, capacity, item_size;
	uint64_t known_from; /* what came before has been forgotten */
};

/* The caller fills in the first three members. */
struct chronicles {
	size_t item_size;
	size_t limit; /* on the items of all the lists */
	void (*release)(void *item);
	size_t nr;
	struct chronicle absent; /* stands for any list that is not there */
	struct set by_id;
};

/* Returns a new item, which is zero but for its time. Adding to a list moves its other items. */
void *chronicles_add(struct chronicles *chronicles, uint64_t id, uint64_t time);
/* Forgets the oldest items of the longest lists, if there are too many. */
void chronicles_thin(struct chronicles *chronicles, uint64_t now);
void chronicles_free(struct chronicles *chronicles);

/* Never NULL. */
static inline const struct chronicle *chronicles_find(const struct chronicles *chronicles,
						      uint64_t id)
{
	return set_find(&chronicles->by_id, hash_number(0, id), NULL, NULL) ?: &chronicles->absent;
}

/* NULL for an index past either end. */
static inline void *chronicle_at(const struct chronicle *chronicle, size_t index)
{
	return index < chronicle->nr ? chronicle->items + index * chronicle->item_size : NULL;
}

static inline void *chronicle_last(const struct chronicle *chronicle)
{
	return chronicle_at(chronicle, chronicle->nr - 1);
}

/* How many items are from that time or before it. */
size_t chronicle_count(const struct chronicle *chronicle, uint64_t time);

#endif
