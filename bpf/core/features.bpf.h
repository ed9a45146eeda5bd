/*
 * What differs between kernels, as libbpf finds out when it loads the probe. What lockstat finds
 * out beforehand is in util/probe/features.c.
 */
#ifndef BPF_CORE_FEATURES_BPF_H
#define BPF_CORE_FEATURES_BPF_H

#include "bpf/core/maps.bpf.h"

/* 0 if this kernel's struct has no such field: PREEMPT_RT builds its locks from rtmutexes. */
#define LOCK_WORD(lock, type, field)                                    \
	(bpf_core_field_exists(type, field) ?                           \
		 word_at((lock) + bpf_core_field_offset(type, field)) : \
		 0)

static __always_inline bool rwsem_has_count(void)
{
	return bpf_core_field_exists(struct rw_semaphore, count);
}

/* On PREEMPT_RT, the offset of the rtmutex that an rwsem's writers queue on. Elsewhere 0. */
static __always_inline __u32 rwsem_queue_offset(void)
{
	if (!bpf_core_field_exists(struct rw_semaphore___rt, rwbase.rtmutex))
		return 0;
	return bpf_core_field_offset(struct rw_semaphore___rt, rwbase.rtmutex);
}

/* Since Linux 6.15 a VMA's lock is a count of readers. Before, it was an rwsem or absent. */
static __always_inline bool vma_has_count(void)
{
	return bpf_core_field_exists(struct mm_struct, vma_writer_wait);
}

/* A kernel can be built without either of these. */
static __always_inline bool has_buffers(void)
{
	return bpf_core_field_exists(struct buffer_head, b_size);
}

static __always_inline bool has_sockets(void)
{
	return bpf_core_field_exists(struct sock, sk_lock);
}

/* How long a task that is leaving its CPU has had it, or -1 if this kernel does not tell. */
static __always_inline __s64 time_on_cpu(struct task_struct *task)
{
	if (!bpf_core_field_exists(struct task_struct, sched_info.last_arrival) ||
	    !bpf_core_field_exists(struct task_struct, se.cfs_rq))
		return -1;
	return (__s64)(BPF_CORE_READ(task, se.cfs_rq, rq, clock) -
		       BPF_CORE_READ(task, sched_info.last_arrival));
}

/* The freezer of cgroups stops a task as a signal does, but leaves it in an ordinary sleep. */
static __always_inline bool is_frozen(struct task_struct *task)
{
	return bpf_core_field_exists(struct task_struct, frozen) &&
	       BPF_CORE_READ_BITFIELD(task, frozen);
}

/* Whether the task's cgroup, or one above that, has used up its CPU time. */
static __always_inline bool is_throttled(struct task_struct *task)
{
	return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
	       task->se.cfs_rq->throttle_count;
}

/* The offset of a member of struct file_lock, named without the prefix that Linux 6.9 changed. */
#define FILE_LOCK_OFFSET(name)                                           \
	(bpf_core_field_exists(struct file_lock, c) ?                    \
		 bpf_core_field_offset(struct file_lock, c.flc_##name) : \
		 bpf_core_field_offset(struct file_lock___flat, fl_##name))

#endif
