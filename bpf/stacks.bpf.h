/*
 * Kernel stacks: the table of those seen, and the shortcut past the kernel's unwinder.
 *
 * The shortcut reads the return addresses where the kernel's own unwind tables say they are, using
 * steps that util/live/shortcut.c has looked up for each. It gives up at an address that it has no
 * step for, and its result counts only if the unwinder has produced that very stack before.
 */
#ifndef BPF_STACKS_BPF_H
#define BPF_STACKS_BPF_H

#include "bpf/index.bpf.h"

#define RANGE_SEARCH_TURNS 24
#define FRAMES_A_TURN	   12

static __always_inline __u32 stack_depth(void)
{
	return config.stack_depth < MAX_FRAMES ? config.stack_depth : MAX_FRAMES;
}

static __always_inline __u32 stack_generation(const struct cpu_state *cpu)
{
	return config.intervals ? cpu->stack_generation & 1 : 0;
}

/* The first test bounds the verifier's work, and it removes the turns beyond. */
static __always_inline bool has_frame(const struct cpu_state *cpu, __u32 index)
{
	return index < config.stack_depth && index < cpu->nr_frames;
}

__noinline int address_is_wanted(__u64 address)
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

/* Whether any of cpu->frames is in a function that the stack filter names. */
__noinline int frames_are_wanted(struct cpu_state *cpu)
{
	if (!cpu || !config.nr_ranges)
		return true;
	UNROLLED
	for (__u32 i = 0; i < MAX_FRAMES && has_frame(cpu, i); i++)
		if (address_is_wanted(cpu->frames[i] - 1))
			return true;
	return false;
}

/* Leaves the hash of cpu->frames in cpu->hash, as a walk does. */
__noinline int hash_frames(struct cpu_state *cpu)
{
	__u64 hash = 0;

	if (!cpu)
		return 0;
	UNROLLED
	for (__u32 i = 0; i < MAX_FRAMES && has_frame(cpu, i); i++)
		hash = hash_word(hash, cpu->frames[i]);
	cpu->hash = hash;
	return 0;
}

__noinline int stack_is(struct cpu_state *cpu, __u32 entry)
{
	const struct stack_record *stack = element(&ls_stacks, entry);

	if (!cpu || !stack || stack->nr != cpu->nr_frames)
		return false;
	UNROLLED
	for (__u32 i = 0; i < MAX_FRAMES && has_frame(cpu, i); i++)
		if (stack->frames[i] != cpu->frames[i])
			return false;
	return true;
}

__noinline int store_stack(struct cpu_state *cpu)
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
	if (bpf_probe_read_kernel(stack->frames, stack_depth() * 8, cpu->frames))
		return 0;
	stack->wanted = frames_are_wanted(cpu);
	/* Last, and with a barrier: the reader takes a stack that has a length as complete. */
	__sync_lock_test_and_set(&stack->nr, cpu->nr_frames);
	return (int)entry;
}

static __always_inline bool stack_matches(struct search *search, __u32 entry)
{
	return stack_is(search->cpu, entry);
}

static __always_inline __u32 stack_create(struct search *search)
{
	/* A stack that was only walked is not proven. */
	return search->cpu->nr_walked ? 0 : store_stack(search->cpu);
}

static long stack_search_turn(__u32 turn, struct search *search)
{
	return search_turn(search, turn, &ls_stack_index,
			   stack_generation(search->cpu) * (config.index_mask + 1), stack_matches,
			   stack_create);
}

/* Returns the index plus one of cpu->frames, whose hash is cpu->hash, in the stack table, or 0. */
static __always_inline __u32 search_stacks(struct cpu_state *cpu)
{
	struct search search = { .cpu = cpu };

	if (config.intervals)
		cpu->stack_generation = ONCE(control.stack_generation);
	return search_index(&search, cpu->hash, stack_search_turn);
}

static __always_inline __u64 step_after(__u64 address)
{
	UNROLLED
	for (__u32 probe = 0; probe < STEP_PROBES; probe++) {
		const __u64 *cell = element(&ls_steps, step_cell(address, probe));
		__u64 seen = cell ? ONCE(*cell) : 0;

		if ((seen & ~STEP_MASK) == address << STEP_BITS)
			return seen & STEP_MASK;
	}
	return 0;
}

/* Takes the frame at that word of the window. Returns whether the walk goes on. */
static __always_inline bool walk_frame(struct cpu_state *cpu, __u64 word)
{
	__u64 address = cpu->window[word % WINDOW_WORDS];
	__u64 saved = STEP_SAVED(cpu->last_step), step;
	__u16 nr = ONCE(cpu->nr_frames);

	if (saved)
		cpu->frame_pointer = cpu->window[(word - saved) % WINDOW_WORDS];
	cpu->frames[nr % MAX_FRAMES] = address;
	cpu->nr_frames = ++nr;
	cpu->hash = hash_word(cpu->hash, address);
	if (cpu->cursor == cpu->stack_top - 8 || nr >= stack_depth()) {
		cpu->nr_walked = nr;
		return false;
	}
	step = step_after(address);
	cpu->last_step = step;
	cpu->cursor =
		(step & STEP_BY_POINTER ? cpu->frame_pointer : cpu->cursor) + STEP_WORDS(step) * 8;
	return step;
}

/* Reading the stack costs far more for each call than for each word, hence a window at a time. */
static long walk_turn(__u32 turn __attribute__((unused)), struct search *search)
{
	struct cpu_state *cpu = search->cpu;
	__u64 base = cpu->cursor - WINDOW_BELOW * 8ULL;
	__u64 size = cpu->stack_top - base;

	if (size > control.stack_size || size <= WINDOW_BELOW * 8ULL)
		return LOOP_STOP;
	if (size > sizeof(cpu->window))
		size = sizeof(cpu->window);
	if (bpf_probe_read_kernel(cpu->window, size, (void *)base))
		return LOOP_STOP;
	UNROLLED
	for (int i = 0; i < FRAMES_A_TURN; i++) {
		__u64 offset = ONCE(cpu->cursor) - base;

		if (offset >= size)
			break;
		if (!walk_frame(cpu, offset / 8))
			return LOOP_STOP;
	}
	return LOOP_ON;
}

/* The shortcut. Returns the stack's index plus one, or 0 to ask for the unwinder. */
__noinline int walk_stack(struct cpu_state *cpu, __u32 shortcut)
{
	struct search search = { .cpu = cpu };

	if (!cpu)
		return 0;
	cpu->cursor = cpu->begin_context - SHORTCUT_ANCHOR(shortcut) * 8ULL;
	cpu->last_step = STEP(0, 1);
	cpu->hash = cpu->nr_frames = cpu->nr_walked = 0;
	UNROLLED
	for (__u32 i = 0; i < MAX_LEAD; i++) {
		if (i >= SHORTCUT_LEAD(shortcut))
			continue;
		cpu->frames[i] = control.lead[i];
		cpu->hash = hash_word(cpu->hash, cpu->frames[i]);
		cpu->nr_frames++;
	}
	bpf_loop(stack_depth(), walk_turn, &search, 0);
	return ONCE(cpu->nr_walked) ? (int)search_stacks(cpu) : 0;
}

/* Returns the index plus one of what the unwinder left in cpu->frames, adding it if it is new. */
__noinline int record_stack(struct cpu_state *cpu)
{
	if (!cpu)
		return 0;
	hash_frames(cpu);
	return (int)search_stacks(cpu);
}

__noinline int offer_sample(struct cpu_state *cpu)
{
	struct stack_sample *sample = &control.sample;
	__u64 words;

	if (!cpu || __sync_val_compare_and_swap(&sample->state, SAMPLE_WANTED, SAMPLE_TAKING) !=
			    SAMPLE_WANTED)
		return 0;
	sample->base = cpu->begin_context - SAMPLE_BELOW * 8ULL;
	words = (cpu->stack_top - sample->base) / 8;
	if (words > SAMPLE_WORDS)
		words = SAMPLE_WORDS;
	if (bpf_probe_read_kernel(sample->words, words * 8, (void *)sample->base) ||
	    bpf_probe_read_kernel(sample->frames, sizeof(sample->frames), cpu->frames))
		words = 0;
	sample->nr_words = words;
	sample->nr_frames = cpu->nr_frames < SAMPLE_FRAMES ? cpu->nr_frames : SAMPLE_FRAMES;
	__sync_lock_test_and_set(&sample->state, SAMPLE_READY);
	return 0;
}

/* Returns the current stack's index plus one, or 0 with cpu->frames holding what is known. */
static __always_inline __u32 current_stack(void *ctx, struct cpu_state *cpu, bool in_task)
{
	__u32 shortcut = ONCE(control.shortcut);
	__u32 walked = shortcut && in_task ? walk_stack(cpu, shortcut) : 0;
	long bytes;

	if (walked && ++cpu->counters.shortcuts & config.audit_mask)
		return walked;

	bytes = bpf_get_stack(ctx, cpu->frames, stack_depth() * 8, 0);
	cpu->nr_frames = bytes > 0 ? (__u64)bytes / 8 : 0;
	cpu->nr_walked = 0;
	if (bytes <= 0)
		return walked;

	if (walked) {
		cpu->counters.checked++;
		if (stack_is(cpu, walked - 1))
			return walked;
		cpu->counters.wrong++;
		ONCE(control.shortcut) = 0;
	} else {
		cpu->counters.unwinds++;
		if (in_task && ONCE(control.sample.state) == SAMPLE_WANTED)
			offer_sample(cpu);
	}
	return record_stack(cpu);
}

/* A wait whose stack is unknown may well match the filter, so it is kept, as a lost stack. */
static __always_inline bool stack_is_wanted(struct cpu_state *cpu, __u32 entry)
{
	const struct stack_record *stack;

	if (!config.nr_ranges)
		return true;
	if (!entry)
		return !cpu->nr_frames || frames_are_wanted(cpu);
	stack = element(&ls_stacks, entry - 1);
	return stack && stack->wanted;
}

#endif
