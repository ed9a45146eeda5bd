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

/* Other code may now be at the addresses that the process's recipes have. */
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
};

struct recipe_turns {
	struct cpu_state *cpu;
	const __u64 *checks;
	__u64 sp;
	__u64 frame_pointer;
};

/* Clears cpu->found at a check that fails. */
static long check_turn(__u32 turn, struct recipe_turns *turns)
{
	__u64 check = turns->checks[turn % MAX_CHECKS], value = CHECK_VALUE(check), seen;
	struct cpu_state *cpu = turns->cpu;

	if (CHECK_KIND(check) == CHECK_READ) {
		barrier_var(value);
		if (value <= sizeof(cpu->window) &&
		    !bpf_probe_read_user(cpu->window, value,
					 (void *)(turns->sp + CHECK_WORD(check) * 8)))
			return LOOP_ON;
	} else {
		seen = CHECK_KIND(check) == CHECK_FRAME_POINTER ?
			       turns->frame_pointer :
			       cpu->window[CHECK_WORD(check) % WINDOW_WORDS];
		if (seen == value + (CHECK_KIND(check) == CHECK_ADDRESS ? 0 : turns->sp))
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
	    recipe->start.in_system_call != test->start.in_system_call)
		return 0;
	turns = (struct recipe_turns){ cpu, recipe->checks, test->sp, test->frame_pointer };
	cpu->found = recipe->number;
	bpf_loop(recipe->nr_checks, check_turn, &turns, 0);
	return (int)ONCE(cpu->found);
}

/* Returns lockstat's number for the stack, or 0 if it is not known. */
EXTRA_FUNCTION int recognise_stack(struct cpu_state *cpu, struct stack_test *test)
{
	const struct recipe_book *book = recipe_book();
	__u64 hash;

	if (!test || !book)
		return 0;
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
