#include "util/diff/match/stripped.h"

#include <string.h>

#include "util/diff/match/libraries.h"

/* Time that is this many times more than could have lost its names is new, and keeps its own. */
#define MOST_EXPLAINED 10
/* Pooling less than this share of a side's time is not worth a warning. */
#define NOTABLE_SHARE 0.1

/* A file, the kernel, or for locks, whose files are not known, all of user space. */
struct place {
	const char *name;
	/* The time per run in rows without a name, and in those whose name the other side lacks. */
	double nameless[NR_SIDES];
	double unmatched[NR_SIDES];
};

struct pooling {
	struct diff *diff;
	enum key key;
	struct libraries libraries;
	struct set names[NR_SIDES];
	struct set places;
};

static bool is_nameless(const struct diff_entry *entry, enum key key)
{
	return strcmp(entry->names[key], NAME_UNNAMED) == 0 ||
	       (key_is_lock(key) && entry->is_in_stripped_file);
}

static bool has_name(const struct pooling *pooling, enum side side, const char *name)
{
	return set_find(&pooling->names[side], hash_string(0, name), NULL, NULL);
}

static bool is_unmatched(const struct pooling *pooling, enum side side,
			 const struct diff_entry *entry)
{
	const char *name = entry->names[pooling->key];

	return name[0] != '[' && !has_name(pooling, side_other(side), name);
}

static struct place *place_of(struct pooling *pooling, enum side side,
			      const struct diff_entry *entry)
{
	const char *path = entry->dsos[pooling->key];
	const char *name = path && path[0] == '/' ?
				   libraries_shared_name(&pooling->libraries, side, path) :
			   entry->is_user ? NAME_PROGRAM :
					    NAME_KERNEL;
	struct place place = { .name = name };

	return set_intern(&pooling->places, hash_string(0, name), NULL, &place, sizeof(place));
}

static bool lost_its_names(const struct place *place, enum side side)
{
	double lost = place->nameless[side], named = place->unmatched[side_other(side)];

	return lost > 2 * place->nameless[side_other(side)] && named > 0 &&
	       (side == SIDE_OLD ? named <= MOST_EXPLAINED * lost : lost <= MOST_EXPLAINED * named);
}

/* Returns the side's time a run. */
static double weigh_places(struct pooling *pooling, enum side side)
{
	double total = 0;

	vec_for_each(entry, &pooling->diff->sides[side]->entries) {
		double time = (double)entry->total / (double)pooling->diff->runs[side];

		total += time;
		if (is_nameless(entry, pooling->key))
			place_of(pooling, side, entry)->nameless[side] += time;
		else if (is_unmatched(pooling, side, entry))
			place_of(pooling, side, entry)->unmatched[side] += time;
	}
	return total;
}

static void pool_side(struct pooling *pooling, enum side side, double total)
{
	struct diff *diff = pooling->diff;
	const struct place *place, *largest = NULL;

	vec_for_each(entry, &diff->sides[side]->entries) {
		bool nameless = is_nameless(entry, pooling->key);

		if (!nameless && !is_unmatched(pooling, side, entry))
			continue;
		place = place_of(pooling, side, entry);
		if (!lost_its_names(place, side_other(side)) &&
		    !(nameless && lost_its_names(place, side)))
			continue;
		entry->names[pooling->key] = NAME_UNNAMED;
		if (!nameless && (!largest || place->unmatched[side] > largest->unmatched[side]))
			largest = place;
	}
	if (largest && largest->unmatched[side] >= NOTABLE_SHARE * total)
		vec_push(
			&diff->warnings,
			must_format(
				"the %s side lacks symbols for %s, so those rows are compared together as " NAME_UNNAMED
				", where a rise in a small one can go unseen",
				side == SIDE_OLD ? "new" : "old", largest->name));
}

static bool has_nameless(const struct diff *diff, enum key key)
{
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &diff->sides[side]->entries)
			if (is_nameless(entry, key))
				return true;
	return false;
}

void stripped_pool_names(struct diff *diff, enum key key)
{
	struct pooling pooling = { .diff = diff, .key = key };
	double totals[NR_SIDES];

	if (!has_nameless(diff, key))
		return;
	libraries_find(&pooling.libraries, diff, key);
	/* Only the hashes are used, since the names are about to change. */
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &diff->sides[side]->entries)
			set_add_once(&pooling.names[side], hash_string(0, entry->names[key]),
				     entry);
	for (enum side side = 0; side < NR_SIDES; side++)
		totals[side] = weigh_places(&pooling, side);
	for (enum side side = 0; side < NR_SIDES; side++)
		pool_side(&pooling, side, totals[side]);
	for (enum side side = 0; side < NR_SIDES; side++)
		set_free(&pooling.names[side], NULL);
	set_free(&pooling.places, free);
	libraries_free(&pooling.libraries);
}
