#include "util/diff/match/match.h"

#include <string.h>

#include "util/base/text.h"
#include "util/diff/match/libraries.h"
#include "util/diff/match/stripped.h"
#include "util/profile/names.h"
#include "util/profile/types.h"

/* The kernel keeps this much of a program's name as its tasks'. */
#define COMM_LENGTH 15

struct matching {
	struct diff *diff;
	struct set programs[NR_SIDES]; /* what may be the name of the side's program */
	struct set tasks[NR_SIDES];    /* the names of its tasks and processes */
	struct set rows;
};

static bool same_comm(const void *item, const void *name)
{
	return strncmp(item, name, COMM_LENGTH) == 0;
}

static uint64_t hash_comm(const char *name)
{
	return hash_bytes(0, name, strnlen(name, COMM_LENGTH));
}

static bool has_comm(const struct set *set, const char *name)
{
	return set_find(set, hash_comm(name), same_comm, name);
}

static void add_comm(struct set *set, const char *name)
{
	if (name && *name && !has_comm(set, name))
		set_add(set, hash_comm(name), must_strdup(name));
}

/* Any word may be the program: it can follow `sh -c`, `taskset` or the like. */
static void add_words(struct set *programs, const char *text)
{
	AUTO_FREE char *copy = must_strdup(text);
	char *rest = copy;

	for (const char *word; (word = strsep(&rest, " ;&|()<>'\""));)
		add_comm(programs, basename(word));
}

static void find_programs(struct matching *matching, enum side side)
{
	const struct diff_side *own = matching->diff->sides[side];
	const struct meta_scope *scope = &own->head->meta.scope;
	bool one_program = scope->command.nr || scope->pids.nr;

	vec_for_each(word, &scope->command) {
		add_comm(&matching->programs[side], basename(*word));
		add_words(&matching->programs[side], *word);
	}
	vec_for_each(entry, &own->entries) {
		const char *dso = entry->dsos[KEY_UCALLER] ?: entry->dsos[KEY_CALLER];

		for (enum key key = 0; key < NR_KEYS; key++)
			if (all_keys[key].kind == NAMES_TASKS)
				add_comm(&matching->tasks[side], entry->names[key]);
		/* A script may start it, and then only its code gives it away. */
		if (one_program && dso && dso[0] == '/' && !strstr(basename(dso), ".so"))
			add_comm(&matching->programs[side], basename(dso));
	}
}

/* A name that the other side has too needs no help to match. */
static bool is_renamed_program(const struct matching *matching, enum side side, const char *name)
{
	return has_comm(&matching->programs[side], name) &&
	       !has_comm(&matching->programs[side_other(side)], name) &&
	       !has_comm(&matching->tasks[side_other(side)], name);
}

/* "variable+0x28", "heap@function", or in a file without symbols "file+0x4040". */
static void settle_lock(const struct matching *matching, enum side side, struct diff_entry *entry,
			enum key key)
{
	char *name = (char *)entry->names[key]; /* in the side's storage */
	bool has_offset = strstr(name, "+0x");

	/* "heap@file+0x1a2b0" is named after code that is elsewhere in the next build. */
	if (has_offset && (text_starts_with(name, "heap@") || text_starts_with(name, "shared@") ||
			   text_starts_with(name, "sysv@"))) {
		entry->names[key] = NAME_UNNAMED;
		return;
	}
	name_cut_suffixes(name);
	if (has_offset && (has_comm(&matching->programs[side], name) || strstr(name, ".so")))
		entry->is_in_stripped_file = true;
	if (is_renamed_program(matching, side, name))
		entry->names[key] = NAME_PROGRAM;
	else /* Compilers number the static variables of functions. */
		name_cut_number(name);
}

static void settle_name(const struct matching *matching, enum side side, struct diff_entry *entry,
			enum key key)
{
	char *name = (char *)entry->names[key]; /* in the side's storage */

	if (key == KEY_TYPE)
		return;
	if (key_is_code(key) ? name_is_address(name) :
			       key == KEY_CGROUP && text_starts_with(name, NAME_CGROUP_ID))
		entry->names[key] = NAME_UNNAMED;
	else if (key_is_code(key))
		name_cut_suffixes(name);
	else if (key_is_lock(key))
		settle_lock(matching, side, entry, key);
	else if (all_keys[key].kind == NAMES_TASKS && is_renamed_program(matching, side, name))
		entry->names[key] = NAME_PROGRAM;
}

/* Leaves the entry with what its row is told by, and no other names. */
static void settle_entry(const struct matching *matching, enum side side, struct diff_entry *entry)
{
	const struct keys *keys = &matching->diff->keys;

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (keys_have(keys, key)) {
			settle_name(matching, side, entry, key);
			continue;
		}
		entry->names[key] = NULL;
		entry->dsos[key] = NULL;
	}
	if (!keys_split_types(keys) && !keys_name_locks(keys))
		entry->type = NULL;
	else if (!keys_split_types(keys) && !entry->is_later_type)
		entry->type = types_name(types_family(entry->types));
}

int match_compare(const struct keys *keys, const struct diff_row *a, const struct diff_row *b)
{
	int order = 0;

	for (size_t i = 0; i < keys->nr && !order; i++)
		order = text_compare(diff_key_name(&a->key, keys->items[i]),
				     diff_key_name(&b->key, keys->items[i]));
	for (enum key key = 0; key < NR_KEYS && !order; key++)
		order = text_compare(a->key.like->dsos[key], b->key.like->dsos[key]);
	return order ?: text_compare(a->key.type, b->key.type);
}

struct wanted_row {
	const struct keys *keys;
	struct diff_row row;
};

static bool same_row(const void *item, const void *key)
{
	const struct wanted_row *wanted = key;

	return match_compare(wanted->keys, item, &wanted->row) == 0;
}

static void match_entry(struct matching *matching, enum side side, const struct diff_entry *entry)
{
	struct wanted_row wanted = { &matching->diff->keys, { .key = { entry, entry->type } } };
	uint64_t hash = hash_string(0, entry->type);
	struct diff_row *row;

	for (enum key key = 0; key < NR_KEYS; key++)
		if (entry->names[key])
			hash = hash_string(hash_string(hash, entry->names[key]), entry->dsos[key]);
	row = set_find(&matching->rows, hash, same_row, &wanted);
	if (!row) {
		row = must_copy(&wanted.row, sizeof(*row));
		set_add(&matching->rows, hash, row);
		vec_push(&matching->diff->rows, row);
	}
	vec_push(&row->entries[side], entry);
}

void match_rows(struct diff *diff)
{
	struct matching matching = { .diff = diff };

	for (enum side side = 0; side < NR_SIDES; side++)
		find_programs(&matching, side);
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &diff->sides[side]->entries)
			settle_entry(&matching, side, entry);
	for (size_t i = 0; i < diff->keys.nr; i++) {
		enum key key = diff->keys.items[i];

		if (key_is_code(key) || key_is_lock(key))
			stripped_pool_names(diff, key);
		if (key_is_code(key))
			libraries_tell_apart(diff, key);
	}
	for (enum side side = 0; side < NR_SIDES; side++) {
		vec_for_each(entry, &diff->sides[side]->entries)
			match_entry(&matching, side, entry);
		set_free(&matching.programs[side], free);
		set_free(&matching.tasks[side], free);
	}
	set_free(&matching.rows, NULL);
}
