/*
 * The reader: raw entries in, named entries out. It is the only place where an entry gets a name,
 * from what the files in reader/ find out about its stacks and its lock.
 */
#ifndef UTIL_READER_H
#define UTIL_READER_H

#include "util/reader/named_lock.h"
#include "util/reader/verdict.h"

/* One tally on its way to a profile: see reader/read.h. */
struct reading {
	const struct reader *reader;
	struct profile *profile;
	struct named_stacks stacks;
	struct named_locks *locks;
	struct wakings wakings;
};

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
/* Sets one label of an entry, but not its id. The caller frees the name. */
void reader_label(const struct reader *reader, struct stack_pool *pool,
		  const struct subject *subject, enum key key, struct entry *entry);

/* Whether a key's waits count as contention, and whether they pass the filters. */
struct verdict_on_wait reading_judge(struct reading *reading, const struct raw_key *raw);
bool reading_wants(struct reading *reading, const struct raw_key *raw);
/* An entry with a label for each of the keys. The caller frees the names. */
struct entry reading_name(struct reading *reading, const struct keys *keys,
			  const struct raw_key *raw, struct verdict_on_wait found);

#endif
