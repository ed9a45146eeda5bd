/*
 * The shortcut past the kernel's unwinder. It reads the return addresses where the kernel's own
 * unwind tables say they are, using steps that util/live/kernel/shortcut.c has looked up for each.
 * It gives up at an address that it has no step for, and its result counts only if the unwinder has
 * produced that very stack before. So a stale step or lead can only make it fall back, and none of
 * them needs an order.
 *
 * Where only the lock's caller is wanted, its step is STEP_LAST. lockstat then adds the unwinder's
 * stack to the table once more, cut off at that frame.
 */
#ifndef BPF_STACKS_SHORTCUT_BPF_H
#define BPF_STACKS_SHORTCUT_BPF_H

#include "bpf/stacks/stacks.bpf.h"

/* The walk starts at the handler's own return address, with a saved frame pointer under it. */
#define FIRST_STEP STEP(0, 1)

/* Returns the step if that cell is the address's, and otherwise more than STEP_MASK. */
static __always_inline __u64 step_in_cell(const struct step_table *steps, __u64 address,
					  __u32 probe)
{
	return ONCE(steps->cells[step_cell(address, probe)]) ^ address << STEP_BITS;
}

/* For an address whose first cell is not its own. Returns 0 if it has no step. */
__noinline int displaced_step(__u64 address)
{
	const struct step_table *steps = element(&ls_steps, 0);

	if (!steps || !config.stack_depth)
		return 0;
	UNROLLED
	for (__u32 probe = 1; probe < STEP_PROBES; probe++) {
		__u64 step = step_in_cell(steps, address, probe);

		if (step <= STEP_MASK)
			return (int)step;
	}
	return 0;
}

/* The part of the stack that one turn of the walk can read: up to a window's worth. */
struct view {
	const char *bytes;
	__u64 start; /* the address on the stack of the first of them */
	__u64 size;
};

/* From cpu->cursor up. Where it must be copied, each call costs as much as a hundred words. */
static __always_inline bool view_stack(struct cpu_state *cpu, struct view *view)
{
	__u64 left;

	view->start = cpu->cursor - WINDOW_BELOW * 8ULL;
	left = cpu->stack_top - view->start;
	if (left > control.stack_size || left <= WINDOW_BELOW * 8ULL)
		return false;
	view->size = opaque(left);
	if (view->size > sizeof(cpu->window))
		view->size = sizeof(cpu->window);
	if (config.reads_in_place) {
		view->bytes = moved_by(kernel_memory(cpu), view->start);
		return true;
	}
	view->bytes = (const char *)cpu->window;
	return !bpf_probe_read_kernel(cpu->window, view->size, (void *)view->start);
}

static __always_inline __u64 word_in(const struct view *view, __u64 offset)
{
	return *(const __u64 *)moved_by(view->bytes, offset & (WINDOW_WORDS - 1) * sizeof(__u64));
}

/* For the return address at that offset, and the step that led to it. */
static __always_inline void restore_frame_pointer(struct cpu_state *cpu, const struct view *view,
						  __u64 offset, __u64 step)
{
	if (STEP_SAVED(step))
		ONCE(cpu->frame_pointer) = word_in(view, offset - STEP_SAVED(step) * 8);
}

static __always_inline bool is_outermost(const struct cpu_state *cpu, const struct view *view,
					 __u64 offset)
{
	return view->start + offset == cpu->stack_top - 8;
}

/* From the offset of a return address in the view to that of the next. */
static __always_inline __u64 take_step(const struct cpu_state *cpu, const struct view *view,
				       __u64 offset, __u64 step)
{
	if (step & STEP_BY_POINTER)
		offset = ONCE(cpu->frame_pointer) - view->start;
	return offset + STEP_WORDS(step) * 8;
}

/*
 * Takes frames for as long as all is plain, and sets cpu->was_walked at the last one. The loop has
 * no call, so that its state stays in registers.
 */
static long walk_turn(__u32 turn __attribute__((unused)), struct turns *turns)
{
	const struct step_table *steps = element(&ls_steps, 0);
	struct cpu_state *cpu = turns->cpu;
	__u64 next = WINDOW_BELOW * 8ULL, offset, step, hash, room, taken, address, *frames;
	struct view view;

	if (!steps || !view_stack(cpu, &view))
		return LOOP_STOP;
	step = cpu->last_step;
	hash = cpu->hash;
	room = stack_depth() - cpu->nr_frames;
	frames = &cpu->frames[cpu->nr_frames % MAX_FRAMES];
	UNROLLED
	for (int i = 0; i < FRAMES_A_TURN; i++) {
		offset = next;
		taken = i + 1;
		address = frames[i] = word_in(&view, offset);
		hash = hash_frame(hash, address);
		restore_frame_pointer(cpu, &view, offset, step);
		step = step_in_cell(steps, address, 0);
		if (step > STEP_MASK || taken >= opaque(room))
			break;
		next = take_step(cpu, &view, offset, step);
		if (next >= view.size)
			break;
		/* Or clang 23 merges that test with the loop's own, and then cannot unroll it. */
		barrier();
	}
	cpu->hash = hash;
	cpu->nr_frames += taken;
	if (is_outermost(cpu, &view, offset) || taken >= room) {
		cpu->was_walked = true;
		return LOOP_STOP;
	}
	if (step > STEP_MASK)
		step = (__u32)displaced_step(address);
	if (step == STEP_LAST) {
		cpu->was_walked = true;
		return LOOP_STOP;
	}
	cpu->last_step = step;
	cpu->cursor = view.start + take_step(cpu, &view, offset, step);
	return step ? LOOP_ON : LOOP_STOP;
}

/*
 * Whether a walk would give that short stack of the table. Knowing the addresses, this does not
 * wait for each before it looks up the next step, and so takes a third of a walk's time.
 */
__noinline int retrace_stack(struct cpu_state *cpu, __u32 entry, __u32 lead)
{
	const struct stack_record *stack = element(&ls_stacks, entry);
	const struct step_table *steps = element(&ls_steps, 0);
	__u64 offset = WINDOW_BELOW * 8ULL, step = FIRST_STEP, nr;
	const __u64 *frames;
	struct view view;

	if (config.stack_depth < MAX_LEAD + FRAMES_A_TURN || !cpu || !stack || !steps)
		return false;
	nr = ONCE(stack->nr) - lead;
	frames = &stack->frames[lead % (MAX_LEAD + 1)];
	if (nr - 1 >= FRAMES_A_TURN || !view_stack(cpu, &view))
		return false;
	UNROLLED
	for (__u64 i = 0; i < FRAMES_A_TURN; i++) {
		__u64 address = frames[i];

		if (word_in(&view, offset) != address)
			return false;
		barrier_var(nr);
		if (i + 1 == nr)
			break;
		restore_frame_pointer(cpu, &view, offset, step);
		step = step_in_cell(steps, address, 0);
		offset = take_step(cpu, &view, offset, step);
		if (step > STEP_MASK || offset >= view.size)
			return false;
	}
	return config.short_stacks || is_outermost(cpu, &view, offset);
}

/* A storm repeats one stack, so one that has come twice running is expected again. */
static __always_inline bool is_last_stack_again(struct cpu_state *cpu, __u32 shortcut)
{
	__u32 entry = cpu->last_stack - 1;

	if (!cpu->stack_repeats)
		return false;
	if (config.intervals && (entry >= config.max_entries) != ONCE(control.stack_generation))
		return false;
	return retrace_stack(cpu, entry, SHORTCUT_LEAD(shortcut));
}

/* Returns the stack's index plus one, or 0 to ask for the unwinder. */
static __always_inline __u32 walk_stack(struct cpu_state *cpu, __u32 shortcut)
{
	struct turns turns = { .cpu = cpu };
	__u64 hash = 0;
	__u32 stack;

	cpu->cursor = cpu->begin_context - SHORTCUT_ANCHOR(shortcut) * 8ULL;
	if (is_last_stack_again(cpu, shortcut))
		return cpu->last_stack;

	UNROLLED
	for (__u32 i = 0; i < MAX_LEAD && i < opaque(SHORTCUT_LEAD(shortcut)); i++) {
		cpu->frames[i] = control.lead[i];
		hash = hash_frame(hash, cpu->frames[i]);
	}
	cpu->hash = hash;
	cpu->nr_frames = SHORTCUT_LEAD(shortcut);
	cpu->last_step = FIRST_STEP;
	cpu->was_walked = false;
	bpf_loop(MAX_FRAMES, walk_turn, &turns, 0);
	stack = ONCE(cpu->was_walked) ? search_stacks(cpu) : 0;
	cpu->stack_repeats = stack && stack == cpu->last_stack;
	cpu->last_stack = stack;
	return stack;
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

/* Whether what unwind() gave bears out that entry of the table, which the shortcut has found. */
__noinline int is_confirmed(struct cpu_state *cpu, __u32 entry)
{
	const struct stack_record *stack = element(&ls_stacks, entry);
	__u16 unwound;
	bool is_same;

	if (!cpu || !stack)
		return false;
	unwound = cpu->nr_frames;
	if (config.short_stacks && unwound > stack->nr)
		cpu->nr_frames = stack->nr;
	is_same = stack_is(cpu, entry);
	cpu->nr_frames = unwound;
	return is_same;
}

/* Returns the current stack's index plus one, or 0 with cpu->frames holding what is known. */
static __always_inline __u32 current_stack(void *ctx, struct cpu_state *cpu, bool in_task)
{
	__u32 shortcut = ONCE(control.shortcut);
	__u32 walked;

	/* No walk gets off an interrupt's stack, but a short one need not. Its top is not known. */
	if (config.short_stacks && !in_task)
		cpu->stack_top = (cpu->begin_context | (PAGE_BYTES - 1)) + 1;
	walked = shortcut && (in_task || config.short_stacks) ? walk_stack(cpu, shortcut) : 0;
	if ((walked && ++cpu->counters.shortcuts & config.audit_mask) || !unwind(ctx, cpu))
		return walked;
	if (walked) {
		cpu->counters.checked++;
		if (is_confirmed(cpu, walked - 1))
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

#endif
