#include "util/live/drain/holds.h"

#include "util/arch/ports.h"
#include "util/live/drain/slots.h"
#include "util/symbol/kernel_stack.h"

struct holds {
	struct drain *drain;
	struct journal *journal; /* NULL if only hand-offs are wanted */
	struct store *store;
	struct sleepers sleepers;
	struct set wakers; /* struct kernel_waker, by stack */
};

struct kernel_waker {
	bool unlocks;
	bool in_interrupt;
};

static const struct raw_stack *sleeping_stack(struct holds *holds, const struct hold_record *record)
{
	const struct sleeper_copy copy = {
		(const uint64_t *)(record->user.bytes + record->user.size),
		record->kernel_size / sizeof(uint64_t), record->kernel_sp, record->kernel_fp
	};
	uint64_t frames[MAX_FRAMES];
	bool truncated;
	size_t nr = arch_native()->unwind_sleeper(
		&holds->sleepers, &copy, frames,
		MIN(holds->drain->probe->config.stack_depth, MAX_FRAMES), &truncated);

	return nr ? store_stack(holds->store, frames, (uint32_t)nr, truncated) : NULL;
}

static void note_holder(struct holds *holds, const struct hold_record *record, int32_t pid)
{
	struct raw_task task = drain_task(&record->holder, pid, record->time);

	journal_add_task(holds->journal, &task);
}

static void read_owner(void *context, const struct record *head)
{
	const struct hold_record *record = (const struct hold_record *)head;
	struct sighting seen = { record->time, { 0 }, record->holder.id, SEEN_ASLEEP };
	struct holds *holds = context;

	/* An owner's stacks count only if it slept all through the copying. */
	if (record->kernel_size)
		seen.stacks = (struct stacks){
			sleeping_stack(holds, record),
			ring_stack(holds->drain->ring, head, &record->user, holds->store),
		};
	note_holder(holds, record, NO_ID);
	journal_add_sighting(holds->journal, record->facts.lock, seen);
}

/* A kernel lock's waiter is also woken by signals, by time-outs and by other waiters. */
static struct kernel_waker judge_waker(struct holds *holds, const struct raw_stack *stack)
{
	const struct ksyms *ksyms = holds->drain->ksyms;
	struct kernel_waker *waker;

	if (!stack)
		return (struct kernel_waker){ 0 };
	if (set_claim(&holds->wakers, stack->id, waker))
		*waker = (struct kernel_waker){
			kernel_stack_skip_unlock(ksyms, stack->frames, stack->nr),
			kernel_stack_interrupt(ksyms, stack->frames, stack->nr) < stack->nr,
		};
	return *waker;
}

/* Returns whether it is a release after all. */
static bool describe_waking(struct holds *holds, const struct release_facts *facts,
			    struct release *release, struct wait *woken)
{
	struct kernel_waker waker;

	*woken = (struct wait){ .key.type = facts->type,
				.lock = facts->lock,
				.start = facts->wait_start,
				.waiter = facts->woken };
	release->woken = woken;
	if (TYPE_BIT(facts->type) & TYPES_USER)
		slots_recall(holds->drain->slots, facts->slot, facts->wait_start, woken);
	release->lock = woken->lock;
	if (!(TYPE_BIT(facts->type) & TYPES_QUEUED))
		return true;
	waker = judge_waker(holds, release->stacks.kernel_stack);
	release->is_sure = false;
	release->thread = waker.in_interrupt ? 0 : release->thread;
	return waker.unlocks;
}

static void read_release(void *context, const struct record *head)
{
	const struct hold_record *record = (const struct hold_record *)head;
	const struct release_facts *facts = &record->facts;
	struct holds *holds = context;
	struct drain *drain = holds->drain;
	struct release release = {
		.time = record->time,
		.lock = facts->lock,
		.stacks = { drain_stack(drain, facts->stack),
			    ring_stack(drain->ring, head, &record->user, holds->store) },
		.thread = facts->flags & RELEASE_IN_INTERRUPT ? 0 : record->holder.id,
		.is_sure = true,
		.wakes_one = facts->flags & RELEASE_WAKES_ONE,
	};
	struct wait woken;

	/* That queue's own owner is only the first of the waiters. */
	if (record->queue_offset && !facts->woken)
		release.queue = facts->lock + record->queue_offset;
	if (facts->woken && !describe_waking(holds, facts, &release, &woken))
		return;
	/* The short holds before this one are not sent. */
	if (facts->type == LOCK_SPINLOCK)
		sinks_add_release(&drain->sinks, &(struct release){ facts->wait_start, facts->lock,
								    .is_sure = true });
	sinks_add_release(&drain->sinks, &release);
	if (!holds->journal || !release.thread)
		return;
	note_holder(holds, record, head->pid);
	/* It shows whether any of the thread's states is missing since its last. */
	if (drain->probe->config.causes && facts->type != LOCK_SPINLOCK)
		journal_add_state(holds->journal,
				  &(struct state_record){ .time = record->time,
							  .thread = release.thread,
							  .switches = record->switches,
							  .event = STATE_RELEASES,
							  .state = STATE_RUNNING },
				  (struct stacks){ 0 });
}

/* What an interrupt was running is not the thread's own doing. */
static const struct raw_stack *kernel_place(struct holds *holds, const struct place_record *record)
{
	const uint64_t *frames = (const uint64_t *)(record->user.bytes + record->user.size);
	uint32_t nr = record->state.nr_frames;
	size_t first = record->state.state < STATE_IN_IO ?
			       kernel_stack_interrupt(holds->drain->ksyms, frames, nr) :
			       nr;

	if (first == nr && record->state.event == STATE_SAMPLED)
		return NULL;
	first = first == nr ? 0 : first;
	return nr - first > 1 ? store_stack(holds->store, frames + first, nr - (uint32_t)first,
					    nr == holds->drain->probe->config.stack_depth) :
				NULL;
}

static void read_state(void *context, const struct record *head)
{
	const struct state_record *state = (const struct state_record *)head;
	const struct place_record *record = (const struct place_record *)head;
	struct holds *holds = context;
	struct drain *drain = holds->drain;
	struct stacks place = { 0 };
	struct wait wait;

	if (RECORD_SIZE(head->stamp) > sizeof(*state)) {
		place.kernel_stack = kernel_place(holds, record);
		place.user_stack = ring_stack(drain->ring, head, &record->user, holds->store);
		if (record->lock)
			journal_add_sighting(holds->journal, record->lock,
					     (struct sighting){ state->time, place, state->thread,
								SEEN_RUNNING });
	} else if (!(state->slot & STATE_IN_SLOT)) {
		place.user_stack = recipes_stack(drain->ring->recipes, state->user_stack);
	} else if (slots_recall(drain->slots, state->slot, state->time, &wait)) {
		place.user_stack = wait.key.user_stack;
	}
	if (drain->probe->config.causes)
		journal_add_state(holds->journal, state, place);
}

struct holds *holds_new(struct drain *drain)
{
	struct holds *holds = must_alloc(1, sizeof(*holds));
	struct ring_listener *listeners = drain->ring->listeners;

	holds->drain = drain;
	holds->store = &drain->sinks.tally->store;
	listeners[RECORD_RELEASE] = (struct ring_listener){ read_release, holds };
	if (!drain->sinks.holders)
		return holds;
	holds->journal = &drain->sinks.holders->journal;
	holds->store = &holds->journal->store;
	holds->sleepers = (struct sleepers){ drain->probe, .ksyms = drain->ksyms };
	listeners[RECORD_HELD] = (struct ring_listener){ read_owner, holds };
	listeners[RECORD_STATE] = (struct ring_listener){ read_state, holds };
	return holds;
}

void holds_free(struct holds *holds)
{
	if (!holds)
		return;
	sleepers_free(&holds->sleepers);
	set_free(&holds->wakers, free);
	free(holds);
}
