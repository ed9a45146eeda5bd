#include "util/wait/overlaps.h"

#include "util/base/vec.h"

/* Of each lock. Callers that contend with each other soon overlap within so many waits. */
#define WAITS_KEPT 16

struct period {
	const struct raw_user_stack *stack;
	uint32_t type;
	uint64_t start;
	uint64_t end;
};

struct recent {
	VEC_MEMBERS(struct period);
	size_t seen;
};

static void add_overlap(struct overlaps *overlaps, const struct overlap *overlap, size_t limit)
{
	if (overlaps->found.nr < limit)
		set_intern(&overlaps->found, hash_bytes(0, overlap, sizeof(*overlap)), NULL,
			   overlap, sizeof(*overlap));
}

void overlaps_add_wait(struct overlaps *overlaps, const struct wait *wait, size_t limit)
{
	const struct period period = { wait->key.user_stack, wait->key.type, wait->start,
				       wait->start + wait->ns };
	const struct raw_lock *lock = wait->key.user_lock;
	struct recent *recent;

	if (!lock || !period.stack || !lock_may_be_replaced(lock))
		return;
	(void)set_claim(&overlaps->recent, lock->id, recent);
	vec_for_each(other, recent)
		if (other->stack != period.stack && other->start < period.end &&
		    period.start < other->end)
			add_overlap(overlaps,
				    &(struct overlap){ lock,
						       { other->stack, period.stack },
						       { other->type, period.type } },
				    limit);
	if (recent->nr < WAITS_KEPT)
		vec_push(recent, period);
	else
		recent->items[recent->seen % WAITS_KEPT] = period;
	recent->seen++;
}

static void free_recent(void *item)
{
	vec_free((struct recent *)item);
	free(item);
}

void overlaps_clear(struct overlaps *overlaps)
{
	set_free(&overlaps->found, free);
	set_free(&overlaps->recent, free_recent);
}
