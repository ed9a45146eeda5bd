/*
 * Ordering the accesses to memory that a handler shares with other CPUs and with lockstat. On
 * arm64, another CPU can see any two accesses to different words in either order, and no test on
 * x86 or under emulation shows a missing barrier. So each shared word has its reasoning in a
 * comment.
 *
 * Before Linux 6.15, BPF has no barriers and no acquiring loads. What it does have:
 *
 *  - An exchange, a compare-and-swap that succeeds, and any atomic operation whose result is used,
 *    are full barriers. One whose result is not used orders nothing.
 *  - A load comes after the load that its address was computed from. That is how a cell of an index
 *    leads to a complete entry, a sleep's word to its slot, and a generation to its cleared tables.
 *  - A store comes after the loads that its value, or the branch to it, depended on.
 *
 * A word that means something by itself needs no order: a counter, a bit of a bitmap, a step of the
 * shortcut, and the hints in locks/watch.bpf.h, locks/evidence.bpf.h and control.disk_ends.
 */
#ifndef BPF_CORE_ORDER_BPF_H
#define BPF_CORE_ORDER_BPF_H

#include "bpf/core/maps.bpf.h"

/* Whoever sees this value, and is itself ordered, also sees all that came before it. */
#define store_release(word, value)                                \
	do {                                                      \
		barrier();                                        \
		if (KEEPS_ORDER)                                  \
			ONCE(word) = (value);                     \
		else                                              \
			__sync_lock_test_and_set(&(word), value); \
	} while (0)

/* No access passes this, not even a load a store. It takes a word that no other CPU writes. */
static __always_inline void full_barrier(__u64 *own)
{
	opaque(__sync_fetch_and_add(own, opaque(0)));
}

/* No later load passes an earlier load or atomic operation. */
static __always_inline void load_barrier(void)
{
	__u64 *own = KEEPS_ORDER ? NULL : element(&ls_percpu, 0);

	barrier();
	if (own)
		full_barrier(own);
}

#endif
