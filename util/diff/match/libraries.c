#include "util/diff/match/libraries.h"

#include <string.h>

#include "util/profile/names.h"

/* These sets are keyed by a hash alone. A side's paths are interned, and compare as pointers. */

/* How much of its path it takes to tell a function from its namesakes. */
enum need {
	NEEDS_NOTHING,
	NEEDS_FILE,
	NEEDS_DIRECTORY,
};

struct function {
	const char *path[NR_SIDES]; /* the first that it was seen in */
	bool has_several_paths;
	enum need need;
};

static const char *path_of(const struct diff_entry *entry, enum key key)
{
	return entry->dsos[key] ?: "";
}

static char *file_name(const struct libraries *libraries, enum side side, const char *path)
{
	return set_find(&libraries->by_path[side], hash_number(0, (uintptr_t)path), NULL, NULL);
}

void libraries_find(struct libraries *libraries, const struct diff *diff, enum key key)
{
	for (enum side side = 0; side < NR_SIDES; side++) {
		vec_for_each(entry, &diff->sides[side]->entries) {
			const char *path = entry->dsos[key];
			char *name;

			if (!path || file_name(libraries, side, path))
				continue;
			name = name_of_file(path, false);
			set_add(&libraries->by_path[side], hash_number(0, (uintptr_t)path), name);
			set_add_once(&libraries->by_name[side], hash_string(0, name), name);
		}
	}
}

const char *libraries_shared_name(const struct libraries *libraries, enum side side,
				  const char *path)
{
	uint64_t hash = hash_string(0, file_name(libraries, side, path));

	return set_find(&libraries->by_name[side_other(side)], hash, NULL, NULL) ?: NAME_PROGRAM;
}

void libraries_free(struct libraries *libraries)
{
	for (enum side side = 0; side < NR_SIDES; side++) {
		set_free(&libraries->by_name[side], NULL);
		set_free(&libraries->by_path[side], free);
	}
}

static struct function *function_of(struct set *functions, const struct diff_entry *entry,
				    enum key key)
{
	return set_intern(functions, hash_string(entry->is_user, entry->names[key]), NULL,
			  &(struct function){ 0 }, sizeof(struct function));
}

/* Paths that never share a run may be one file, built in a new directory each time. */
static void find_needs(const struct diff_side *side, enum key key, struct set *functions)
{
	struct set seen = { 0 };

	vec_for_each(entry, &side->entries) {
		struct function *function = function_of(functions, entry, key);
		const char *path = path_of(entry, key);
		AUTO_FREE char *file = NULL;
		struct run_parts parts;

		if (!function->has_several_paths)
			continue;
		file = name_of_file(path, false);
		parts = run_log_parts(&entry->runs);
		vec_for_each(part, &parts) {
			uint64_t hash = hash_number((uintptr_t)function, part->run);

			if (strcmp(set_add_once(&seen, hash, (void *)path), path) != 0)
				function->need = MAX(function->need, NEEDS_FILE);
			if (strcmp(set_add_once(&seen, hash_string(~hash, file), (void *)path),
				   path) != 0)
				function->need = NEEDS_DIRECTORY;
		}
		run_parts_free(&parts);
	}
	set_free(&seen, NULL);
}

static const char *label_for(struct diff *diff, const struct libraries *libraries, enum side side,
			     const char *path, enum need need)
{
	AUTO_FREE char *name = need && path ? name_of_file(path, need == NEEDS_DIRECTORY) : NULL;

	if (name && need == NEEDS_FILE && path[0] == '/' && !strstr(name, ".so"))
		return pool_string(&diff->pool, libraries_shared_name(libraries, side, path));
	return pool_string(&diff->pool, name);
}

void libraries_tell_apart(struct diff *diff, enum key key)
{
	struct libraries libraries = { 0 };
	struct set functions = { 0 };

	libraries_find(&libraries, diff, key);
	if (!libraries.by_path[SIDE_OLD].nr && !libraries.by_path[SIDE_NEW].nr)
		return;
	for (enum side side = 0; side < NR_SIDES; side++) {
		vec_for_each(entry, &diff->sides[side]->entries) {
			struct function *function = function_of(&functions, entry, key);

			function->path[side] = function->path[side] ?: path_of(entry, key);
			function->has_several_paths |=
				strcmp(function->path[side], path_of(entry, key)) != 0;
		}
		find_needs(diff->sides[side], key, &functions);
	}
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &diff->sides[side]->entries)
			entry->dsos[key] = label_for(diff, &libraries, side, entry->dsos[key],
						     function_of(&functions, entry, key)->need);
	set_free(&functions, free);
	libraries_free(&libraries);
}
