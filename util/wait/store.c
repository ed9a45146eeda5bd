#include "util/wait/store.h"

#include <string.h>

/* Returns NULL if it is new and there is no room. */
static void *intern(const struct store *store, struct set *set, uint64_t hash, set_match_fn *match,
		    const void *item, size_t size)
{
	return set->nr < store->limit ? set_intern(set, hash, match, item, size) :
					set_find(set, hash, match, item);
}

static bool same_task(const void *item, const void *key)
{
	const struct raw_task *a = item, *b = key;

	return a->id == b->id && a->start == b->start;
}

const struct raw_task *store_task(struct store *store, const struct raw_task *task)
{
	struct raw_task *known = intern(store, &store->tasks, hash_number(task->start, task->id),
					same_task, task, sizeof(*task));

	if (!known)
		return NULL;
	if (task->seen > known->seen) {
		known->seen = task->seen;
		memcpy(known->name, task->name, sizeof(known->name));
	}
	/* A task loses its ids in a namespace just before its last waits. */
	known->tid = MAX(known->tid, task->tid);
	known->pid = MAX(known->pid, task->pid);
	return known;
}

/* Both kinds of stack are a count, a flag, pins, an id and an array of frames with no holes. */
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
		stack->id = hash;
		stack->nr = key->nr;
		stack->truncated = key->truncated;
		if (key->size)
			memcpy(stack->frames, key->frames, key->size);
		set_add(stacks, hash, stack);
	}
	return stack;
}

const struct raw_stack *store_stack(struct store *store, const uint64_t *frames, uint32_t nr,
				    bool truncated)
{
	return intern_stack(&store->stacks,
			    &(struct stack_key){ frames, nr * sizeof(*frames), nr, truncated },
			    store->stacks.nr < store->limit);
}

const struct raw_user_stack *store_user_stack(struct store *store, const struct user_frame *frames,
					      size_t nr, bool truncated)
{
	struct stack_key key = { frames, nr * sizeof(*frames), (uint32_t)nr, truncated };
	const struct raw_user_stack *stack =
		intern_stack(&store->user_stacks, &key, store->user_stacks.nr < store->limit);

	return stack ?: intern_stack(&store->user_stacks, &(struct stack_key){ 0 }, true);
}

const struct raw_lock *store_lock(struct store *store, const struct raw_lock *lock)
{
	struct raw_lock *known = intern(store, &store->user_locks, lock->id, NULL, lock,
					sizeof(*lock) + lock->object_size);

	if (known)
		known->address = MIN(known->address, lock->address);
	return known;
}

static bool same_origin(const void *item, const void *key)
{
	return memcmp(item, key, sizeof(struct raw_origin)) == 0;
}

const struct raw_origin *store_origin(struct store *store, const struct raw_origin *origin)
{
	return intern(store, &store->origins, hash_bytes(0, origin, sizeof(*origin)), same_origin,
		      origin, sizeof(*origin));
}

static struct stacks copy_stacks(struct store *store, struct stacks stacks)
{
	const struct raw_stack *kernel = stacks.kernel_stack;
	const struct raw_user_stack *user = stacks.user_stack;

	return (struct stacks){
		kernel ? store_stack(store, kernel->frames, kernel->nr, kernel->truncated) : NULL,
		user ? store_user_stack(store, user->frames, user->nr, user->truncated) : NULL,
	};
}

/* Code can be sampled at any instruction, so such places are the first to give way. */
static bool has_room_for_place(const struct store *store, enum cause cause)
{
	bool is_sampled = cause == CAUSE_RUNNING || cause == CAUSE_PREEMPTED;

	return cause == CAUSE_LOCK || store->blames.nr < store->limit / (is_sampled ? 32 : 8);
}

const struct raw_blame *store_blame(struct store *store, const struct raw_blame *blame)
{
	uint64_t group = hash_number(stacks_id(blame->holder),
				     (blame->outer ? blame->outer->group << 8 : 0) + blame->cause);
	uint64_t whole =
		hash_number(group ^ (uintptr_t)blame->outer,
			    (blame->task ? blame->task->start + blame->task->id : 0) << 16 |
				    (uint64_t)blame->type << 8 | blame->verdict);
	uint64_t hash = hash_number(whole, stacks_id(blame->place));
	struct raw_blame *known = set_find(&store->blames, hash, NULL, NULL), copy;

	if (known)
		return known;
	copy = *blame;
	if (!has_room_for_place(store, blame->cause)) {
		copy.place = (struct stacks){ 0 };
		hash = hash_number(whole, 0);
	}
	known = set_find(&store->blames, hash, NULL, NULL);
	if (known || store->blames.nr >= store->limit / 4)
		return known;
	copy.task = copy.task ? store_task(store, copy.task) : NULL;
	copy.holder = copy_stacks(store, copy.holder);
	copy.place = copy_stacks(store, copy.place);
	copy.group = group;
	return set_intern(&store->blames, hash, NULL, &copy, sizeof(copy));
}

static void add_pins(struct stacks stacks, uint64_t change)
{
	if (stacks.kernel_stack)
		((struct raw_stack *)stacks.kernel_stack)->pins += change;
	if (stacks.user_stack)
		((struct raw_stack *)stacks.user_stack)->pins += change;
}

void stacks_pin(struct stacks stacks)
{
	add_pins(stacks, 1);
}

void stacks_unpin(struct stacks stacks)
{
	add_pins(stacks, UINT64_MAX);
}

static bool keep_if_pinned(void *stack, void *context UNUSED)
{
	if (((struct raw_stack *)stack)->pins)
		return true;
	free(stack);
	return false;
}

void store_evict(struct store *store)
{
	set_free(&store->tasks, free);
	set_free(&store->user_locks, free);
	set_free(&store->origins, free);
	set_free(&store->blames, free);
	set_filter(&store->stacks, keep_if_pinned, NULL);
	set_filter(&store->user_stacks, keep_if_pinned, NULL);
}

void store_free(struct store *store)
{
	set_free(&store->stacks, free);
	set_free(&store->user_stacks, free);
	store_evict(store);
}
