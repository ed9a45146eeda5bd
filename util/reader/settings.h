/* What the reader is given besides a tally: what was asked for, and where names come from. */
#ifndef UTIL_READER_SETTINGS_H
#define UTIL_READER_SETTINGS_H

#include "util/request.h"
#include "util/symbol/cgroups.h"
#include "util/symbol/ksyms.h"
#include "util/symbol/lock/names.h"
#include "util/wait/tally.h"

struct reader {
	const struct keys *keys;
	const struct filters *filters;
	const struct rules *rules;
	bool stacks;	     /* the source recorded them */
	bool user_holders;   /* a holder is named as a ucaller is, where it has user frames */
	bool lines;	     /* look user frames up in DWARF */
	bool starts_in_lock; /* kernel stacks have none of a BPF program's frames in front */
	bool filters_locks;  /* the source has not applied -L to kernel locks */
	size_t max_stack;
	size_t longest; /* how many single waits to list */
	uint64_t epoch; /* the time of day at which the waits' clock was 0 */
	const struct ksyms *ksyms;
	const struct cgroups *cgroups; /* needed for KEY_CGROUP alone */
	struct lock_names *lock_names; /* NULL: only global locks have names */
};

#endif
