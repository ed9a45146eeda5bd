#include "util/wait/deadlock.h"

#include <string.h>

static int longest_first(const void *left, const void *right)
{
	const struct raw_blocked *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->key.thread->id, b->key.thread->id);
}

#define THREADS	  0
#define PROCESSES 1

/* The wait that this one's owner is asleep in, or NULL. A file lock's owner is a whole process. */
static struct raw_blocked *next_in_chain(const struct set *by_thread,
					 const struct raw_blocked *wait)
{
	const struct raw_task *owner = wait->key.owner;
	struct raw_blocked *next =
		set_find(by_thread, hash_number(THREADS, (uintptr_t)owner), NULL, NULL);

	if (next || !owner || wait->key.type != LOCK_FILE || owner->tid == wait->key.thread->pid)
		return next;
	return set_find(by_thread, hash_number(PROCESSES, (uint64_t)owner->tid), NULL, NULL);
}

void deadlocks_find(struct raw_blocked *waits, size_t nr)
{
	AUTO_FREE struct raw_blocked *sorted = must_alloc(nr, sizeof(*sorted));
	AUTO_FREE size_t *reached_from = must_alloc(nr, sizeof(*reached_from));
	struct set by_thread = { 0 };
	unsigned int cycles = 0;
	size_t placed = 0;

	if (!nr)
		return;
	qsort(waits, nr, sizeof(*waits), longest_first);
	for (struct raw_blocked *wait = waits; wait < waits + nr; wait++) {
		const struct raw_task *thread = wait->key.thread;

		if (wait->asleep)
			set_add(&by_thread, hash_number(THREADS, (uintptr_t)thread), wait);
		if (wait->asleep && wait->key.type == LOCK_FILE && thread->pid != NO_ID)
			set_add_once(&by_thread, hash_number(PROCESSES, (uint64_t)thread->pid),
				     wait);
	}
	for (size_t i = 0; i < nr; i++) {
		struct raw_blocked *wait = &waits[i];

		for (; wait && !reached_from[wait - waits]; wait = next_in_chain(&by_thread, wait))
			reached_from[wait - waits] = i + 1;
		if (!wait || reached_from[wait - waits] != i + 1)
			continue;
		for (cycles++; !wait->deadlock; wait = next_in_chain(&by_thread, wait)) {
			wait->deadlock = cycles;
			sorted[placed++] = *wait;
		}
	}
	for (size_t i = 0; i < nr; i++)
		if (!waits[i].deadlock)
			sorted[placed++] = waits[i];
	memcpy(waits, sorted, nr * sizeof(*waits));
	set_free(&by_thread, NULL);
}
