/* What kind of lock a futex wait is for, from the call and the C library's frames above it. */
#ifndef UTIL_SYMBOL_FUTEX_KIND_H
#define UTIL_SYMBOL_FUTEX_KIND_H

#include "bpf/lock_types.h"
#include "util/symbol/unwind.h"

struct futex_call {
	uint64_t address;
	uint32_t command; /* FUTEX_WAIT and so on, without flags; FUTEX_WAIT_BITSET for newer calls
			   */
	uint32_t value;	  /* the one that the caller expected */
};

struct futex_kind {
	enum lock_type type;
	uint64_t lock; /* the same for all of one lock's futex words: its start, where that is known
			*/
};

struct futex_kinds;

/* It caches what it learns of each function. The DSOs must outlive it. */
struct futex_kinds *futex_kinds_new(void);
void futex_kinds_free(struct futex_kinds *kinds);

/* Reads now all the code of a file that it may need. This suits `read_code` in struct dso_wants. */
void futex_kinds_study(struct dso *dso, void *kinds);

struct futex_kind futex_kind_of(struct futex_kinds *kinds, const struct futex_call *call,
				const struct user_frame *frames, size_t nr);

#endif
