/*
 * The locks that a task in scope has waited for, so that their release matters whoever does it. A
 * lock is one bit that it may share, so now and then a release is reported for nothing.
 */
#ifndef BPF_LOCKS_WATCH_BPF_H
#define BPF_LOCKS_WATCH_BPF_H

#include "bpf/abi/records.h"
#include "bpf/core/maps.bpf.h"

SHARED_ARRAY(ls_watched, sizeof(__u64));

SHARED_ARRAY(ls_owned, sizeof(__u64));

static __always_inline __u32 watch_bit(__u64 lock)
{
	return (hash_word(0, lock) >> 32) % WATCH_BITS;
}

static __always_inline void watch(__u64 lock)
{
	bitmap_put(&ls_watched, watch_bit(lock), true);
}

static __always_inline bool is_watched(__u64 lock)
{
	return bitmap_has(&ls_watched, watch_bit(lock));
}

/* A spinlock is watched under another number, since it may share its address with an rwsem. */
static __always_inline __u64 as_spinlock(__u64 lock)
{
	return lock + 1;
}

/* Has the timer's handler look at that thread, in case it runs for long with the lock held. */
static __always_inline void watch_owner(__u32 thread, __u64 lock, __u32 type)
{
	__u64 *word = element(&ls_owned, thread % OWNED_WORDS);

	if (word && ONCE(*word) != OWNED_WORD(lock, type))
		ONCE(*word) = OWNED_WORD(lock, type);
}

#endif
