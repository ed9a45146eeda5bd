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
SHARED_ARRAY(ls_spinning, sizeof(__u64));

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

/*
 * A spinlock that a task in scope has waited for shares a word with others. The word has some bits
 * of the lock's hash, under the time since which its holder has kept someone waiting.
 */
#define SPIN_TAGS      1024
#define SPIN_HAS_QUEUE 0xffff0000U

static __always_inline __u64 *spin_word(__u64 lock)
{
	return element(&ls_spinning, (hash_word(0, lock) >> 32) / SPIN_TAGS % SPIN_WORDS);
}

static __always_inline __u64 spin_mark(__u64 lock, __u64 time)
{
	return time - time % SPIN_TAGS + ((hash_word(0, lock) >> 32) % SPIN_TAGS | 1);
}

/* 0 if the word is another lock's. */
static __always_inline __u64 spinning_since(const __u64 *word, __u64 lock)
{
	__u64 mark = ONCE(*word);

	return mark == spin_mark(lock, mark) ? mark : 0;
}

/* A waiter that finds a queue is not the first that this holder has kept waiting. */
static __always_inline void watch_spinlock(__u64 lock, __u64 now)
{
	__u64 *word = spin_word(lock);

	if (word && !(int_at(lock) & SPIN_HAS_QUEUE && spinning_since(word, lock)))
		ONCE(*word) = spin_mark(lock, now);
}

/* Has the timer's handler look at that thread, in case it runs for long with the lock held. */
static __always_inline void watch_owner(__u32 thread, __u64 lock, __u32 type)
{
	__u64 *word = element_of_thread(&ls_owned, OWNED_WORDS, thread);

	if (word && ONCE(*word) != OWNED_WORD(lock, type))
		ONCE(*word) = OWNED_WORD(lock, type);
}

#endif
