/* The filters that the probe applies to a kernel lock wait: by type, by lock, and by function. */
#ifndef BPF_CORE_FILTERS_BPF_H
#define BPF_CORE_FILTERS_BPF_H

#include "bpf/abi/pairing.h"
#include "bpf/core/scope.bpf.h"

#define RANGE_SEARCH_TURNS 24

EXTRA_FUNCTION int lock_is_listed(__u64 lock)
{
	UNROLLED
	for (__u32 i = 0; i < MAX_LOCK_FILTERS && i < config.nr_locks; i++)
		if (lock == config.locks[i])
			return true;
	return false;
}

static __always_inline bool wait_is_wanted(__u64 lock, __u32 flags, __u32 type)
{
	if (!type_is_wanted(config.types, type, flags))
		return false;
	if (scope_has_moments() && !moment_in_scope())
		return false;
	return !extra(nr_locks) || lock_is_listed(lock);
}

EXTRA_FUNCTION int address_is_wanted(__u64 address)
{
	__u32 first = 0;

	/* Find the last range that starts at or before the address; the table is sorted. */
	UNROLLED
	for (int bit = RANGE_SEARCH_TURNS; bit >= 0; bit--) {
		__u32 step = 1U << bit;
		const struct code_range *range;

		if (step >= config.nr_ranges)
			continue;
		range = element(&ls_ranges, first + step);
		/* Without a branch, or the verifier would follow every path of the search. */
		if (range)
			first += step & ~(__u32)((__s64)(address - range->start) >> 63);
		barrier_var(first);
	}
	const struct code_range *range = element(&ls_ranges, first);

	return range && address >= range->start && address < range->end;
}

static long wanted_frame_turn(__u32 frame, struct turns *turns)
{
	turns->cpu->is_wanted = address_is_wanted(turns->cpu->frames[frame % MAX_FRAMES] - 1);
	return turns->cpu->is_wanted ? LOOP_STOP : LOOP_ON;
}

/* Whether any of cpu->frames is in a function that the stack filter names. */
static __always_inline bool frames_are_wanted(struct cpu_state *cpu)
{
	struct turns turns = { .cpu = cpu };

	if (!extra(nr_ranges))
		return true;
	cpu->is_wanted = false;
	bpf_loop(cpu->nr_frames, wanted_frame_turn, &turns, 0);
	return ONCE(cpu->is_wanted);
}

/* A wait whose stack is unknown may well match the filter, so it is kept, as a lost stack. */
static __always_inline bool stack_is_wanted(struct cpu_state *cpu, __u32 entry)
{
	const struct stack_record *stack;

	if (!extra(nr_ranges))
		return true;
	if (!entry)
		return !cpu->nr_frames || frames_are_wanted(cpu);
	stack = element(&ls_stacks, entry - 1);
	return stack && stack->wanted;
}

#endif
