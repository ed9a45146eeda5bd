#include "util/timeline/tracks.h"

#include <inttypes.h>

#include "util/base/text.h"

struct lane {
	uint64_t track, until;
};

struct known_thread {
	struct tape_thread is;
	uint64_t track; /* 0 until something is drawn on it */
};

struct known_process {
	const char *name; /* NULL once the trace has it */
};

struct known_lock {
	const struct tape_waiter *waiter; /* any one */
	uint64_t ns;
	size_t rank; /* from 0, and at most BUSY_LOCKS */
};

/* A thread that is seen only as a holder lacks its process, and later names count for more. */
static void note_thread(struct tracks *tracks, const struct tape_thread *thread)
{
	struct known_process *process;
	struct known_thread *known;

	if (!thread->id)
		return;
	if (set_claim(&tracks->threads, thread->id, known))
		known->is = *thread;
	known->is.comm = thread->comm;
	known->is.tid = MAX(known->is.tid, thread->tid);
	known->is.pid = MAX(known->is.pid, thread->pid);
	if (!thread->process)
		return;
	(void)set_claim(&tracks->processes, hash_number(0, (uint64_t)thread->pid), process);
	process->name = thread->process;
}

void tracks_survey(struct tracks *tracks, const struct tape *tape)
{
	vec_for_each(holder, &tape->holders)
		note_thread(tracks, &holder->thread);
	vec_for_each(waiter, &tape->waiters) {
		struct known_lock *lock;

		note_thread(tracks, &waiter->thread);
		if (waiter->standing != STANDING_CONTENDED || !waiter->lock || !waiter->thread.id)
			continue;
		if (set_claim(&tracks->locks, hash_number(0, waiter->lock_id), lock))
			lock->waiter = waiter;
		lock->ns += waiter->sums.ns;
	}
}

static int compare_locks(const void *left, const void *right)
{
	const struct known_lock *a = *(struct known_lock *const *)left;
	const struct known_lock *b = *(struct known_lock *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->waiter->lock_id, b->waiter->lock_id);
}

void tracks_settle(struct tracks *tracks)
{
	VEC(struct known_lock *) in_order = { 0 };
	struct known_lock *lock;

	set_for_each(lock, &tracks->locks)
		vec_push(&in_order, lock);
	vec_sort(&in_order, compare_locks);
	for (size_t i = 0; i < in_order.nr; i++)
		in_order.items[i]->rank = MIN(i, BUSY_LOCKS);
	vec_free(&in_order);
	tracks->waiters.track = perfetto_counter_track(tracks->trace, 0, "All waiters");
}

void tracks_free(struct tracks *tracks)
{
	set_free(&tracks->threads, free);
	set_free(&tracks->processes, free);
	set_free(&tracks->locks, free);
	array_for_each(group, tracks->groups)
		vec_free(&group->holds.all);
}

/* Perfetto takes a thread by its two ids, which an idle task or one in another namespace lacks. */
static uint64_t new_thread_track(struct tracks *tracks, const struct tape_thread *thread)
{
	struct known_process *process =
		set_find(&tracks->processes, hash_number(0, (uint64_t)thread->pid), NULL, NULL);
	AUTO_FREE char *name = NULL;

	if (thread->tid > 0 && thread->pid > 0) {
		if (process && process->name) {
			perfetto_name_process(tracks->trace, thread->pid, process->name);
			process->name = NULL;
		}
		return perfetto_thread_track(tracks->trace, thread);
	}
	if (!tracks->other_threads)
		tracks->other_threads = perfetto_track(tracks->trace, 0, "Other threads");
	name = thread->tid > 0 ? must_format("%s %d", thread->comm, thread->tid) : NULL;
	return perfetto_track(tracks->trace, tracks->other_threads, name ?: thread->comm);
}

uint64_t tracks_of_thread(struct tracks *tracks, const struct tape_thread *thread)
{
	struct known_thread *known = set_find(&tracks->threads, thread->id, NULL, NULL);

	return known->track = known->track ?: new_thread_track(tracks, &known->is);
}

struct lock_group *tracks_of_lock(struct tracks *tracks, const struct tape_waiter *waiter)
{
	const struct known_lock *lock =
		waiter->lock ?
			set_find(&tracks->locks, hash_number(0, waiter->lock_id), NULL, NULL) :
			NULL;
	size_t rank = lock ? lock->rank : BUSY_LOCKS;
	struct lock_group *group = &tracks->groups[rank];
	AUTO_FREE char *name = NULL;

	if (group->holds.parent)
		return group;
	/* Viewers sort tracks by name. */
	if (lock && rank < BUSY_LOCKS)
		name = must_format("Lock %02zu: %s", rank + 1, lock->waiter->lock);
	group->holds = (struct lanes){ perfetto_track(tracks->trace, 0, name ?: "Other locks"),
				       .name = "holds" };
	group->waiters.track =
		perfetto_counter_track(tracks->trace, group->holds.parent, "waiters");
	return group;
}

void lanes_add(struct lanes *lanes, struct perfetto *trace, uint64_t from, uint64_t to,
	       const struct message *fields)
{
	size_t i = 0;

	while (i < lanes->all.nr && lanes->all.items[i].until > from)
		i++;
	if (i == lanes->all.nr)
		vec_push(&lanes->all, (struct lane){ .track = perfetto_track(trace, lanes->parent,
									     lanes->name) });
	lanes->all.items[i].until = to;
	perfetto_begin(trace, lanes->all.items[i].track, from, fields);
	perfetto_end(trace, lanes->all.items[i].track, to);
}
