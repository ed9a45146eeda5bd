#include "util/live/drain/recipes.h"

#include <string.h>

/* About 10 MB. Any further stacks are copied each time. */
#define MAX_STACKS 16384
/* A stack that ends in unknown code may have more frames later, once a JIT has started its map. */
#define UNKNOWN_CODE_LASTS NS_PER_S
#define WORD		   sizeof(uint64_t)
/* A read goes on past a gap of less than this, so it touches no page that is left unused. */
#define MAX_GAP (4 * KIB)

struct recipes {
	struct probe *probe;
	struct store store;
	VEC(const struct raw_user_stack *) stacks; /* by number, from 1 */
	struct set numbers;			   /* by stack */
	uint32_t used;				   /* of the book's words */
	uint32_t evictions;
	uint64_t expires;	/* when the book is to be emptied, or 0 */
	uint64_t doubted_until; /* records before this place in the ring are not checked */
	struct recipe_counts counts;
};

union draft {
	struct recipe recipe;
	uint64_t room[MAX_RECIPE_WORDS];
};

struct recipes *recipes_new(struct probe *probe)
{
	return must_copy(&(struct recipes){ .probe = probe, .store.limit = MAX_STACKS },
			 sizeof(struct recipes));
}

void recipes_free(struct recipes *recipes)
{
	store_free(&recipes->store);
	vec_free(&recipes->stacks);
	set_free(&recipes->numbers, free);
	free(recipes);
}

const struct raw_user_stack *recipes_stack(const struct recipes *recipes, uint32_t number)
{
	return number - 1 < recipes->stacks.nr ? recipes->stacks.items[number - 1] : NULL;
}

struct recipe_counts recipes_counts(const struct recipes *recipes)
{
	return recipes->counts;
}

/* The words can be used again once no handler is still reading an old recipe. */
static void empty_book(struct recipes *recipes)
{
	struct recipe_book *book = recipes->probe->recipes;

	if (!recipes->used)
		return;
	array_for_each(cell, book->cells)
		__atomic_store_n(cell, 0, __ATOMIC_RELAXED);
	if (tables_wait_for_handlers(recipes->probe))
		recipes->used = 0;
	recipes->expires = 0;
}

void recipes_forget(struct recipes *recipes)
{
	empty_book(recipes);
	recipes->doubted_until = SHARED_LOAD(recipes->probe->ring_control->head);
}

void recipes_tend(struct recipes *recipes)
{
	if (recipes->expires && clock_now() > recipes->expires)
		empty_book(recipes);
}

/* Returns 0 if there is no room for another. */
static uint32_t number_of(struct recipes *recipes, const struct unwound *unwound)
{
	const struct raw_user_stack *stack =
		store_user_stack(&recipes->store, unwound->frames, unwound->nr, unwound->truncated);
	uint32_t *number;

	if (!stack->nr)
		return 0;
	if (set_claim(&recipes->numbers, hash_number(0, (uintptr_t)stack), number)) {
		vec_push(&recipes->stacks, stack);
		*number = (uint32_t)recipes->stacks.nr;
	}
	return *number;
}

static int compare_clues(const void *left, const void *right)
{
	return COMPARE(((const struct clue *)left)->offset, ((const struct clue *)right)->offset);
}

/* Adds the groups for clues that are read together. Returns whether there was room. */
static bool write_groups(struct recipe *recipe, const struct clue *clues, size_t nr)
{
	for (size_t first = 0; first < nr; first += GROUP_CHECKS) {
		struct check_group *group = &recipe->groups[recipe->nr_groups];

		if (recipe->nr_groups++ == MAX_GROUPS)
			return false;
		group->from = clues->offset;
		group->bytes = clues[nr - 1].offset + (uint32_t)WORD - group->from;
		for (size_t i = 0; i < GROUP_CHECKS; i++) {
			const struct clue *clue = &clues[MIN(first + i, nr - 1)];

			group->checks[i] = MAKE_CHECK(
				clue->is_pointer, (clue->offset - group->from) / WORD, clue->value);
		}
	}
	return true;
}

/* Returns whether a recipe can say all that the clues do. */
static bool write_checks(struct recipe *recipe, struct clues *clues)
{
	const struct clue *items = clues->items;
	size_t nr = 0;

	qsort(clues->items, clues->nr, sizeof(*items), compare_clues);
	for (const struct clue *clue = items; clue < items + clues->nr; clue++) {
		if (clue->value != CHECK_VALUE(clue->value))
			return false;
		if (clue->offset == IN_FRAME_POINTER)
			recipe->frame_pointer = MAKE_CHECK(true, 0, clue->value);
		else if (clue->offset == IN_LINK_REGISTER && !clue->is_pointer && clue->value)
			recipe->link = clue->value;
		else if (clue->offset % WORD)
			return false;
		else
			nr++;
	}
	for (size_t first = 0, next = 1; first < nr; next++) {
		if (next < nr && items[next].offset - items[next - 1].offset < MAX_GAP &&
		    items[next].offset - items[first].offset < USER_WINDOW_WORDS * WORD)
			continue;
		if (!write_groups(recipe, &items[first], next - first))
			return false;
		first = next;
	}
	return true;
}

/* Many copies of a new stack are on their way before its recipe is there, so it may be already. */
static void publish(struct recipes *recipes, const union draft *draft)
{
	struct recipe_book *book = recipes->probe->recipes;
	size_t size = sizeof(draft->recipe) + draft->recipe.nr_groups * sizeof(struct check_group);
	uint64_t hash = stack_start_hash(&draft->recipe.start);
	uint32_t way;

	if (recipes->used >= RECIPE_WORDS)
		empty_book(recipes);
	if (recipes->used >= RECIPE_WORDS)
		return;
	for (way = 0; way < RECIPE_WAYS && book->cells[recipe_cell(hash, way)]; way++)
		if (memcmp(&book->words[(uint32_t)book->cells[recipe_cell(hash, way)]], draft,
			   size) == 0)
			return;
	if (way == RECIPE_WAYS)
		way = recipes->evictions++ % RECIPE_WAYS;
	memcpy(&book->words[recipes->used], draft, size);
	/* This releases the words, which the probe reaches only through the cell. */
	SHARED_STORE(book->cells[recipe_cell(hash, way)], hash >> 32 << 32 | recipes->used);
	recipes->used += (uint32_t)(size / WORD);
}

static bool ends_in_unknown_code(const struct user_frame *frames, size_t nr)
{
	return !nr || !frames[nr - 1].dso;
}

/* Code that was unknown may have been found since, and then the stack goes on from there. */
static bool is_same_stack(const struct raw_user_stack *known, const struct unwound *stack)
{
	bool may_go_on = ends_in_unknown_code(known->frames, known->nr);

	if (may_go_on ? stack->nr < known->nr :
			stack->nr != known->nr || stack->truncated != known->truncated)
		return false;
	return memcmp(known->frames, stack->frames,
		      (known->nr - may_go_on) * sizeof(*stack->frames)) == 0;
}

static void check(struct recipes *recipes, const struct raw_user_stack *known,
		  const struct unwound *stack)
{
	recipes->counts.checked++;
	if (is_same_stack(known, stack))
		return;
	recipes->counts.wrong++;
	empty_book(recipes);
}

void recipes_learn(struct recipes *recipes, uint64_t place, const struct stack_bytes *bytes,
		   const struct unwound *stack, struct clues *clues)
{
	const struct raw_user_stack *known = recipes_stack(recipes, bytes->number);
	union draft draft;

	if (known && place >= recipes->doubted_until)
		check(recipes, known, stack);
	/* A copy of another thread's stack says nothing of its start. */
	if (known || recipes->counts.wrong || !bytes->start.ip || !clues->complete)
		return;
	draft.recipe =
		(struct recipe){ .start = bytes->start, .address_bits = clues->address_bits };
	if (!write_checks(&draft.recipe, clues) ||
	    !(draft.recipe.number = number_of(recipes, stack)))
		return;
	publish(recipes, &draft);
	if (ends_in_unknown_code(stack->frames, stack->nr) && !recipes->expires)
		recipes->expires = clock_now() + UNKNOWN_CODE_LASTS;
}
