/*
 * Evidence that a condvar or a semaphore is used as a lock. The threads that wait for a lock also
 * release it, and so wake each other. A pool's workers are woken by a producer, which does not wait
 * where they do.
 *
 * "There" is the same futex or else the same stack, because some locks give each waiter a futex of
 * its own. The evidence only ranks rows, so two threads or two tags may safely collide.
 */
#ifndef BPF_LOCKS_EVIDENCE_BPF_H
#define BPF_LOCKS_EVIDENCE_BPF_H

#include "bpf/abi/sleeps.h"
#include "bpf/core/maps.bpf.h"

#define TAG_BITS 16
#define EACH_TAG 0x0001000100010001ULL

SHARED_ARRAY(ls_past_waits, sizeof(struct past_waits));

/* A stack that lockstat has not numbered yet has the tag 0, which is in no list. */
static __always_inline __u16 stack_tag(const struct slot *slot)
{
	return slot->key.user.stack;
}

static __always_inline __u16 lock_tag(const struct slot *slot)
{
	return slot->lock >> (64 - TAG_BITS) | 1;
}

/* Subtracting 1 from each tag borrows only from one that is 0, which is where the two agree. */
static __always_inline bool has_tag(__u64 tags, __u16 tag)
{
	__u64 differences = tags ^ tag * EACH_TAG;

	return tag && (differences - EACH_TAG) & ~differences & EACH_TAG << (TAG_BITS - 1);
}

/* Returns whether it was there already, and then nothing is written. */
static __always_inline bool add_tag(__u64 *tags, __u16 tag)
{
	bool known = has_tag(*tags, tag);

	if (!known && tag)
		*tags = *tags << TAG_BITS | tag;
	return known;
}

/* For a wait that has its lock and its stack. */
static __always_inline void remember_wait(struct slot *slot, __u32 thread)
{
	struct past_waits *past = element_of_thread(&ls_past_waits, PAST_WAIT_THREADS, thread);
	bool repeated;

	if (!past)
		return;
	repeated = add_tag(&past->locks, lock_tag(slot));
	repeated |= add_tag(&past->stacks, stack_tag(slot));
	if (repeated)
		slot->key.user.call |= CALL_REPEATED;
}

/* A first wait never counts: idle threads also wake each other once, as their program ends. */
static __always_inline void note_waker(struct slot *slot, __u32 waker)
{
	const struct past_waits *past = element_of_thread(&ls_past_waits, PAST_WAIT_THREADS, waker);

	if (past && slot->key.user.call & CALL_REPEATED &&
	    (has_tag(past->locks, lock_tag(slot)) || has_tag(past->stacks, stack_tag(slot))))
		slot->key.user.call |= CALL_HANDED_OVER;
}

/* If so, the futex is not one of a single waiter's own. */
static __always_inline bool has_waited_on(const struct slot *slot, __u32 thread)
{
	const struct past_waits *past =
		element_of_thread(&ls_past_waits, PAST_WAIT_THREADS, thread);

	return past && has_tag(past->locks, lock_tag(slot));
}

#endif
