/* What a raw entry's lock is known by, whether it is the kernel's or a program's. */
#ifndef UTIL_READER_NAMED_LOCK_H
#define UTIL_READER_NAMED_LOCK_H

#include "util/reader/named_stack.h"

struct named_locks;

/* What a lock is known by. With no text and no place, only its address is. */
struct lock_label {
	const char *text;   /* a kernel lock's name, or a locked file's path */
	const char *memory; /* "heap" or the like, if `place` is a function that takes it */
	struct frame place; /* else a variable; with no function, an address in a file, if any */
	const char *candidates;
	const char *cache;
	uint64_t address;
};

/* It looks through the whole tally, since a lock may be named after the callers of other waits. */
struct named_locks *named_locks_new(struct named_stacks *stacks, const struct tally *tally);
void named_locks_free(struct named_locks *locks);

/* The result lasts as long as the locks and their DSOs do. */
struct lock_label lock_label_of(struct named_locks *locks, const struct raw_key *raw);
struct lock_label lock_label_of_variable(struct dso *dso, uint64_t address);
/* Writes the lock's name, not yet escaped, or else its address. Returns whether it has a name. */
bool lock_format(char *out, size_t size, const struct lock_label *label);
/* Tells an entry how sure its lock's name is: sets `derived`, `candidates` and `lock_place`. */
void lock_qualify(struct stack_pool *pool, const struct lock_label *label, struct entry *entry);
/* A locked file's path, a socket's ends or the like, interned in the pool; or NULL. */
const char *lock_object(const struct named_locks *locks, const struct raw_key *raw);
/* Whether the lock passes -L. */
bool lock_is_wanted(struct named_locks *locks, const struct raw_key *raw);

static inline uint64_t lock_address(const struct raw_key *raw)
{
	return raw->user_lock ? raw->user_lock->address : raw->lock;
}

#endif
