/* What a raw entry's lock is known by, whether it is the kernel's or a program's. */
#ifndef UTIL_READER_NAMED_LOCK_H
#define UTIL_READER_NAMED_LOCK_H

#include "util/reader/named_stack.h"

struct named_locks;

/* It looks through the whole tally, since a lock on the heap is named after its main caller. */
struct named_locks *named_locks_new(struct named_stacks *stacks, const struct tally *tally);
void named_locks_free(struct named_locks *locks);

/* Writes the lock's name, not yet escaped, or else its address. Returns whether it has a name. */
bool lock_format(char *out, size_t size, const struct named_locks *locks,
		 const struct raw_key *raw);
/* Tells an entry how sure its lock's name is: sets `derived` or `candidates`. */
void lock_qualify(const struct named_locks *locks, const struct raw_key *raw, struct entry *entry);
/* A locked file's path, a socket's ends or the like, interned in the pool; or NULL. */
const char *lock_object(const struct named_locks *locks, const struct raw_key *raw);
/* Whether the lock passes -L. */
bool lock_is_wanted(const struct named_locks *locks, const struct raw_key *raw);

static inline uint64_t lock_address(const struct raw_key *raw)
{
	return raw->user_lock ? raw->user_lock->address : raw->lock;
}

#endif
