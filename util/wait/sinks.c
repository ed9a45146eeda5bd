#include "util/wait/sinks.h"

/* About 16 MB. */
#define MAX_HOLDS (1U << 19)

void sinks_open(struct sinks *sinks, size_t limit, bool by_holder)
{
	*sinks = (struct sinks){ tally_new(limit), by_holder ? holders_new(MAX_HOLDS) : NULL };
}

void sinks_close(struct sinks *sinks)
{
	holders_free(sinks->holders);
	tally_free(sinks->tally);
}

void sinks_add_wait(struct sinks *sinks, struct wait *wait)
{
	const struct raw_key *key = &wait->key;

	/* An end can read the clock just before a cut does, and store its result just after. */
	wait->ns = MAX(wait->ns, wait->reported);
	if (key->user_lock)
		overlaps_add_wait(&sinks->tally->overlaps, wait, sinks->tally->store.limit);
	if (wait->blocked && !wait->blocked->overflow)
		vec_push(&sinks->tally->blocked,
			 (struct raw_blocked){ *wait->blocked, wait->ns, wait->asleep, 0 });
	if (!sinks->holders || !(TYPE_BIT(key->type) & TYPES_HELD)) {
		wait->row = wait->row ?: tally_figures(sinks->tally, key);
		figures_add_part(wait->row, wait->ns, wait->ns - wait->reported, wait->end);
		return;
	}
	/* A waiter that has got a kernel lock is its next holder, at the place where it waited. */
	if (wait->end == WAIT_ACQUIRED && TYPE_BIT(key->type) & TYPES_OWNED)
		holders_add_hold(sinks->holders, wait->lock,
				 (struct hold){ wait->start + wait->ns,
						{ key->kernel_stack, key->user_stack },
						wait->waiter,
						false });
	holders_add_wait(sinks->holders, wait);
}

void sinks_settle(struct sinks *sinks, uint64_t time)
{
	if (sinks->holders)
		holders_settle(sinks->holders, sinks->tally, time);
}

void sinks_next_interval(struct sinks *sinks, uint64_t time)
{
	if (sinks->holders)
		holders_trim(sinks->holders, time);
	tally_clear(sinks->tally);
}
