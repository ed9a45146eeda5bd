#include "util/wait/blame/chronicle.h"

#include <string.h>

#include "util/base/vec.h"

/* A list with no more items than this is not where the memory goes. */
#define FEW_ITEMS 8

static uint64_t time_at(const struct chronicle *chronicle, size_t index)
{
	return *(const uint64_t *)(chronicle->items + index * chronicle->item_size);
}

/* Most searches are for a recent time, so this one starts from the end, in ever longer steps. */
size_t chronicle_count(const struct chronicle *chronicle, uint64_t time)
{
	size_t low = chronicle->nr, high = chronicle->nr;

	for (size_t step = 1; low && time_at(chronicle, low - 1) > time; step *= 4) {
		high = low - 1;
		low -= MIN(low, step);
	}
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (time_at(chronicle, middle) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void *chronicles_add(struct chronicles *chronicles, uint64_t id, uint64_t time)
{
	size_t size = chronicles->item_size, index;
	struct chronicle *chronicle;
	char *item;

	if (set_claim(&chronicles->by_id, hash_number(0, id), chronicle))
		*chronicle = (struct chronicle){ .item_size = size,
						 .known_from = chronicles->absent.known_from };
	index = chronicle_count(chronicle, time);
	chronicle->items = vec_grow(chronicle->items, chronicle->nr, &chronicle->capacity, size);
	item = chronicle->items + index * size;
	memmove(item + size, item, (chronicle->nr++ - index) * size);
	memset(item, 0, size);
	memcpy(item, &time, sizeof(time));
	chronicles->nr++;
	return item;
}

/* Returns whether any are left. If not, the list has been freed. */
static bool forget_first(struct chronicles *chronicles, struct chronicle *chronicle, size_t gone)
{
	size_t left = chronicle->nr - gone, size = chronicle->item_size;

	if (!gone)
		return true;
	chronicles->nr -= gone;
	chronicle->known_from = MAX(chronicle->known_from, time_at(chronicle, gone - 1));
	for (size_t i = 0; i < gone; i++)
		chronicles->release(chronicle_at(chronicle, i));
	if (!left) {
		chronicles->absent.known_from =
			MAX(chronicles->absent.known_from, chronicle->known_from);
		free(chronicle->items);
		free(chronicle);
		return false;
	}
	memmove(chronicle->items, chronicle->items + gone * size, left * size);
	chronicle->nr = left;
	/* A list that stays busy will fill its room again. */
	if (chronicle->capacity > 4 * left + gone) {
		chronicle->capacity = 2 * left;
		chronicle->items = must_resize(chronicle->items, chronicle->capacity, size);
	}
	return true;
}

struct thinning {
	struct chronicles *chronicles;
	uint64_t before; /* a list with nothing since then goes as a whole */
};

static bool forget_half(void *item, void *context)
{
	const struct thinning *thinning = context;
	struct chronicle *chronicle = item;
	size_t nr = chronicle->nr;

	if (time_at(chronicle, nr - 1) < thinning->before)
		return forget_first(thinning->chronicles, chronicle, nr);
	return forget_first(thinning->chronicles, chronicle, nr > FEW_ITEMS ? nr / 2 : 0);
}

/* A stuck lock or thread is a quiet one, so those go only if thinning the busy is not enough. */
void chronicles_thin(struct chronicles *chronicles, uint64_t now)
{
	struct thinning thinning = { chronicles, 0 };

	if (chronicles->nr <= chronicles->limit)
		return;
	do {
		set_filter(&chronicles->by_id, forget_half, &thinning);
		thinning.before = MAX(thinning.before, chronicles->absent.known_from);
		thinning.before += (now - MIN(now, thinning.before)) / 2 + 1;
	} while (chronicles->nr > chronicles->limit * 3 / 4 && thinning.before < now);
}

void chronicles_free(struct chronicles *chronicles)
{
	set_filter(&chronicles->by_id, forget_half, &(struct thinning){ chronicles, UINT64_MAX });
	set_free(&chronicles->by_id, NULL);
	chronicles->absent.known_from = 0;
}
