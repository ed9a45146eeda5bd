/* Trying lockstat's recipes on the current task's user stack. bpf/abi/recipes.h explains them. */
#ifndef BPF_STACKS_RECIPES_BPF_H
#define BPF_STACKS_RECIPES_BPF_H

#include "bpf/abi/recipes.h"
#include "bpf/core/maps.bpf.h"

SHARED_ARRAY(ls_recipes, sizeof(__u64)); /* one struct recipe_book, if user code is traced */

static __always_inline struct recipe_book *recipe_book(void)
{
	return sees_user_code() ? element(&ls_recipes, 0) : NULL;
}

static __always_inline __u32 code_version(struct task_struct *task)
{
	const struct recipe_book *book = recipe_book();

	return book ? ONCE(book->versions[(__u32)task->tgid % CODE_VERSIONS]) : 0;
}

/*
 * Other code may now be at the addresses that the process's recipes have. A thread can run that
 * code only after taking the mmap_lock that is about to be released, or a lock of the program's
 * own.
 */
static __always_inline void forget_stacks_of(struct task_struct *task)
{
	struct recipe_book *book = recipe_book();

	if (book)
		__sync_fetch_and_add(&book->versions[(__u32)task->tgid % CODE_VERSIONS], 1);
}

struct stack_test {
	struct stack_start start;
	__u64 sp;
	__u64 frame_pointer;
	__u64 link;
};

struct recipe_turns {
	struct cpu_state *cpu;
	const struct recipe *recipe;
	__u64 sp;
};

/* Recipes that start alike can share a read, so cpu->cursor says what the window has. */
static __always_inline bool read_for_group(struct cpu_state *cpu, const struct check_group *group,
					   __u64 sp)
{
	__u64 from = ONCE(group->from), bytes = ONCE(group->bytes), has = ONCE(cpu->cursor);

	if (has >> 32 == from && (__u32)has >= bytes)
		return true;
	cpu->cursor = 0;
	barrier_var(bytes);
	if (bytes > sizeof(cpu->user_window) ||
	    bpf_probe_read_user(cpu->user_window, bytes, (void *)(sp + from)))
		return false;
	cpu->cursor = from << 32 | bytes;
	return true;
}

/* Clears cpu->found at a group that fails. */
static long group_turn(__u32 turn, struct recipe_turns *turns)
{
	const struct check_group *group = &turns->recipe->groups[turn % MAX_GROUPS];
	struct cpu_state *cpu = turns->cpu;
	__u64 difference = 0;

	if (read_for_group(cpu, group, turns->sp)) {
		UNROLLED
		for (int i = 0; i < GROUP_CHECKS; i++)
			difference |= cpu->user_window[CHECK_WORD(group->checks[i])] ^
				      CHECK_EXPECTS(group->checks[i], turns->sp);
		if (!(difference & turns->recipe->address_bits))
			return LOOP_ON;
	}
	cpu->found = 0;
	return LOOP_STOP;
}

/* Returns the number of the recipe at that place if the stack fits it, or else 0. */
EXTRA_FUNCTION int try_recipe(struct cpu_state *cpu, struct stack_test *test, __u32 place)
{
	const struct recipe_book *book = recipe_book();
	const struct recipe *recipe;
	struct recipe_turns turns;

	if (!cpu || !test || !book)
		return 0;
	recipe = (const struct recipe *)&book->words[place % RECIPE_WORDS];
	if (recipe->start.ip != test->start.ip || recipe->start.process != test->start.process ||
	    recipe->start.version != test->start.version ||
	    recipe->start.extent != test->start.extent ||
	    recipe->start.in_system_call != test->start.in_system_call ||
	    (recipe->frame_pointer &&
	     test->frame_pointer != CHECK_EXPECTS(recipe->frame_pointer, test->sp)) ||
	    (recipe->link && (test->link ^ recipe->link) & recipe->address_bits))
		return 0;
	turns = (struct recipe_turns){ cpu, recipe, test->sp };
	cpu->found = recipe->number;
	bpf_loop(recipe->nr_groups, group_turn, &turns, 0);
	return (int)ONCE(cpu->found);
}

/* Returns lockstat's number for the stack, or 0 if it is not known. */
EXTRA_FUNCTION int recognise_stack(struct cpu_state *cpu, struct stack_test *test)
{
	const struct recipe_book *book = recipe_book();
	__u64 hash;

	if (!cpu || !test || !book)
		return 0;
	cpu->cursor = 0;
	hash = stack_start_hash(&test->start);
	UNROLLED
	for (__u32 way = 0; way < RECIPE_WAYS; way++) {
		__u64 cell = ONCE(book->cells[recipe_cell(hash, way)]);
		int number = cell >> 32 == hash >> 32 ? try_recipe(cpu, test, cell) : 0;

		if (number || !cell)
			return number;
	}
	return 0;
}

#endif
