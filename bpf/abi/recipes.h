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
#define MAX_CHECKS    512

/* What a stack must start with for a recipe to be tried. */
struct stack_start {
	__u64 ip;
	__u32 process;
	__u32 version; /* of its code: this changes whenever it maps any */
	__u32 extent;  /* how many bytes a copy would have */
	__u32 in_system_call;
};

struct recipe {
	struct stack_start start;
	__u32 number; /* lockstat's, for the frames; never 0 */
	__u32 nr_checks;
	__u64 checks[];
};

enum check_kind {
	CHECK_READ,	     /* reads `value` bytes from that word on, for the checks that follow */
	CHECK_ADDRESS,	     /* that word of what was read is `value` */
	CHECK_POINTER,	     /* it is `value` above the stack pointer */
	CHECK_FRAME_POINTER, /* that register is */
};

#define CHECK_VALUE_BITS 48
#define MAKE_CHECK(kind, word, value) \
	((__u64)(kind) << 62 | (__u64)(word) << CHECK_VALUE_BITS | (value))
#define CHECK_KIND(check)  ((check) >> 62)
#define CHECK_WORD(check)  ((check) >> CHECK_VALUE_BITS & 0x3fff)
#define CHECK_VALUE(check) ((check) & ((1ULL << CHECK_VALUE_BITS) - 1))

/* lockstat writes all of this but the versions. */
struct recipe_book {
	__u32 versions[CODE_VERSIONS]; /* by process id, so a few processes share each */
	__u64 cells[RECIPE_CELLS];     /* 0, or half a hash above a recipe's place in `words` */
	__u64 words[RECIPE_WORDS + sizeof(struct recipe) / 8 + MAX_CHECKS];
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
