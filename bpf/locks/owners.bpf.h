/*
 * Who holds a sleeping kernel lock, from the lock's own owner field. The owner is an untrusted
 * address that may change at any moment, so it is only ever read through helpers that cannot fault.
 */
#ifndef BPF_LOCKS_OWNERS_BPF_H
#define BPF_LOCKS_OWNERS_BPF_H

#include "bpf/core/features.bpf.h"
#include "bpf/core/order.bpf.h"
#include "bpf/core/scope.bpf.h"

#define OWNER_FLAGS	    7ULL /* in the low bits of each kind of owner field */
#define RWSEM_WRITER_LOCKED 1ULL
#define RWSEM_HAS_WAITERS   2ULL
#define RWSEM_READER_SHIFT  8
#define RWSEM_READER_OWNED  1ULL

/* The owner field keeps naming a reader that has left, so only the count can be trusted. */
static __always_inline __u64 rwsem_owner(__u64 lock)
{
	__u64 count = LOCK_WORD(lock, struct rw_semaphore, count);
	__u64 owner = LOCK_WORD(lock, struct rw_semaphore, owner);

	if (count & RWSEM_WRITER_LOCKED)
		return owner & RWSEM_READER_OWNED ? 0 : owner & ~OWNER_FLAGS;
	return count >> RWSEM_READER_SHIFT ? HELD_BY_READERS : 0;
}

/* Returns the address of a task, HELD_BY_READERS, or 0. */
static __always_inline __u64 owner_of(__u64 lock, __u32 type)
{
	switch (type) {
	case LOCK_MUTEX:
		return LOCK_WORD(lock, struct mutex, owner) & ~OWNER_FLAGS;
	case LOCK_RWSEM_READ:
	case LOCK_RWSEM_WRITE:
		return rwsem_owner(lock);
	case LOCK_RT_MUTEX:
		return LOCK_WORD(lock, struct rt_mutex_base, owner) & ~OWNER_FLAGS;
	/* A writer takes the rtmutex inside, and then waits for the readers to leave. */
	case LOCK_RT_READ:
		return LOCK_WORD(lock, struct rw_semaphore___rt, rwbase.rtmutex.owner) &
		       ~OWNER_FLAGS;
	case LOCK_RT_WRITE:
		return HELD_BY_READERS;
	default:
		return 0;
	}
}

/* `owner` is what owner_of() returns. */
EXTRA_FUNCTION int describe_owner(struct task_ref *ref, __u64 owner)
{
	struct task_struct *task = (struct task_struct *)owner;
	__u32 id = 0;

	if (!ref)
		return 0;
	*ref = (struct task_ref){ .start = owner == HELD_BY_READERS };
	if (owner > HELD_BY_READERS)
		id = BPF_CORE_READ(task, pid);
	if (!id)
		return 0;
	ref->start = BPF_CORE_READ(task, start_time);
	ref->ns_id = control.ns_level ? id_in_namespace(task) : (__s32)id;
	bpf_core_read(ref->comm, sizeof(ref->comm), &task->comm);
	/* lockstat may be copying this from an open wait, and takes one with an id as complete. */
	store_release(ref->id, id);
	return 0;
}

#endif
