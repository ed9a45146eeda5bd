#include "util/tally.h"

#include <string.h>

struct tally *tally_new(size_t limit)
{
	struct tally *tally = must_alloc(1, sizeof(*tally));

	tally->limit = limit;
	return tally;
}

static void free_entry(void *item)
{
	struct raw_entry *entry = item;

	figures_free(&entry->figures);
	free(entry);
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	set_free(&tally->entries, free_entry);
	set_free(&tally->tasks, free);
	set_free(&tally->stacks, free);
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

struct stack_key {
	const uint64_t *frames;
	uint32_t nr;
	bool truncated;
};

static bool same_stack(const void *item, const void *wanted)
{
	const struct raw_stack *stack = item;
	const struct stack_key *key = wanted;

	return stack->nr == key->nr && stack->truncated == key->truncated &&
	       memcmp(stack->frames, key->frames, key->nr * sizeof(uint64_t)) == 0;
}

const struct raw_stack *tally_stack(struct tally *tally, const uint64_t *frames, uint32_t nr,
				    bool truncated)
{
	struct stack_key key = { frames, nr, truncated };
	size_t size = nr * sizeof(*frames);
	uint64_t hash = hash_bytes(0, frames, size);
	struct raw_stack *stack = set_find(&tally->stacks, hash, same_stack, &key);

	if (!stack) {
		stack = must_alloc(1, sizeof(*stack) + size);
		stack->nr = nr;
		stack->truncated = truncated;
		memcpy(stack->frames, frames, size);
		set_add(&tally->stacks, hash, stack);
	}
	return stack;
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
