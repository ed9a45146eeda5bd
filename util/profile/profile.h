/*
 * A profile: named rows with their figures, and how they were recorded. Every source produces one
 * and every format prints one. It owns all that it points to, and all its text is escaped.
 */
#ifndef UTIL_PROFILE_PROFILE_H
#define UTIL_PROFILE_PROFILE_H

#include <jansson.h>

#include "util/profile/figures.h"
#include "util/profile/keys.h"
#include "util/profile/stack.h"

/* The names of the rows that hold waits whose own row is not known. */
#define NAME_NO_STACK "[no stack]"
#define NAME_OTHER    "[other]"
/* And of those by user caller that have no user code, or none of the program's own. */
#define NAME_KERNEL  "[kernel]"
#define NAME_RUNTIME "[runtime]"

#define NO_ID (-1) /* a task that is outside lockstat's PID namespace, or not known */

/* An entry's value for one key. */
struct label {
	char *name;	 /* NULL if the profile does not have the key */
	const char *dso; /* of a caller, interned, as its file is */
	const char *file;
	uint32_t line;
	uint64_t id; /* tells apart tasks and locks that have the same name */
};

struct entry_stack {
	const struct entry *entry;
	const struct stack *stack;
	struct figures figures;
};

struct entry {
	struct label labels[NR_KEYS];
	uint32_t types; /* the set of lock types among its waits */
	int32_t tid;
	int32_t pid;
	uint64_t addr;
	bool derived; /* the lock is named after its main caller */
	struct figures figures;
	VEC(struct entry_stack *) stacks; /* none, or they add up to the figures */
};

enum loss {
	LOST_STACK,
	LOST_TABLE,
	LOST_SLOT,
	LOST_INPUT,
	LOST_MISSED_EVENTS, /* machine-wide, so not part of the total */
	NR_LOSSES,
};

struct profile {
	struct keys keys;
	json_t *meta; /* the file format's "meta", less what the fields here already say */
	uint64_t lost[NR_LOSSES];
	VEC(struct entry *) entries;

	struct stack_pool pool;
	struct set entry_index;
	struct set stack_index;
};

struct profile *profile_new(const struct keys *keys);
void profile_free(struct profile *profile);

/*
 * Returns the row that has the labels and type of `like`, adding it if there is none. Takes over
 * the names in `like`, whose figures and stacks are ignored.
 */
struct entry *profile_row(struct profile *profile, struct entry *like);
/* The same for an entry of another profile, which may have more keys and is left as it is. */
struct entry *profile_row_like(struct profile *profile, const struct entry *other);
/* Adds waits to a row, and to its stack unless that is NULL. The stack must be from its pool. */
void profile_add(struct profile *profile, struct entry *entry, const struct stack *stack,
		 const struct figures *figures);

/* Takes over the value. */
void profile_set_meta(struct profile *profile, const char *name, json_t *value);
uint64_t profile_duration(const struct profile *profile);
/* The caller releases the result with figures_free(). */
struct figures profile_totals(const struct profile *profile);
uint64_t profile_lost_total(const struct profile *profile);
/* Whether "kernel" or "user" locks were traced. */
bool profile_has_locks(const struct profile *profile, const char *space);
bool profile_has_stacks(const struct profile *profile);
bool profile_has_kernel_addresses(const struct profile *profile);

int label_compare(const struct label *a, const struct label *b);
const char *loss_name(enum loss loss);
/* The name of the lock at an entry's address, or NULL. */
const char *entry_lock_name(const struct entry *entry);

static inline const char *entry_name(const struct profile *profile, const struct entry *entry)
{
	return entry->labels[profile->keys.items[0]].name;
}

#endif
