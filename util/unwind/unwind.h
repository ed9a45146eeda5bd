/* Unwinding a copy of a thread's stack with its own binaries: their unwind tables, or their code.
 */
#ifndef UTIL_UNWIND_UNWIND_H
#define UTIL_UNWIND_UNWIND_H

#include "util/arch/arch.h"
#include "util/symbol/address_space.h"

struct stack_copy {
	const struct arch *arch;
	const uint64_t *registers;
	const void *bytes; /* from the stack pointer upwards */
	size_t size;
	bool in_system_call; /* the instruction pointer is after a call, like a return address */
};

/* Frames are compared as bytes, so this has no holes. */
struct user_frame {
	struct dso *dso; /* NULL where nothing is mapped, and the next two are then 0 */
	uint64_t offset;
	uint32_t is_return; /* the call is just before the offset, and that is what to look up */
	uint32_t dead_end;  /* enum missing: why this is the last frame, if its code is to blame */
};

/* The frame of an address that is in no file. */
struct user_frame unwind_nowhere(const struct address_space *space);

struct unwinder_counts {
	uint64_t steps;
	uint64_t parsed; /* steps whose rule was not yet in the cache */
};

/* It caches each address's rule, so a repeated stack needs no libdw. The DSOs must outlive it. */
struct unwinder {
	struct set rules; /* all zeros is ready for use */
	struct unwinder_counts counts;
};

void unwinder_free(struct unwinder *unwinder);

#define MAX_CLUES	 256
#define IN_FRAME_POINTER UINT32_MAX
#define IN_LINK_REGISTER (UINT32_MAX - 1)

/* All that an unwinding depends on, beside the mappings, the first address and the size. */
struct clues {
	struct clue {
		uint32_t offset; /* of a word in the copy, or one of the two above */
		bool is_pointer; /* then the value is relative to the stack pointer */
		uint64_t value;
	} items[MAX_CLUES];
	size_t nr;
	uint64_t address_bits; /* of a return address; the others may hold a signature */
	bool complete;	       /* false if it also depends on something that a clue cannot say */
};

/*
 * Fills in up to `room` frames, innermost first, and returns how many. *truncated says whether the
 * stack goes on: it is false only if the outermost frame was reached. `clues` may be NULL.
 */
size_t unwind(struct unwinder *unwinder, struct address_space *space, const struct stack_copy *copy,
	      struct user_frame *frames, size_t room, bool *truncated, struct clues *clues);

#endif
