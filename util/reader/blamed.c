#include "util/reader/blamed.h"

#include "bpf/abi/pairing.h"
#include "util/reader/verdict.h"

/* A holder that waits on a condvar may be waiting for a lock, or for work to be done. */
static bool waits_for_lock(struct named_stacks *stacks, const struct raw_blame *blame)
{
	const struct named_stack *stack = place_stack(stacks, blame->place, blame->type);

	return verdict_by_rules(stack, blame->type, blame->verdict).verdict == SLEPT_FOR_LOCK;
}

/* The link that comes after `outer` on the way to `innermost`, or NULL. */
static const struct raw_blame *link_after(const struct raw_blame *innermost,
					  const struct raw_blame *outer)
{
	const struct raw_blame *link = innermost == outer ? NULL : innermost;

	while (link && link->outer != outer)
		link = link->outer;
	return link;
}

static void follow_chain(struct named_stacks *stacks, const struct raw_blame *innermost,
			 const struct raw_blame *link, struct blamed *blamed)
{
	for (const struct raw_blame *next;
	     link->cause == CAUSE_LOCK && waits_for_lock(stacks, link) &&
	     (next = link_after(innermost, link));
	     link = next) {
		const struct named_stack *holder = holder_stack(stacks, next->holder, link->type);

		if (named_stack_caller(holder) || next->task) {
			blamed->holder = holder;
			blamed->task = next->task;
		}
	}
}

struct blamed blamed_for(struct named_stacks *stacks, const struct raw_key *raw)
{
	static const struct raw_blame unknown;
	const struct raw_blame *own = link_after(raw->blame, NULL) ?: &unknown;
	const struct raw_blame *next = link_after(raw->blame, own);
	/* No rule is about these two, so only the frames of the runtime are skipped. */
	enum lock_type neutral = TYPE_BIT(raw->type) & TYPES_USER ? LOCK_BARRIER : LOCK_UNKNOWN;
	struct blamed blamed = { holder_stack(stacks, own->holder, raw->type), own->task, NULL,
				 own->cause };

	if (own->cause == CAUSE_LOCK) {
		blamed.place = place_stack(stacks, own->place, own->type);
		if (next && next->cause == CAUSE_WAKEUP)
			blamed.cause = CAUSE_PREEMPTED;
		else if (!waits_for_lock(stacks, own))
			blamed.cause = CAUSE_ASLEEP;
		follow_chain(stacks, raw->blame, own, &blamed);
	} else {
		blamed.place = holder_stack(stacks, own->place, neutral);
	}
	/* The holder of a lock that spins can neither sleep nor be preempted. */
	if (type_only_spins(raw->type))
		blamed.cause = CAUSE_RUNNING;
	return blamed;
}
