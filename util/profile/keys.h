/* The keys that waits are aggregated by: what a row is. */
#ifndef UTIL_PROFILE_KEYS_H
#define UTIL_PROFILE_KEYS_H

#include <stdbool.h>
#include <stddef.h>

#include "util/base/status.h"

enum key {
	KEY_CALLER,
	KEY_TASK,
	KEY_ADDR,
	KEY_PROCESS,
	KEY_CGROUP,
	KEY_TYPE,
	KEY_UCALLER,
	KEY_LOCK,
	KEY_OWNER,
	KEY_HOLDER,
	NR_KEYS,
};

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
