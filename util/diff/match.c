#include "util/diff/match.h"

#include <ctype.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"

/* The kernel keeps this much of a program's name as its tasks'. */
#define COMM_LENGTH 15

struct matching {
	struct diff *diff;
	struct set programs[NR_SIDES]; /* what may be the name of the side's program */
	struct set tasks[NR_SIDES];    /* the names of its tasks and processes */
	struct set rows;
};

static void cut_offset(char *name)
{
	char *plus = strrchr(name, '+');

	if (plus && plus != name && text_starts_with(plus, "+0x") && plus[3] &&
	    !plus[3 + strspn(plus + 3, "0123456789abcdef")])
		*plus = '\0';
}

/* The length of the name without a final ".123". */
static size_t without_number(const char *name)
{
	size_t length = strlen(name), end = length;

	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end > 1 && end < length && name[end - 1] == '.' ? end - 1 : length;
}

static bool cut_suffix(char *name)
{
	static const char *const suffixes[] = {
		".isra",     ".constprop",  ".cold",   ".part",	       ".llvm",
		".lto_priv", ".localalias", ".__uniq", ".specialized",
	};
	size_t end = without_number(name);

	array_for_each(suffix, suffixes) {
		size_t length = strlen(*suffix);

		if (end > length && memcmp(name + end - length, *suffix, length) == 0) {
			name[end - length] = '\0';
			return true;
		}
	}
	return false;
}

char *match_function(const char *name)
{
	char *function = must_strdup(name);
	/* How a demangler shows the same suffixes. */
	char *clone = strstr(function, " [clone .");

	if (clone)
		*clone = '\0';
	cut_offset(function);
	while (cut_suffix(function))
		;
	return function;
}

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
	const struct profile *profile = matching->diff->profiles[side];
	const json_t *scope = json_object_get(profile->meta, "scope"), *word;
	const json_t *command = json_object_get(scope, "command");
	bool one_program = command || json_object_get(scope, "pids");
	size_t i;

	json_array_foreach(command, i, word) {
		add_comm(&matching->programs[side], basename(json_string_value(word) ?: ""));
		add_words(&matching->programs[side], json_string_value(word) ?: "");
	}
	vec_for_each(entry, &profile->entries) {
		const struct label *labels = (*entry)->labels;
		const char *dso = labels[KEY_UCALLER].dso ?: labels[KEY_CALLER].dso;

		add_comm(&matching->tasks[side], labels[KEY_TASK].name);
		add_comm(&matching->tasks[side], labels[KEY_PROCESS].name);
		add_comm(&matching->tasks[side], labels[KEY_OWNER].name);
		/* A script may start it, and then only its code gives it away. */
		if (one_program && dso && dso[0] == '/' && !strstr(basename(dso), ".so"))
			add_comm(&matching->programs[side], basename(dso));
	}
}

/* A name that the other side has too needs no help to match. */
static bool is_renamed_program(const struct matching *matching, enum side side, const char *name)
{
	enum side other = side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;

	return has_comm(&matching->programs[side], name) &&
	       !has_comm(&matching->programs[other], name) &&
	       !has_comm(&matching->tasks[other], name);
}

/* "variable+0x28", "heap@function", or in a file without symbols "file+0x4040". */
static char *match_lock(const struct matching *matching, enum side side, const char *name)
{
	char *lock = match_function(name);

	if (is_renamed_program(matching, side, lock)) {
		free(lock);
		return must_strdup(NAME_PROGRAM);
	}
	/* Compilers number the static variables of functions. */
	lock[without_number(lock)] = '\0';
	return lock;
}

static char *match_name(const struct matching *matching, enum side side, const struct entry *entry,
			enum key key)
{
	const char *name = entry_name_by(entry, key);

	switch (key) {
	case KEY_CALLER:
	case KEY_UCALLER:
	case KEY_HOLDER:
		return match_function(name_is_address(name) ? NAME_UNNAMED : name);
	case KEY_ADDR:
	case KEY_LOCK:
		return entry_lock_name(entry) ? match_lock(matching, side, name) :
						must_strdup(NAME_UNNAMED);
	case KEY_TASK:
	case KEY_PROCESS:
	case KEY_OWNER:
		return must_strdup(is_renamed_program(matching, side, name) ? NAME_PROGRAM : name);
	case KEY_CGROUP:
		return must_strdup(text_starts_with(name, NAME_CGROUP_ID) ? NAME_UNNAMED : name);
	default:
		return must_strdup(name);
	}
}

int match_compare(const struct diff_row *a, const struct diff_row *b)
{
	int order = 0;

	for (size_t i = 0; i < NR_KEYS && !order; i++)
		order = text_compare(a->key[i], b->key[i]);
	return order ?: text_compare(a->type, b->type);
}

static bool same_row(const void *item, const void *key)
{
	return match_compare(item, key) == 0;
}

static void match_entry(struct matching *matching, enum side side, const struct entry *entry)
{
	const struct keys *keys = &matching->diff->keys;
	struct diff_row like = { 0 }, *row;
	uint64_t hash;

	if (keys_split_types(keys))
		like.type = types_name(entry->types);
	else if (keys_name_locks(keys))
		like.type = types_name(types_family(entry->types));
	hash = hash_string(0, like.type);
	for (size_t i = 0; i < keys->nr; i++) {
		like.key[i] = match_name(matching, side, entry, keys->items[i]);
		hash = hash_string(hash, like.key[i]);
	}
	row = set_find(&matching->rows, hash, same_row, &like);
	if (row) {
		array_for_each(name, like.key)
			free(*name);
	} else {
		row = must_copy(&like, sizeof(like));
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
		vec_for_each(entry, &diff->profiles[side]->entries)
			match_entry(&matching, side, *entry);
	for (enum side side = 0; side < NR_SIDES; side++) {
		set_free(&matching.programs[side], free);
		set_free(&matching.tasks[side], free);
	}
	set_free(&matching.rows, NULL);
}
