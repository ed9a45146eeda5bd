/* The keys that waits are aggregated by: what a row is. */
#ifndef UTIL_PROFILE_KEYS_H
#define UTIL_PROFILE_KEYS_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/abi/tables.h"
#include "util/base/status.h"

/* What a key's names are of. That decides how they are shown, and how `diff` matches them. */
enum key_kind {
	NAMES_CODE, /* it needs stacks, and an offset or a compiler's suffix does not tell rows
		       apart */
	NAMES_LOCKS,
	NAMES_TASKS, /* which may be called after a program that has another name on each side */
	NAMES_TYPES,
	NAMES_OTHER, /* matched as they are */
};

struct key_info {
	const char *name; /* in -a */
	enum key_kind kind;
	uint32_t words; /* of struct wait_key, which the probe must fill in */
	const char
		*field; /* in JSON and CSV, and the column's title; NULL if it has special ones */
	const char *id_field, *dso_field;
	const char *alias;
	bool in_perf_data;
};

/* A key is a row here, and a case in get_name(), without which the build fails. */
/* clang-format off */
#define KEY_TABLE(ROW) \
	ROW(KEY_CALLER, "caller", NAMES_CODE, 0, "caller", .dso_field = "dso", .in_perf_data = true) \
	ROW(KEY_TASK, "task", NAMES_TASKS, KEY_WORDS_OF(thread) | KEY_WORDS_OF(process.ns_id), "comm", \
	    .id_field = "task_id", .in_perf_data = true) \
	ROW(KEY_ADDR, "addr", NAMES_LOCKS, LOCK_WORDS, NULL, .alias = "address", .in_perf_data = true) \
	ROW(KEY_PROCESS, "process", NAMES_TASKS, KEY_WORDS_OF(process), "process", \
	    .id_field = "process_id", .in_perf_data = true) \
	ROW(KEY_CGROUP, "cgroup", NAMES_OTHER, KEY_WORDS_OF(numbers.cgroup), "cgroup", .in_perf_data = true) \
	ROW(KEY_TYPE, "type", NAMES_TYPES, 0, NULL, .in_perf_data = true) \
	ROW(KEY_UCALLER, "ucaller", NAMES_CODE, 0, "ucaller", .dso_field = "ucaller_dso", .in_perf_data = true) \
	ROW(KEY_LOCK, "lock", NAMES_LOCKS, LOCK_WORDS, NULL, .in_perf_data = true) \
	ROW(KEY_OWNER, "owner", NAMES_TASKS, KEY_WORDS_OF(owner), "owner", .id_field = "owner_id") \
	ROW(KEY_HOLDER, "holder", NAMES_CODE, 0, "holder", .dso_field = "holder_dso") \
	ROW(KEY_CAUSE, "cause", NAMES_OTHER, 0, "cause", .in_perf_data = false)
/* clang-format on */

enum key {
	KEY_TABLE(ROW_ID) NR_KEYS
};

extern const struct key_info all_keys[NR_KEYS];

/* In the order given, without repeats. The first names the row. */
struct keys {
	enum key items[NR_KEYS];
	size_t nr;
};

/* What is told of each wait that is still open at the end of a run by owner. */
extern const struct keys blocked_keys;

const char *key_name(enum key key);
/* Returns NR_KEYS for a name that is not a key. */
enum key key_of_name(const char *name);

bool key_is_code(enum key key);
bool key_is_lock(enum key key);

bool keys_have(const struct keys *keys, enum key key);
/* Whether any of them is of that kind. */
bool keys_name(const struct keys *keys, enum key_kind kind);
void keys_add(struct keys *keys, enum key key);
/* Whether each row has a single lock type. */
bool keys_split_types(const struct keys *keys);
/* Whether each row has a single lock name. */
bool keys_name_locks(const struct keys *keys);
/* Whether rows have their holders' stacks, since no key is about their waiters' code. */
bool keys_show_holder_stacks(const struct keys *keys);
/* Whether rows by these keys can be regrouped by that one. */
bool keys_answer(const struct keys *keys, enum key key);
/* Adds a comma-separated list of names. */
enum status keys_parse(const char *list, struct keys *keys);
/* The names with commas between them, for the caller to free. */
char *keys_text(const struct keys *keys);

#endif
