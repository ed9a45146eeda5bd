#include "util/wait/tally.h"

#include <string.h>

struct tally *tally_new(size_t limit)
{
	struct tally *tally = must_alloc(1, sizeof(*tally));

	tally->store.limit = limit;
	return tally;
}

void tally_clear(struct tally *tally)
{
	vec_for_each(entry, &tally->in_order) {
		figures_free(&(*entry)->figures);
		free(*entry);
	}
	vec_free(&tally->in_order);
	set_free(&tally->entries, NULL);
	vec_free(&tally->blocked);
	overlaps_clear(&tally->overlaps);
	longest_clear(&tally->longest);
	over_time_clear(&tally->over_time);
	taping_clear(&tally->taping);
	hand_offs_next_interval(&tally->hand_offs);
	memset(tally->lost, 0, sizeof(tally->lost));
	store_evict(&tally->store);
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	tally_clear(tally);
	store_free(&tally->store);
	hand_offs_free(&tally->hand_offs);
	free(tally);
}

static bool same_key(const void *item, const void *key)
{
	return memcmp(&((const struct raw_entry *)item)->key, key, sizeof(struct raw_key)) == 0;
}

static struct raw_entry *entry_for(struct tally *tally, const struct raw_key *key, bool may_add)
{
	uint64_t hash = hash_bytes(0, key, sizeof(*key));
	struct raw_entry *entry = set_find(&tally->entries, hash, same_key, key);

	if (!entry && may_add) {
		entry = must_alloc(1, sizeof(*entry));
		entry->key = *key;
		set_add(&tally->entries, hash, entry);
		vec_push(&tally->in_order, entry);
	}
	return entry;
}

struct figures *tally_figures(struct tally *tally, const struct raw_key *key)
{
	/* Only its stack could have shown that a nap was for no lock. */
	struct raw_key overflow = { .type = key->type,
				    .verdict = key->verdict == SLEPT_OTHERWISE ? SLEPT_UNSURE :
										 key->verdict,
				    .sleep_kind = key->sleep_kind,
				    .overflow = true };
	struct raw_entry *entry = NULL;
	struct raw_key plain;

	/* When room gets short, a wait loses its blame rather than its row. */
	if (key->blame && tally->entries.nr >= tally->store.limit / 2) {
		entry = entry_for(tally, key, false);
		plain = *key;
		plain.blame = NULL;
		key = &plain;
	}
	if (!entry && !key->overflow)
		entry = entry_for(tally, key, tally->entries.nr < tally->store.limit);
	if (!entry)
		entry = entry_for(tally, &overflow, true);
	return &entry->figures;
}

void tally_join_locks(struct tally *tally)
{
	struct hand_offs *hand_offs = &tally->hand_offs;
	const struct raw_long_waits *list;
	struct raw_series *series;

	hand_offs_settle(hand_offs);
	vec_for_each(entry, &tally->in_order)
		(*entry)->key.user_lock = hand_offs_lock(hand_offs, &(*entry)->key);
	vec_for_each(wait, &tally->blocked)
		wait->key.user_lock = hand_offs_lock(hand_offs, &wait->key);
	vec_for_each(waiter, &tally->taping.waiters)
		(*waiter)->key.user_lock = hand_offs_lock(hand_offs, &(*waiter)->key);
	set_for_each(series, &tally->over_time.all)
		series->key.user_lock = hand_offs_lock(hand_offs, &series->key);
	set_for_each(list, &tally->longest.lists)
		vec_for_each(wait, list)
			wait->key.user_lock = hand_offs_lock(hand_offs, &wait->key);
}
