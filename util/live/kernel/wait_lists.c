#include "util/live/kernel/wait_lists.h"

#include <fnmatch.h>
#include <string.h>

#include "util/profile/types.h"

/* A lock's functions keep its address in this many words above the scheduler's. */
#define WORDS_TO_TRY 96
#define MAX_WAITERS  (1U << 20)
#define WORD	     sizeof(uint64_t)

/* The first that is among a stack's lock functions gives its type. */
static const struct {
	const char *pattern; /* an extended glob */
	enum lock_type type;
} functions[] = {
	{ "__percpu_down_read*", LOCK_PERCPU_READ },
	{ "percpu_down_write*", LOCK_PERCPU_WRITE },
	{ "rwsem_down_read_slowpath*", LOCK_RWSEM_READ },
	{ "rwsem_down_write_slowpath*", LOCK_RWSEM_WRITE },
	{ "__rwbase_read_lock*", LOCK_RT_READ },
	{ "*(_)@(rt_mutex_slowlock|rtlock_slowlock)*", LOCK_RT_MUTEX },
	{ "rwbase_write_lock*", LOCK_RT_WRITE },
	{ "__?(ww_)mutex_lock*", LOCK_MUTEX },
	{ "+(_)down?(_common|_interruptible|_killable|_timeout)?(.*)", LOCK_SEMAPHORE },
};

/* A lock that has waiters shows it in one member: `mask` has a bit that is set there, or is 0. */
static const struct queue {
	enum lock_type type;
	const char *list, *waiter, *link, *task;
	const char *state;
	uint64_t mask;
} queues[] = {
	{ LOCK_MUTEX, "wait_list", "mutex_waiter", "list", "task", "owner", 1 },
	{ LOCK_RWSEM_READ, "wait_list", "rwsem_waiter", "list", "task", "count", 2 },
	{ LOCK_SEMAPHORE, "wait_list", "semaphore_waiter", "list", "task", "count", 0 },
	{ LOCK_PERCPU_READ, "waiters.head", "wait_queue_entry", "entry", "private", "block", 1 },
};

/* The same as offsets. */
struct layout {
	uint32_t list, link, task, state;
	bool has_head; /* Linux 7 has only a pointer to the first of a ring of waiters */
};

void wait_lists_free(struct wait_lists *lists)
{
	set_free(&lists->locks, free);
}

enum lock_type wait_lists_type(const struct ksyms *ksyms, const uint64_t *frames, size_t nr)
{
	array_for_each(function, functions) {
		for (size_t i = 0; i < nr && ksyms_is_lock_code(ksyms, frames[i] - 1); i++) {
			const struct ksym *symbol = ksyms_function_at(ksyms, frames[i] - 1);

			if (symbol && fnmatch(function->pattern, symbol->name, FNM_EXTMATCH) == 0)
				return function->type;
		}
	}
	return LOCK_UNKNOWN;
}

static bool find_layout(const struct peeker *peeker, const struct queue *queue,
			struct layout *layout)
{
	const char *lock = lock_types[queue->type].kernel_struct;

	layout->has_head = peek_offset(peeker, lock, queue->list, &layout->list);
	return (layout->has_head || peek_offset(peeker, lock, "first_waiter", &layout->list)) &&
	       peek_offset(peeker, lock, queue->state, &layout->state) &&
	       peek_offset(peeker, queue->waiter, queue->link, &layout->link) &&
	       peek_offset(peeker, queue->waiter, queue->task, &layout->task);
}

/* Notes all the waiters of what may be a lock, if the task is among them. */
static bool walk_list(struct wait_lists *lists, const struct layout *layout, uint64_t lock,
		      uint64_t task)
{
	const struct peeker *peeker = lists->peeker;
	uint64_t head = lock + layout->list, node = peek_word(peeker, head);
	uint64_t previous = layout->has_head ? head : 0, end = layout->has_head ? head : node;
	struct numbers waiters = { 0 };
	bool found = false;

	/* A pointer to a whole page is no waiter on a stack, and may be to a device's registers. */
	while (node % SMALLEST_KERNEL_PAGE && waiters.nr < MAX_WAITERS &&
	       (node != end || !previous) &&
	       (!previous || peek_word(peeker, node + WORD) == previous)) {
		vec_push(&waiters, peek_word(peeker, node - layout->link + layout->task));
		found |= waiters.items[waiters.nr - 1] == task;
		previous = node;
		node = peek_word(peeker, node);
	}
	vec_for_each(waiter, &waiters)
		if (found)
			set_intern(&lists->locks, hash_number(0, *waiter), NULL, &lock,
				   sizeof(lock));
	vec_free(&waiters);
	return found;
}

static uint64_t search_stack(struct wait_lists *lists, const struct queue *queue, uint64_t task,
			     const struct sleeper_copy *stack)
{
	const struct probe_control *control = lists->peeker->probe->control;
	struct layout layout;

	if (!find_layout(lists->peeker, queue, &layout))
		return 0;
	for (size_t i = 0; i < 2 * MIN(stack->nr, WORDS_TO_TRY); i++) {
		/* The compiler may have kept only the address of the list. */
		uint64_t lock = stack->words[i / 2] - i % 2 * layout.list, state;

		if (lock % WORD || !is_plain_memory(control->plain_memory, lock))
			continue;
		state = peek_word(lists->peeker, lock + layout.state);
		if ((queue->mask ? state & queue->mask : !(uint32_t)state) &&
		    walk_list(lists, &layout, lock, task))
			return lock;
	}
	return 0;
}

/* A reader queues on the rtmutex inside. A writer that waits for readers is in no queue. */
static uint64_t find_rt_lock(const struct peeker *peeker, enum lock_type type, uint64_t task)
{
	uint64_t waiter = peek_member(peeker, task, "task_struct", "pi_blocked_on");
	uint64_t lock = peek_member(peeker, waiter, "rt_mutex_waiter", "lock");
	uint32_t offset = 0;

	if (!lock ||
	    (type == LOCK_RT_READ && !peek_offset(peeker, "rwbase_rt", "rtmutex", &offset)))
		return 0;
	return lock - offset;
}

uint64_t wait_lists_lock(struct wait_lists *lists, enum lock_type type, uint64_t task,
			 const struct sleeper_copy *stack)
{
	const uint64_t *known = set_find(&lists->locks, hash_number(0, task), NULL, NULL);

	if (known)
		return *known;
	array_for_each(queue, queues)
		if (types_family(TYPE_BIT(type)) & TYPE_BIT(queue->type))
			return search_stack(lists, queue, task, stack);
	return find_rt_lock(lists->peeker, type, task);
}
