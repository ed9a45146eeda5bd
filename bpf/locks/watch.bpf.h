/*
 * The locks that a task in scope has waited for, so that their release matters whoever does it. A
 * lock is one bit that it may share, so now and then a release is reported for nothing.
 */
#ifndef BPF_LOCKS_WATCH_BPF_H
#define BPF_LOCKS_WATCH_BPF_H

#include "bpf/abi/records.h"
#include "bpf/core/maps.bpf.h"

SHARED_ARRAY(ls_watched, sizeof(__u64));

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

#endif
