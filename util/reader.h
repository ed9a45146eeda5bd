/*
 * The reader: raw entries in, named entries out. It is the only place where an entry gets a name,
 * from what the files in reader/ find out about its stacks and its lock.
 */
#ifndef UTIL_READER_H
#define UTIL_READER_H

#include "util/reader/named_lock.h"

/* What an entry is named from. A part that no key needs may be missing. */
struct subject {
	const struct raw_key
		*raw; /* NULL in a saved profile, where only code and locks are named */
	const struct named_stack *waiter;
	const struct named_stack *holder;
	const struct raw_task *owner;
	enum cause cause;
	struct lock_label lock;
};

struct reader reader_for(const struct request *request, const struct ksyms *ksyms,
			 const struct cgroups *cgroups);
/* Returns a profile for the caller to free, which points into neither the reader nor the tally. */
struct profile *reader_read(const struct reader *reader, const struct tally *tally);
/* Sets one label of an entry, but not its id. The caller frees the name. */
void reader_label(const struct reader *reader, struct stack_pool *pool,
		  const struct subject *subject, enum key key, struct entry *entry);

#endif
