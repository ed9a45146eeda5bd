#include "util/live/blame.h"

#include "util/base/clock.h"
#include "util/live/drain.h"
#include "util/live/sleeper.h"

/* About 16 MB. */
#define MAX_SIGHTINGS (1U << 19)
/* How long before an interval's end a wait can begin, and yet not be seen to be open. */
#define UNSEEN_START (10 * NS_PER_MS)

struct blame {
	struct drain *drain;
	struct sleepers *sleepers;
	struct holders *holders;
};

struct blame *blame_new(struct drain *drain, const struct ksyms *ksyms)
{
	struct blame *blame = must_alloc(1, sizeof(*blame));

	*blame = (struct blame){ drain, sleepers_new(drain->probe, ksyms),
				 holders_new(MAX_SIGHTINGS) };
	return blame;
}

void blame_free(struct blame *blame)
{
	if (!blame)
		return;
	sleepers_free(blame->sleepers);
	holders_free(blame->holders);
	free(blame);
}

void blame_restart(struct blame *blame)
{
	holders_free(blame->holders);
	blame->holders = holders_new(MAX_SIGHTINGS);
}

void blame_next_interval(struct blame *blame, uint64_t time)
{
	uint64_t unreported = blame->drain->probe->config.min_wait + UNSEEN_START;

	holders_move(blame->holders, blame->drain->tally, time - MIN(time, unreported));
}

static const struct raw_stack *sleeping_stack(struct blame *blame, const struct hold_record *record)
{
	const struct sleeper_copy copy = {
		(const uint64_t *)(record->user.bytes + record->user.size),
		record->kernel_size / sizeof(uint64_t), record->kernel_sp
	};
	uint64_t frames[MAX_FRAMES];
	bool truncated;
	size_t nr = sleepers_unwind(blame->sleepers, &copy, frames,
				    MIN(blame->drain->probe->config.stack_depth, MAX_FRAMES),
				    &truncated);

	return nr ? tally_stack(blame->drain->tally, frames, (uint32_t)nr, truncated) : NULL;
}

void blame_read_hold(struct blame *blame, const struct hold_record *record,
		     const struct raw_user_stack *user)
{
	struct raw_holder holder = { .user_stack = user };

	if (RECORD_KIND(record->head.stamp) == RECORD_RELEASE) {
		holder.kernel_stack = drain_stack(blame->drain, record->stack);
		holders_released(blame->holders, record->lock, record->time, holder);
		/* That queue's own owner is only the first of the waiters. */
		if (record->queue_offset)
			holders_released(blame->holders, record->lock + record->queue_offset,
					 record->time, holder);
		return;
	}
	if (record->kernel_size)
		holder.kernel_stack = sleeping_stack(blame, record);
	else
		holder.user_stack = NULL;
	holders_held(blame->holders, record->lock, record->time, record->owner, holder);
}

uint64_t blame_futex_id(const struct futex_record *record)
{
	if (!record->shared_inode)
		return hash_number(record->head.process, record->address);
	return hash_number(hash_number(record->shared_device, record->shared_inode),
			   record->shared_offset);
}

void blame_read_wake(struct blame *blame, const struct futex_record *record,
		     const struct raw_user_stack *user)
{
	holders_released(blame->holders, blame_futex_id(record), record->start,
			 (struct raw_holder){ .user_stack = user });
}

/* A waiter that has got a kernel lock is its next holder, at the place where it waited. */
void blame_add_wait(struct blame *blame, const struct held_wait *wait, uint32_t waiter)
{
	if (wait->end == WAIT_ACQUIRED && TYPE_BIT(wait->key.type) & TYPES_KERNEL)
		holders_held(blame->holders, wait->lock, wait->start + wait->ns, waiter,
			     (struct raw_holder){ wait->key.kernel_stack, wait->key.user_stack });
	holders_add_wait(blame->holders, wait);
}

void blame_settle(struct blame *blame, uint64_t time)
{
	holders_settle(blame->holders, blame->drain->tally, time);
}
