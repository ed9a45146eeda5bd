#include "util/diff/side.h"

#include <string.h>

#include "util/profile/fields.h"
#include "util/profile/names.h"

static uint64_t bit_of_frame(const struct stack *stack, size_t depth)
{
	const char *function = depth < stack->nr ? stack->frames[depth]->function : NULL;

	return function ? UINT64_C(1) << name_stem_hash(function) % 64 : 0;
}

/* NULL if the profile has no such key. The type has a member of its own. */
static const char *name_by(const struct profile *profile, const struct entry *entry, enum key key)
{
	if (key == KEY_TYPE || !keys_answer(&profile->keys, key))
		return NULL;
	return entry_name_by(entry, key == KEY_ADDR ? KEY_LOCK : key);
}

static size_t size_of(const struct profile *profile, const struct entry *entry)
{
	size_t size = 0;

	for (enum key key = 0; key < NR_KEYS; key++) {
		const char *name = name_by(profile, entry, key);

		size += name ? strlen(name) + 1 : 0;
	}
	return size;
}

/* Copies the names and the runs to *storage, and moves that past them. */
static struct diff_entry digest(const struct profile *profile, const struct entry *entry,
				const struct type_part *own, char **storage)
{
	struct diff_entry made = {
		.type = entry_type_name(entry),
		.kind = entry->kind,
		.types = entry->types,
		.needs = own->type,
		.is_later_type = entry->later_type.name,
		.is_user = entry->types & TYPES_USER,
		.total = own->figures.total,
		.weight = entry->unsure ? entry_weight(entry) : 0,
		.runs = { (uint8_t *)*storage, own->runs.nr, own->runs.nr },
	};

	if (own->runs.nr)
		*storage = mempcpy(*storage, own->runs.items, own->runs.nr);
	for (enum key key = 0; key < NR_KEYS; key++) {
		const char *name = name_by(profile, entry, key);

		made.dsos[key] = entry->labels[key].dso;
		if (name) {
			made.names[key] = *storage;
			*storage = stpcpy(*storage, name) + 1;
		}
	}
	vec_for_each(part, &entry->stacks) {
		made.callers |= bit_of_frame((*part)->stack, 0);
		made.parents |= bit_of_frame((*part)->stack, 1);
	}
	return made;
}

/* Takes in the entries of a profile, which may be a view that it does not keep. */
static struct diff_side *side_of_entries(const struct profile *profile, const char *name)
{
	struct diff_side *side = must_alloc(1, sizeof(*side));
	struct figures *totals = profile_run_totals(profile);
	size_t size = 0;
	char *next;

	for (size_t run = 0; run < profile_run_count(profile); run++)
		run_log_add(&side->totals.runs, run, &totals[run]);
	run_totals_free(profile, totals);
	side->name = must_strdup(name);
	side->has_kernel_addresses = profile_has_kernel_addresses(profile);
	vec_for_each(entry, &profile->entries) {
		if (!profile->runs.nr)
			run_log_add(&(*entry)->runs, 0, &(*entry)->figures);
		size += size_of(profile, *entry) + (*entry)->runs.nr;
		vec_for_each(part, &(*entry)->parts) {
			if (!profile->runs.nr)
				run_log_add(&part->runs, 0, &part->figures);
			size += size_of(profile, *entry) + part->runs.nr;
		}
	}
	next = side->storage = must_alloc(size, 1);
	vec_for_each(entry, &profile->entries) {
		struct type_part whole = { (*entry)->types, (*entry)->figures, (*entry)->runs };

		if (!(*entry)->parts.nr)
			vec_push(&side->entries, digest(profile, *entry, &whole, &next));
		vec_for_each(part, &(*entry)->parts)
			vec_push(&side->entries, digest(profile, *entry, part, &next));
	}
	return side;
}

struct diff_side *side_new(struct profile *profile, const char *name)
{
	struct profile unsure = profile_of_unsure(profile);
	struct diff_side *side = side_of_entries(profile, name);

	side->unsure = side_of_entries(&unsure, name);
	side->head = side->unsure->head = profile;
	side->is_mostly_unsure = profile_is_mostly_unsure(profile);
	profile_drop_rows(profile);
	return side;
}

static bool can_be_judged(const struct diff_entry *entry, uint32_t types)
{
	return entry->is_later_type || (entry->needs ?: entry->types & ~TYPES_LATER) & types;
}

uint32_t side_keep_types(struct diff_side *side, uint32_t types)
{
	size_t runs = profile_run_count(side->head);
	struct figures *totals;
	uint32_t dropped = 0;

	vec_for_each(entry, &side->entries)
		if (!can_be_judged(entry, types))
			dropped |= entry->needs ?: entry->types & ~TYPES_LATER;
	if (!dropped)
		return 0;
	vec_keep(&side->entries, entry, can_be_judged(entry, types));
	totals = must_alloc(runs, sizeof(*totals));
	vec_for_each(entry, &side->entries)
		run_log_add_to(&entry->runs, totals);
	side->totals.runs.nr = 0;
	for (size_t run = 0; run < runs; run++)
		run_log_add(&side->totals.runs, run, &totals[run]);
	run_totals_free(side->head, totals);
	return dropped;
}

static void free_without_head(struct diff_side *side)
{
	vec_free(&side->entries);
	vec_free(&side->totals.runs);
	free(side->storage);
	free(side->name);
	free(side);
}

void side_free(struct diff_side *side)
{
	if (!side)
		return;
	profile_free(side->head);
	free_without_head(side->unsure);
	free_without_head(side);
}
