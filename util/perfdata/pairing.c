#include "util/perfdata/pairing.h"

#include <string.h>

#include "bpf/abi/pairing.h"

/* A wait in the task and in each kind of interrupt, and some to spare. */
#define MAX_OPEN    6
#define FIRST_SWEEP 4096
#define IDLE_TASK   (UINT64_C(1) << 32)

struct open_wait {
	struct wait is; /* which keeps its row while the waits here have one key */
	struct raw_key whole;
	__u64 state;	 /* a slot's flags */
	uint64_t cookie; /* of its user frames if they are deferred, or 0 */
	uint16_t cpu;
	uint8_t level;
	bool may_move; /* it has slept, so its end can be on any CPU */
	bool late;     /* so its end may have gone by */
};

/* A task's waits, each interrupted by the next. */
struct waiter {
	size_t nr;
	struct open_wait waits[MAX_OPEN];
};

struct pairing {
	struct pairing_rules rules;
	struct set waiters;
	size_t sweep_at;
	uint64_t now;
	uint64_t left_out;
	uint64_t any_loss_until;
	uint64_t loss_until[MAX_CPUS + 1];
};

struct pairing *pairing_new(const struct pairing_rules *rules)
{
	struct pairing *pairing = must_alloc(1, sizeof(*pairing));

	pairing->rules = *rules;
	return pairing;
}

void pairing_free(struct pairing *pairing)
{
	if (pairing)
		set_free(&pairing->waiters, free);
	free(pairing);
}

static uint64_t hash_of(const struct event *event)
{
	return hash_number(0, event->task ?: IDLE_TASK | event->cpu);
}

static bool keep_waiter(void *item, void *context UNUSED)
{
	if (((struct waiter *)item)->nr)
		return true;
	free(item);
	return false;
}

static struct waiter *waiter_for(struct pairing *pairing, const struct event *event)
{
	struct waiter *waiter = set_find(&pairing->waiters, hash_of(event), NULL, NULL);

	if (waiter)
		return waiter;
	if (pairing->waiters.nr >= MAX(pairing->sweep_at, FIRST_SWEEP)) {
		set_filter(&pairing->waiters, keep_waiter, NULL);
		pairing->sweep_at = pairing->waiters.nr * 2;
	}
	waiter = must_alloc(1, sizeof(*waiter));
	set_add(&pairing->waiters, hash_of(event), waiter);
	return waiter;
}

/* If its end and the next wait's begin were both lost, the two would pass for one long wait. */
static bool is_in_doubt(const struct pairing *pairing, const struct open_wait *wait)
{
	bool anywhere = wait->may_move || wait->cpu == MAX_CPUS;

	return wait->late || (anywhere ? pairing->any_loss_until : pairing->loss_until[wait->cpu]) >
				     wait->is.start;
}

/* Gives up all but the first `kept` of a task's waits. */
static void leave_out(struct pairing *pairing, struct waiter *waiter, size_t kept)
{
	while (waiter->nr > kept)
		pairing->left_out += !(waiter->waits[--waiter->nr].state & SLOT_IGNORED);
}

static void count(struct pairing *pairing, struct open_wait *wait, uint64_t time, enum wait_end end)
{
	if (wait->state & SLOT_IGNORED)
		return;
	if (time < wait->is.start || is_in_doubt(pairing, wait)) {
		pairing->left_out++;
	} else if (time - wait->is.start >= pairing->rules.min_wait) {
		wait->is.ns = MIN(time - wait->is.start, INT64_MAX);
		wait->is.end = end;
		wait->is.whole = pairing->rules.sinks->settings.tape.room ? &wait->whole : NULL;
		if (wait->cookie)
			deferred_add(pairing->rules.deferred, pairing->rules.sinks, wait->cookie,
				     &wait->is);
		else
			sinks_add_wait(pairing->rules.sinks, &wait->is);
	}
}

static enum relation relate(const struct pairing *pairing, struct open_wait *open,
			    const struct begin_event *begin)
{
	enum relation relation;

	if (open->level > begin->head.level || is_in_doubt(pairing, open))
		return REPLACES_IT;
	if (open->level < begin->head.level)
		return INTERRUPTS_IT;
	relation = relate_by_lock(&open->state, open->is.key.type, open->is.lock, begin->lock,
				  begin->flags, pairing->rules.types);
	if (relation == PART_OF_IT && begin->flags == LOCK_F_MUTEX)
		open->may_move = true;
	if (relation != OTHER_LOCK)
		return relation;
	/* The kernel counts the last moments of an interrupt as the task's own. */
	if (type_only_spins(open->is.key.type))
		return INTERRUPTS_IT;
	return pairing->rules.lacks_cpus && !may_be_inner_lock(begin->flags) ? REPLACES_IT :
									       PART_OF_IT;
}

void pairing_begin(struct pairing *pairing, uint64_t time, const struct begin_event *begin)
{
	struct waiter *waiter = waiter_for(pairing, &begin->head);
	const struct pairing_rules *rules = &pairing->rules;
	struct raw_key key = { .type = (uint16_t)lock_type_of_flags(begin->flags) };
	struct open_wait *wait;

	while (waiter->nr) {
		enum relation relation = relate(pairing, &waiter->waits[waiter->nr - 1], begin);

		if (relation == PART_OF_IT)
			return;
		if (relation == INTERRUPTS_IT)
			break;
		leave_out(pairing, waiter, waiter->nr - 1);
	}
	if (waiter->nr == MAX_OPEN)
		leave_out(pairing, waiter, 0);

	wait = &waiter->waits[waiter->nr++];
	wait->is.lock = begin->lock;
	wait->is.start = time;
	wait->state = begin->flags & LOCK_F_SPIN ? SLOT_SPINNING : 0;
	wait->cookie = begin->user_part == USER_DEFERRED ? begin->user[0] : 0;
	wait->cpu = begin->head.cpu;
	wait->level = begin->head.level;
	wait->may_move = !(begin->flags & LOCK_F_SPIN);
	wait->late = time < pairing->now;
	pairing->now = MAX(pairing->now, time);
	if (!type_is_wanted(rules->types, key.type, begin->flags) ||
	    !rules->describe(rules->context, begin, &key))
		wait->state |= SLOT_IGNORED;
	if (rules->sinks->settings.tape.room && !(wait->state & SLOT_IGNORED)) {
		wait->whole = key;
		rules->complete(rules->context, begin, &wait->whole);
	}
	if (memcmp(&key, &wait->is.key, sizeof(key)) != 0) {
		wait->is.key = key;
		wait->is.row = NULL;
	}
}

void pairing_end(struct pairing *pairing, uint64_t time, const struct end_event *end)
{
	struct waiter *waiter = set_find(&pairing->waiters, hash_of(&end->head), NULL, NULL);

	pairing->now = MAX(pairing->now, time);
	for (size_t i = waiter ? waiter->nr : 0; i--;) {
		struct open_wait *wait = &waiter->waits[i];

		if (wait->is.lock != end->lock || wait->level != end->head.level)
			continue;
		leave_out(pairing, waiter, i + 1);
		if (wait->state & SLOT_INNER) {
			wait->state &= ~SLOT_INNER;
		} else {
			count(pairing, wait, time, end->aborted ? WAIT_ABORTED : WAIT_ACQUIRED);
			waiter->nr--;
		}
		return;
	}
}

void pairing_loss(struct pairing *pairing, uint64_t time, const struct loss_event *loss)
{
	uint64_t *until = &pairing->loss_until[loss->head.cpu];

	taping_add_gap(&pairing->rules.sinks->tally->taping, GAP_INPUT, 1,
		       (struct time_span){ MIN(time, loss->until), loss->until });
	*until = MAX(*until, loss->until);
	pairing->any_loss_until = MAX(pairing->any_loss_until, loss->until);
}

void pairing_exit(struct pairing *pairing, uint32_t task)
{
	struct waiter *waiter = set_find(&pairing->waiters, hash_number(0, task), NULL, NULL);

	if (waiter)
		leave_out(pairing, waiter, 0);
}

uint64_t pairing_finish(struct pairing *pairing, uint64_t time)
{
	struct waiter *waiter;

	set_for_each(waiter, &pairing->waiters) {
		for (; waiter->nr; waiter->nr--) {
			struct open_wait *wait = &waiter->waits[waiter->nr - 1];

			wait->late |= wait->may_move && pairing->rules.lacks_cpus;
			count(pairing, wait, time, WAIT_UNFINISHED);
		}
	}
	return pairing->left_out;
}
