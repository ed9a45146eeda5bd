#include "util/live/carried.h"

#include "util/live/tables.h"

static void forget(struct carried *carried, size_t slot)
{
	struct carried_wait *wait = carried->by_slot[slot];

	if (!wait)
		return;
	array_for_each(stack, wait->stacks)
		free(*stack);
	free(wait);
	carried->by_slot[slot] = NULL;
}

void carried_free(struct carried *carried)
{
	vec_for_each(slot, &carried->slots)
		forget(carried, *slot);
	vec_free(&carried->slots);
	free(carried->by_slot);
}

void carried_reserve(struct carried *carried, struct probe *probe, size_t slot)
{
	if (!carried->by_slot)
		carried->by_slot = must_alloc((size_t)probe->config.slot_mask + 1, sizeof(void *));
	if (!(__atomic_fetch_or(&probe->slots[slot].reach, SLOT_CARRIED, __ATOMIC_SEQ_CST) &
	      SLOT_CARRIED))
		vec_push(&carried->slots, slot);
}

static struct carried_wait *find(const struct carried *carried, size_t slot, uint64_t start)
{
	struct carried_wait *wait = carried->by_slot ? carried->by_slot[slot] : NULL;

	return wait && wait->start == start ? wait : NULL;
}

static struct stack_record *copy_of_stack(const struct probe *probe, uint32_t number)
{
	const struct stack_record *stack = tables_stack(probe, (number & STACK_NUMBER) - 1);

	return stack ? must_copy(stack, sizeof(*stack) + stack->nr * sizeof(*stack->frames)) : NULL;
}

struct carried_wait *carried_add(struct carried *carried, const struct probe *probe, size_t slot,
				 const struct slot *copy)
{
	struct carried_wait *wait = find(carried, slot, copy->start);

	if (wait)
		return wait;
	forget(carried, slot);
	wait = carried->by_slot[slot] = must_alloc(1, sizeof(*wait));
	wait->start = copy->start;
	wait->stacks[0] = copy_of_stack(probe, copy->key.stack);
	wait->stacks[1] = copy_of_stack(probe, copy->key.origin.stack);
	return wait;
}

uint64_t carried_recall(const struct carried *carried, size_t slot, struct slot *copy)
{
	const struct carried_wait *wait = find(carried, slot, copy->start);
	__u32 *const numbers[] = { &copy->key.stack, &copy->key.origin.stack };

	if (!wait)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (wait->stacks[i])
			*numbers[i] = (*numbers[i] & ~STACK_NUMBER) | STACK_CARRIED |
				      (uint32_t)(2 * slot + i);
	return wait->charged;
}

const struct stack_record *carried_stack(const struct carried *carried, uint32_t number)
{
	return carried->by_slot[(number & STACK_NUMBER) / 2]->stacks[number % 2];
}

void carried_tidy(struct carried *carried, struct probe *probe)
{
	size_t kept = 0;

	vec_for_each(index, &carried->slots) {
		struct slot *slot = &probe->slots[*index];

		if ((SHARED_LOAD(slot->state) & SLOT_PHASE) != SLOT_FREE &&
		    find(carried, *index, SHARED_LOAD(slot->start))) {
			carried->slots.items[kept++] = *index;
			continue;
		}
		forget(carried, *index);
		__atomic_fetch_and(&slot->reach, ~SLOT_CARRIED, __ATOMIC_SEQ_CST);
	}
	carried->slots.nr = kept;
}
