#include "util/tally.h"

#include <string.h>

struct tally *tally_new(size_t limit)
{
	struct tally *tally = must_alloc(1, sizeof(*tally));

	tally->limit = limit;
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	vec_for_each(entry, &tally->in_order) {
		figures_free(&(*entry)->figures);
		free(*entry);
	}
	vec_free(&tally->in_order);
	set_free(&tally->entries, NULL);
	set_free(&tally->tasks, free);
	set_free(&tally->stacks, free);
	set_free(&tally->user_stacks, free);
	set_free(&tally->user_locks, free);
	vec_free(&tally->blocked);
	set_free(&tally->origins, free);
	free(tally);
}

static bool same_task(const void *item, const void *key)
{
	const struct raw_task *a = item, *b = key;

	return a->id == b->id && a->start == b->start;
}

const struct raw_task *tally_task(struct tally *tally, const struct raw_task *task)
{
	uint64_t hash = hash_number(task->start, task->id);
	struct raw_task *known = set_find(&tally->tasks, hash, same_task, task);

	if (!known) {
		if (tally->tasks.nr >= tally->limit)
			return NULL;
		known = must_copy(task, sizeof(*task));
		set_add(&tally->tasks, hash, known);
	}
	if (task->seen > known->seen) {
		known->seen = task->seen;
		memcpy(known->name, task->name, sizeof(known->name));
	}
	/* A task loses its ids in a namespace just before its last waits. */
	known->tid = MAX(known->tid, task->tid);
	known->pid = MAX(known->pid, task->pid);
	return known;
}

/* Both kinds of stack are a count, a flag and an array of frames with no holes. */
_Static_assert(offsetof(struct raw_stack, frames) == offsetof(struct raw_user_stack, frames),
	       "stacks start alike");

struct stack_key {
	const void *frames;
	size_t size;
	uint32_t nr;
	bool truncated;
};

static bool same_stack(const void *item, const void *wanted)
{
	const struct raw_stack *stack = item;
	const struct stack_key *key = wanted;

	return stack->nr == key->nr && stack->truncated == key->truncated &&
	       (!key->size || memcmp(stack->frames, key->frames, key->size) == 0);
}

static const void *intern_stack(struct set *stacks, const struct stack_key *key, bool may_add)
{
	uint64_t hash = hash_bytes(0, key->frames, key->size);
	struct raw_stack *stack = set_find(stacks, hash, same_stack, key);

	if (!stack && may_add) {
		stack = must_alloc(1, sizeof(*stack) + key->size);
		stack->nr = key->nr;
		stack->truncated = key->truncated;
		if (key->size)
			memcpy(stack->frames, key->frames, key->size);
		set_add(stacks, hash, stack);
	}
	return stack;
}

const struct raw_stack *tally_stack(struct tally *tally, const uint64_t *frames, uint32_t nr,
				    bool truncated)
{
	return intern_stack(&tally->stacks,
			    &(struct stack_key){ frames, nr * sizeof(*frames), nr, truncated },
			    tally->stacks.nr < tally->limit);
}

const struct raw_user_stack *tally_user_stack(struct tally *tally, const struct user_frame *frames,
					      size_t nr, bool truncated)
{
	struct stack_key key = { frames, nr * sizeof(*frames), (uint32_t)nr, truncated };
	const struct raw_user_stack *stack =
		intern_stack(&tally->user_stacks, &key, tally->user_stacks.nr < tally->limit);

	return stack ?: intern_stack(&tally->user_stacks, &(struct stack_key){ 0 }, true);
}

const struct raw_stack *tally_adopt_stack(struct tally *tally, const struct raw_stack *stack)
{
	return stack ? tally_stack(tally, stack->frames, stack->nr, stack->truncated) : NULL;
}

const struct raw_user_stack *tally_adopt_user_stack(struct tally *tally,
						    const struct raw_user_stack *stack)
{
	return stack ? tally_user_stack(tally, stack->frames, stack->nr, stack->truncated) : NULL;
}

const struct raw_lock *tally_lock(struct tally *tally, const struct raw_lock *lock)
{
	struct raw_lock *known = set_find(&tally->user_locks, lock->id, NULL, NULL);

	if (known) {
		known->address = MIN(known->address, lock->address);
	} else if (tally->user_locks.nr < tally->limit) {
		known = must_copy(lock, sizeof(*lock));
		set_add(&tally->user_locks, lock->id, known);
	}
	return known;
}

static bool same_origin(const void *item, const void *key)
{
	return memcmp(item, key, sizeof(struct raw_origin)) == 0;
}

const struct raw_origin *tally_origin(struct tally *tally, const struct raw_origin *origin)
{
	uint64_t hash = hash_bytes(0, origin, sizeof(*origin));
	struct raw_origin *known = set_find(&tally->origins, hash, same_origin, origin);

	if (!known && tally->origins.nr < tally->limit) {
		known = must_copy(origin, sizeof(*origin));
		set_add(&tally->origins, hash, known);
	}
	return known;
}

static bool same_key(const void *item, const void *key)
{
	return memcmp(&((const struct raw_entry *)item)->key, key, sizeof(struct raw_key)) == 0;
}

static struct raw_entry *entry_for(struct tally *tally, const struct raw_key *key, bool may_add)
{
	uint64_t hash = hash_bytes(0, key, sizeof(*key));
	struct raw_entry *entry = set_find(&tally->entries, hash, same_key, key);

	if (!entry && may_add) {
		entry = must_alloc(1, sizeof(*entry));
		entry->key = *key;
		set_add(&tally->entries, hash, entry);
		vec_push(&tally->in_order, entry);
	}
	return entry;
}

struct figures *tally_figures(struct tally *tally, const struct raw_key *key)
{
	struct raw_key overflow = { .type = key->type, .overflow = true };
	struct raw_entry *entry = NULL;

	if (!key->overflow)
		entry = entry_for(tally, key, tally->entries.nr < tally->limit);
	if (!entry)
		entry = entry_for(tally, &overflow, true);
	return &entry->figures;
}
