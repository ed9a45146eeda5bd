/* The sleep table, which bpf/abi/sleeps.h describes. */
#ifndef BPF_CORE_SLEEPS_BPF_H
#define BPF_CORE_SLEEPS_BPF_H

#include "bpf/abi/sleeps.h"
#include "bpf/core/maps.bpf.h"

SHARED_ARRAY(ls_sleeps, sizeof(struct sleep_line));
SHARED_ARRAY(ls_sleep_sums, sizeof(struct sleep_sum));

/* Neighbouring threads get lines that are a few apart, as their slots are. */
static __always_inline struct sleep_line *sleep_line(__u32 thread)
{
	return element(&ls_sleeps, thread * 5 & (config.slot_mask | (MIN_SLEEP_LINES - 1)));
}

/* Returns whether there was room. The compare-and-swap releases the slot that the word leads to. */
__noinline int add_sleep(__u32 thread, __u32 kind, __u64 value)
{
	struct sleep_line *line = sleep_line(thread);
	__u64 word = SLEEP_WORD(thread, kind) | value;

	if (!line)
		return false;
	UNROLLED
	for (int way = 0; way < SLEEP_WAYS; way++)
		if (!ONCE(line->words[way]) &&
		    !__sync_val_compare_and_swap(&line->words[way], 0, word))
			return true;
	return false;
}

static __always_inline struct slot *slot_of_sleep(__u64 word)
{
	return SLEEP_KIND(word) == SLEEP_IN_SLOT ? element(&ls_slots, (__u32)word) : NULL;
}

/* Whether it is being timed. A wait that is left over from an earlier run is not. */
__noinline int sleep_is_timed(__u64 word)
{
	const struct slot *slot = slot_of_sleep(word);

	return !slot || !(ONCE(slot->state) & SLOT_IGNORED);
}

/* The word of the thread's sleep, or 0 if that is not being timed. */
static __always_inline __u64 find_sleep(__u32 thread)
{
	const struct sleep_line *line = sleep_line(thread);

	if (!line)
		return 0;
	UNROLLED
	for (int way = 0; way < SLEEP_WAYS; way++) {
		__u64 word = ONCE(line->words[way]);

		if (SLEEP_IS_OF(word, thread) && sleep_is_timed(word))
			return word;
	}
	return 0;
}

/* Only the scheduler's handler calls this, so each CPU's sums need no atomics. */
static __always_inline void count_sleep(__u32 kind, __u64 ns)
{
	struct sleep_sum *sum =
		element(&ls_sleep_sums, bpf_get_smp_processor_id() * NR_SLEEP_KINDS + kind);

	if (sum) {
		sum->count++;
		sum->total += ns;
	}
}

#endif
