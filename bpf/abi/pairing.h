/*
 * The rules for pairing that the probes and the reader of perf.data share: what the locks alone say
 * about a begin that comes during an open wait. Each knows more of its own: the probe has the depth
 * of the stack, and a file has the level of interrupt.
 */
#ifndef BPF_ABI_PAIRING_H
#define BPF_ABI_PAIRING_H

#include "bpf/abi/tables.h"

/* Where a qrwlock keeps the spinlock that its waiters queue on. */
#define RWLOCK_QUEUE_OFFSET 4

/* What a begin is to the wait that is already open in its context. */
enum relation {
	PART_OF_IT,
	INTERRUPTS_IT,
	REPLACES_IT, /* that wait's end went missing */
	OTHER_LOCK,  /* any of the above */
};

SHARED_RULE bool type_is_rwlock(__u32 type)
{
	return type == LOCK_RWLOCK_READ || type == LOCK_RWLOCK_WRITE;
}

SHARED_RULE bool type_only_spins(__u32 type)
{
	return TYPE_BIT(type % 32) & TYPES_SPINNING;
}

/* What sleeping locks are built from. */
SHARED_RULE bool may_be_inner_lock(__u32 flags)
{
	return flags == LOCK_F_SPIN || flags == LOCK_F_RT;
}

SHARED_RULE bool type_is_wanted(__u32 types, __u32 type, __u32 flags)
{
	return types & TYPE_BIT(type % 32) ||
	       (types & TYPE_MUTEX_SPIN && flags == (LOCK_F_MUTEX | LOCK_F_SPIN));
}

/* A mutex fires begin again each time it switches between spinning and sleeping. */
SHARED_RULE enum relation relate_same_mutex(__u64 *state, __u32 flags, __u32 types)
{
	if (flags & LOCK_F_SPIN) {
		if (*state & SLOT_SPINNING)
			return REPLACES_IT;
		*state |= SLOT_SPINNING;
	} else {
		*state &= ~SLOT_SPINNING;
		if (!(types & TYPE_BIT(LOCK_MUTEX)))
			*state |= SLOT_IGNORED;
	}
	return PART_OF_IT;
}

/* The first three describe the open wait, whose flags this updates. `types` are those wanted. */
SHARED_RULE enum relation relate_by_lock(__u64 *state, __u32 type, __u64 open_lock, __u64 lock,
					 __u32 flags, __u32 types)
{
	if (lock != open_lock)
		return type_is_rwlock(type) && lock == open_lock + RWLOCK_QUEUE_OFFSET ?
			       PART_OF_IT :
			       OTHER_LOCK;
	if (type == LOCK_MUTEX && flags & LOCK_F_MUTEX)
		return relate_same_mutex(state, flags, types);
	if (type == LOCK_SPINLOCK || flags != LOCK_F_SPIN)
		return REPLACES_IT;
	/* A semaphore and an rtmutex start with their own spinlock. */
	*state |= SLOT_INNER;
	return PART_OF_IT;
}

#endif
