/* The table of the kernel stacks that the unwinder has produced. */
#ifndef BPF_STACKS_STACKS_BPF_H
#define BPF_STACKS_STACKS_BPF_H

#include "bpf/core/filters.bpf.h"
#include "bpf/core/index.bpf.h"

/* Most stacks are this short, so most loops over frames call back once. */
#define FRAMES_A_TURN 16

static __always_inline __u32 stack_depth(void)
{
	__u32 depth = config.stack_depth;

	return depth < MAX_FRAMES ? depth : MAX_FRAMES;
}

static __always_inline __u32 stack_generation(const struct cpu_state *cpu)
{
	return config.intervals ? cpu->stack_generation & 1 : 0;
}

static long hash_turn(__u32 turn, struct turns *turns)
{
	struct cpu_state *cpu = turns->cpu;
	__u64 first = (__u64)(turn % (MAX_FRAMES / FRAMES_A_TURN)) * FRAMES_A_TURN;

	UNROLLED
	for (__u64 i = 0; i < FRAMES_A_TURN; i++) {
		if (first + i >= ONCE(cpu->nr_frames))
			return LOOP_STOP;
		cpu->hash = hash_frame(cpu->hash, cpu->frames[first + i]);
	}
	return LOOP_ON;
}

/* Whether that entry of the table is cpu->frames. */
__noinline int stack_is(struct cpu_state *cpu, __u32 entry)
{
	const struct stack_record *stack = element(&ls_stacks, entry);
	__u64 depth = config.stack_depth, nr;

	if (!cpu || !stack || stack->nr != cpu->nr_frames)
		return false;
	nr = stack->nr;
	UNROLLED
	for (__u64 i = 0; i < MAX_FRAMES; i++) {
		/* The verifier knows the depth, and removes the turns beyond. */
		barrier_var(depth);
		if (i >= depth)
			break;
		barrier_var(nr);
		if (i >= nr)
			break;
		if (stack->frames[i] != cpu->frames[i])
			return false;
	}
	return true;
}

__noinline int insert_stack(struct cpu_state *cpu)
{
	struct stack_record *stack;
	__u32 entry;

	if (!cpu)
		return 0;
	entry = claim_entry(&control.stacks_used[stack_generation(cpu)]);
	if (!entry)
		return 0;
	entry += stack_generation(cpu) * config.max_entries;
	stack = element(&ls_stacks, entry - 1);
	if (!stack)
		return 0;
	if (bpf_probe_read_kernel(stack->frames, (__u32)(stack_depth() * 8), cpu->frames))
		return 0;
	stack->wanted = frames_are_wanted(cpu);
	/* Last, and with a barrier: the reader takes a stack that has a length as complete. */
	__sync_lock_test_and_set(&stack->nr, cpu->nr_frames);
	return (int)entry;
}

static __always_inline bool stack_matches(struct turns *search, __u32 entry)
{
	return stack_is(search->cpu, entry);
}

static __always_inline __u32 stack_create(struct turns *search)
{
	/* A stack that was only walked is not proven. */
	return search->cpu->was_walked ? 0 : insert_stack(search->cpu);
}

static __always_inline __u32 stack_index_base(const struct cpu_state *cpu)
{
	return stack_generation(cpu) * (config.index_mask + 1);
}

static long stack_search_turn(__u32 turn, struct turns *search)
{
	return search_turn(search, turn, &ls_stack_index, stack_index_base(search->cpu),
			   stack_matches, stack_create);
}

/* Returns the index plus one of cpu->frames, whose hash is cpu->hash, in the table, or 0. */
static __always_inline __u32 search_stacks(struct cpu_state *cpu)
{
	struct turns search = { .cpu = cpu };
	__u32 likely;

	if (config.intervals)
		cpu->stack_generation = ONCE(control.stack_generation);
	likely = likely_entry(&ls_stack_index, stack_index_base(cpu), cpu->hash);
	if (likely && stack_is(cpu, likely - 1))
		return likely;
	return search_index(&search, cpu->hash, stack_search_turn);
}

/* Leaves the current stack in cpu->frames. Not a function, which would be a frame of that stack. */
static __always_inline bool unwind(void *ctx, struct cpu_state *cpu)
{
	long bytes = bpf_get_stack(ctx, cpu->frames, stack_depth() * 8, 0);

	cpu->nr_frames = bytes > 0 ? (__u64)bytes / 8 : 0;
	cpu->was_walked = false;
	return bytes > 0;
}

/* Returns the index plus one of what unwind() gave, adding it if it is new, or 0. */
__noinline int record_stack(struct cpu_state *cpu)
{
	struct turns turns = { .cpu = cpu };

	if (!cpu)
		return 0;
	cpu->hash = 0;
	bpf_loop(MAX_FRAMES / FRAMES_A_TURN, hash_turn, &turns, 0);
	return (int)search_stacks(cpu);
}

#endif
