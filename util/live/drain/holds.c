#include "util/live/drain/holds.h"

#include "util/arch/x86_sleeper.h"

struct holds {
	struct drain *drain;
	struct sleepers *sleepers;
};

static const struct raw_stack *sleeping_stack(struct holds *holds, const struct hold_record *record)
{
	const struct sleeper_copy copy = {
		(const uint64_t *)(record->user.bytes + record->user.size),
		record->kernel_size / sizeof(uint64_t), record->kernel_sp
	};
	uint64_t frames[MAX_FRAMES];
	bool truncated;
	size_t nr = sleepers_unwind(holds->sleepers, &copy, frames,
				    MIN(holds->drain->probe->config.stack_depth, MAX_FRAMES),
				    &truncated);

	return nr ? store_stack(&holds->drain->sinks.tally->store, frames, (uint32_t)nr,
				truncated) :
		    NULL;
}

static void read_hold(void *context, const struct record *head)
{
	const struct hold_record *record = (const struct hold_record *)head;
	struct hold hold = {
		record->time, { 0 }, record->owner, RECORD_KIND(head->stamp) == RECORD_RELEASE
	};
	struct holds *holds = context;
	struct drain *drain = holds->drain;

	/* An owner's stacks count only if it slept all through the copying. */
	if (hold.released || record->kernel_size)
		hold.holder = (struct stacks){
			hold.released ? drain_stack(drain, record->stack) :
					sleeping_stack(holds, record),
			ring_stack(drain->ring, head, &record->user, &drain->sinks.tally->store),
		};
	holders_add_hold(drain->sinks.holders, record->lock, hold);
	/* That queue's own owner is only the first of the waiters. */
	if (record->queue_offset)
		holders_add_hold(drain->sinks.holders, record->lock + record->queue_offset, hold);
}

struct holds *holds_new(struct drain *drain)
{
	struct holds *holds = must_alloc(1, sizeof(*holds));

	*holds = (struct holds){ drain, sleepers_new(drain->probe, drain->ksyms) };
	drain->ring->listeners[RECORD_HELD] = (struct ring_listener){ read_hold, holds };
	drain->ring->listeners[RECORD_RELEASE] = (struct ring_listener){ read_hold, holds };
	return holds;
}

void holds_free(struct holds *holds)
{
	if (holds)
		sleepers_free(holds->sleepers);
	free(holds);
}
