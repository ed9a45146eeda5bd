/*
 * The ring that records about user code go through. It is not the kernel's ring buffer, which has a
 * lock, because contention_begin writes to it too. Space is reserved by compare-and-swap, and
 * lockstat polls for complete records.
 */
#ifndef BPF_CORE_RING_BPF_H
#define BPF_CORE_RING_BPF_H

#include "bpf/abi/records.h"
#include "bpf/core/order.bpf.h"
#include "bpf/core/scope.bpf.h"

#define RESERVE_TRIES 4096
/* Stacks get only this much of the ring, so that their waits still fit when they do not. */
#define RING_FOR_STACKS (RING_BYTES / 4 * 3)
/* And the rest is kept for mappings. */
#define RING_FOR_WAITS (RING_BYTES - RING_BYTES / 16)
/* Few naps are for a lock, so they get this much less of either share. */
#define RING_KEPT_FROM_NAPS (RING_BYTES / 2)

/* A wait without its cause is still counted, so the states of threads give way to all else. */
#define RING_FOR_STATES (RING_BYTES / 2)
#define RING_FOR_PLACES (RING_BYTES / 4)
/* And a short wait that only a timeline wants by itself is as well off in a row. */
#define RING_FOR_TIMELINE (RING_BYTES / 8 * 3)

SHARED_ARRAY(ls_ring, sizeof(__u64));

struct ring_control ring_control SEC(".data.ring");

/* When user code is not traced the ring is tiny, and this keeps the verifier away from it. */
static __always_inline void *ring_at(__u32 offset)
{
	char *ring = sees_user_code() || extra(holders) ? element(&ls_ring, 0) : NULL;

	barrier_var(offset);
	return ring ? ring + (offset & (RING_BYTES - 8)) : NULL;
}

struct reservation {
	__u64 size;
	__u64 limit;
	__s64 offset;
};

/*
 * lockstat zeroes what it has read before it releases the tail. The compare-and-swap keeps every
 * access to the record after the load of that tail. A stale tail only makes the ring seem fuller.
 */
static __always_inline long try_to_reserve(struct reservation *wanted)
{
	__u64 head = ONCE(ring_control.head);

	if ((__s64)(head + wanted->size - ONCE(ring_control.tail)) > (__s64)wanted->limit)
		return LOOP_STOP;
	if (__sync_val_compare_and_swap(&ring_control.head, head, head + wanted->size) != head)
		return LOOP_ON;
	wanted->offset = (__s64)(head % RING_BYTES);
	return LOOP_STOP;
}

static long reserve_turn(__u32 turn __attribute__((unused)), struct reservation *wanted)
{
	return try_to_reserve(wanted);
}

/* Returns the offset of that many zeroed bytes, a multiple of 8, or -1. */
EXTRA_FUNCTION int ring_reserve(__u32 size, __u32 limit)
{
	struct reservation wanted = { size, limit, -1 };

	if (try_to_reserve(&wanted) == LOOP_ON)
		bpf_loop(RESERVE_TRIES, reserve_turn, &wanted, 0);
	return (int)ONCE(wanted.offset);
}

static __always_inline void *ring_record(int offset)
{
	return offset < 0 ? NULL : ring_at(offset);
}

/*
 * If there is room for the fixed part alone, *size becomes 0. Returns NULL if there is none. It
 * leaves `kept` more bytes free than other records do.
 */
static __always_inline void *ring_reserve_with_stack(__u32 fixed, __u32 *size, int *offset,
						     __u32 kept)
{
	*offset = *size ? ring_reserve(fixed + *size, RING_FOR_STACKS - kept) : -1;
	if (*offset < 0) {
		*size = 0;
		*offset = ring_reserve(fixed, RING_FOR_WAITS - kept);
	}
	return ring_record(*offset);
}

/* The stamp releases the record, and lockstat acquires it there. */
static __always_inline void ring_stamp(struct record *record, enum record_kind kind, __u32 size)
{
	store_release(record->stamp, RECORD_STAMP(kind, size));
}

/* Every reservation must be committed, or the reader waits for it. */
static __always_inline void ring_commit(struct record *record, struct task_struct *task,
					enum record_kind kind, __u32 size)
{
	record->process = task->tgid;
	record->pid = process_id(task);
	record->start_stack = task->mm->start_stack;
	ring_stamp(record, kind, size);
}

#endif
