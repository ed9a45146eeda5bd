/*
 * The sleep table has a word for each thread in scope that is asleep. For a wait, the word leads to
 * its slot. Any other sleep is timed in the word itself, so idle threads take no slots from waits.
 */
#ifndef BPF_ABI_SLEEPS_H
#define BPF_ABI_SLEEPS_H

#include "bpf/abi/tables.h"

BEGIN_SHARED_STRUCTS

/* A thread's id chooses a line, and it takes any word there that is 0. */
#define SLEEP_WAYS	(CACHE_LINE / 8)
#define MIN_SLEEP_LINES (1U << 14)

struct sleep_line {
	__u64 words[SLEEP_WAYS];
};

enum sleep_kind {
	SLEEP_IN_SLOT = 1,
	SLEEP_STOPPED,	  /* by a signal, a debugger or the freezer */
	SLEEP_IN_FAULT,	  /* or otherwise outside any system call */
	SLEEP_OTHER_CALL, /* with a number past those below, or on an architecture with no port */
	SLEEP_32_BIT,	  /* any call of such a program, whose calls have other numbers */
	SLEEP_FIRST_CALL,
	NR_SLEEP_KINDS = 640,
};

/* A word has the rest of the thread's id, its kind of sleep, and a slot's index or its start. */
#define SLEEP_VALUE_BITS      46
#define SLEEP_TAG(id)	      ((__u64)(id) / MIN_SLEEP_LINES)
#define SLEEP_WORD(id, kind)  (SLEEP_TAG(id) << 56 | (__u64)(kind) << SLEEP_VALUE_BITS)
#define SLEEP_KIND(word)      ((__u32)((word) >> SLEEP_VALUE_BITS) & 0x3ff)
#define SLEEP_VALUE(word)     ((word) & ((1ULL << SLEEP_VALUE_BITS) - 1))
#define SLEEP_IS_OF(word, id) ((word) && (word) >> 56 == SLEEP_TAG(id))
/* A start is kept in units of 256 ns, which wrap after 208 days. */
#define SLEEP_TIME(ns) SLEEP_VALUE((ns) >> 8)

/* A start that is a little ahead, as another CPU's can be, gives 0. */
static inline __u64 sleep_length(__u64 word, __u64 now)
{
	__u64 units = SLEEP_VALUE(SLEEP_TIME(now) - word);

	return units > SLEEP_VALUE(~0ULL) - SLEEP_TIME(1ULL << 36) ? 0 : units << 8;
}

/* Each CPU has one of these for each kind. */
struct sleep_sum {
	__u64 count;
	__u64 total;
};

/* What a thread has lately waited on: four 16-bit tags in each word, the latest lowest. */
struct past_waits {
	__u64 locks;
	__u64 stacks;
};

#define PAST_WAIT_THREADS (1U << 15)

#define KERNEL_COPY_BYTES    4096
#define SMALLEST_KERNEL_PAGE 4096

/*
 * Whether a word from a sleeper's stack points at plain memory. It may as well point at a device's
 * registers, which a read could disturb.
 */
SHARED_RULE bool is_plain_memory(const struct code_range ranges[PLAIN_RANGES], __u64 address)
{
	UNROLLED
	for (int i = 0; i < PLAIN_RANGES; i++)
		if (address >= ranges[i].start && address < ranges[i].end)
			return true;
	return false;
}

/* What the iterator writes for a thread that is in a wait. Its kernel stack's words follow. */
struct blocked_record {
	__u32 slot;
	__u16 nr_words; /* 0 for a user lock */
	__u8 type;	/* LOCK_UNKNOWN for an interruptible sleep that may be for a kernel lock */
	__u8 asleep;
	__u64 start;
	__u64 task; /* the address of its task_struct */
	__u64 sp, fp;
	struct task_ref owner; /* of a user lock, when owners are asked for */
};

END_SHARED_STRUCTS

#endif
