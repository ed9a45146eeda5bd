/*
 * Recognising a user stack without copying it. Unwinding depends on only a few words of a stack:
 * the return addresses, and the frame pointers that were followed. So when lockstat has unwound a
 * copy, it gives the probe a recipe, which lists those words and their values. Any stack that has
 * them, in the same process with the same code mapped, would unwind to the very same frames.
 */
#ifndef BPF_ABI_RECIPES_H
#define BPF_ABI_RECIPES_H

#include "bpf/abi/tables.h"

BEGIN_SHARED_STRUCTS

#define RECIPE_CELLS  (1U << 15)
#define RECIPE_WAYS   16
#define RECIPE_WORDS  (1U << 17)
#define CODE_VERSIONS (1U << 14)
#define GROUP_CHECKS  7
#define MAX_GROUPS    64

/* What a stack must start with for a recipe to be tried. */
struct stack_start {
	__u64 ip;
	__u32 process;
	__u32 version; /* of its code: this changes whenever it maps any */
	__u32 extent;  /* how many bytes a copy would have */
	__u32 in_system_call;
};

/*
 * Reading user memory is slow, and so is each turn of a BPF loop. So checks come in groups, and a
 * group that wants the same part of the stack as the one before does not read it again.
 */
struct check_group {
	__u32 from; /* in bytes above the stack pointer */
	__u32 bytes;
	__u64 checks[GROUP_CHECKS]; /* the last is repeated to fill the group */
};

/* A check says that a word of that part has a value. A pointer's is above the stack pointer. */
#define CHECK_VALUE_BITS 48
#define MAKE_CHECK(is_pointer, word, value) \
	((__u64)(is_pointer) << 63 | (__u64)(word) << CHECK_VALUE_BITS | (value))
#define CHECK_WORD(check)	 ((check) >> CHECK_VALUE_BITS & (USER_WINDOW_WORDS - 1))
#define CHECK_VALUE(check)	 ((check) & ((1ULL << CHECK_VALUE_BITS) - 1))
#define CHECK_EXPECTS(check, sp) (CHECK_VALUE(check) + ((sp) & (__s64)(check) >> 63))

struct recipe {
	struct stack_start start;
	__u32 number; /* lockstat's, for the frames; never 0 */
	__u32 nr_groups;
	__u64 frame_pointer; /* checks of these two registers, or 0 where one does not matter */
	__u64 link;
	__u64 address_bits; /* only these are compared: a signature in the others differs between
			       threads */
	struct check_group groups[];
};

#define MAX_RECIPE_WORDS ((sizeof(struct recipe) + MAX_GROUPS * sizeof(struct check_group)) / 8)

/* lockstat writes all of this but the versions. */
struct recipe_book {
	__u32 versions[CODE_VERSIONS]; /* by process id, so a few processes share each */
	__u64 cells[RECIPE_CELLS];     /* 0, or half a hash above a recipe's place in `words` */
	__u64 words[RECIPE_WORDS + MAX_RECIPE_WORDS];
};

/* Never 0 in its upper half. */
static inline __u64 stack_start_hash(const struct stack_start *start)
{
	__u64 hash = (start->ip * 0x9e3779b97f4a7c15ULL + start->process) * 0xd6e8feb86659fd93ULL;

	hash = (hash + ((__u64)start->version << 20 ^ start->extent)) * 0x9e3779b97f4a7c15ULL;
	return hash | 1ULL << 63;
}

/* A start's recipes are in the ways before the first empty one. */
static inline __u32 recipe_cell(__u64 hash, __u32 way)
{
	return ((__u32)(hash >> 32) * RECIPE_WAYS + way) % RECIPE_CELLS;
}

END_SHARED_STRUCTS

#endif
