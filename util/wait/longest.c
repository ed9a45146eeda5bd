#include "util/wait/longest.h"

/* In all the lists, which then take about 10 MB. */
#define MAX_WAITS (1U << 16)

static uint64_t list_of(const struct longest *longest, const struct wait *wait)
{
	const struct raw_key *key = &wait->key;
	uint64_t hash = hash_number((uintptr_t)key->kernel_stack, (uintptr_t)key->user_stack);

	hash = hash_number(hash, (uint64_t)key->type << 16 | key->verdict);
	return longest->by_lock ? hash_number(hash, wait->lock) : hash;
}

bool longest_wants(const struct longest *longest, const struct wait *wait)
{
	const struct raw_long_waits *list;

	if (!longest->wanted || wait->end == WAIT_ONGOING || wait->ns < longest->floor)
		return false;
	list = set_find(&longest->lists, list_of(longest, wait), NULL, NULL);
	return !list || wait->ns >= list->floor;
}

static int compare_lengths(const void *left, const void *right)
{
	return COMPARE(((const struct raw_long_wait *)right)->ns,
		       ((const struct raw_long_wait *)left)->ns);
}

static void free_list(void *list)
{
	vec_free((struct raw_long_waits *)list);
	free(list);
}

static bool keep_above_floor(void *item, void *context)
{
	struct longest *longest = context;
	struct raw_long_waits *list = item;

	vec_keep(list, wait, wait->ns >= longest->floor);
	longest->nr += list->nr;
	if (list->nr)
		return true;
	free_list(list);
	return false;
}

struct raw_long_waits longest_in_order(const struct longest *longest)
{
	struct raw_long_waits all = { 0 };
	const struct raw_long_waits *list;

	set_for_each(list, &longest->lists)
		vec_for_each(wait, list)
			vec_push(&all, *wait);
	vec_sort(&all, compare_lengths);
	return all;
}

/* All that is shorter goes, so that the reader's list may be cut short, but has no gap. */
static void drop_shorter_half(struct longest *longest)
{
	struct raw_long_waits all = longest_in_order(longest);

	longest->floor = all.nr ? all.items[all.nr / 2].ns + 1 : 0;
	longest->nr = 0;
	set_filter(&longest->lists, keep_above_floor, longest);
	vec_free(&all);
}

void longest_add(struct longest *longest, const struct wait *wait)
{
	struct raw_long_waits *list;

	(void)set_claim(&longest->lists, list_of(longest, wait), list);
	vec_push(list, (struct raw_long_wait){ *wait->whole, wait->start, wait->ns, wait->end });
	longest->nr++;
	if (list->nr >= 2 * longest->wanted) {
		vec_sort(list, compare_lengths);
		longest->nr -= list->nr - longest->wanted;
		list->nr = longest->wanted;
		list->floor = list->items[list->nr - 1].ns + 1;
	}
	if (longest->nr > MAX_WAITS)
		drop_shorter_half(longest);
}

struct raw_long_wait *longest_find(const struct longest *longest, const struct wait *wait)
{
	const struct raw_long_waits *list =
		set_find(&longest->lists, list_of(longest, wait), NULL, NULL);

	if (list)
		vec_for_each(kept, list)
			if (kept->start == wait->start && kept->ns == wait->ns &&
			    (!kept->key.thread || kept->key.thread->id == wait->waiter))
				return kept;
	return NULL;
}

void longest_clear(struct longest *longest)
{
	set_free(&longest->lists, free_list);
	longest->nr = longest->floor = 0;
}
