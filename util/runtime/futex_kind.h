/* What kind of lock a futex wait is for, from the call and the C library's frames above it. */
#ifndef UTIL_RUNTIME_FUTEX_KIND_H
#define UTIL_RUNTIME_FUTEX_KIND_H

#include "bpf/abi/types.h"
#include "util/unwind/unwind.h"

struct futex_call {
	uint64_t address;
	uint32_t command; /* without its flags; FUTEX_WAIT_BITSET for the newer calls */
	uint32_t value;	  /* the one that the caller expected */
};

struct futex_kind {
	enum lock_type type;
	uint64_t lock; /* the same for all of a lock's futex words: its start, if that is known */
};

/* What has been learnt of each function. All zeros is ready for use. The DSOs must outlive it. */
struct futex_kinds {
	struct set libraries, sites;
};

void futex_kinds_free(struct futex_kinds *kinds);

/* Reads now all the code of a file that it may need. This suits `read_code` in struct dso_wants. */
void futex_kinds_study(struct dso *dso, void *kinds);

struct futex_kind futex_kind_of(struct futex_kinds *kinds, const struct futex_call *call,
				const struct user_frame *frames, size_t nr);

#endif
