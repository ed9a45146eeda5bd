/*
 * What the holder of a kernel lock is doing. lockstat is sent a copy of a sleeping
 * owner's stack, and splits the wait among its holders itself, in util/wait/blame/.
 */
#ifndef BPF_LOCKS_HOLDERS_BPF_H
#define BPF_LOCKS_HOLDERS_BPF_H

#include "bpf/core/states.bpf.h"
#include "bpf/locks/owners.bpf.h"
#include "bpf/locks/watch.bpf.h"
#include "bpf/stacks/user_stack.bpf.h"

static __always_inline struct hold_record *reserve_hold(__u32 *size, int *offset)
{
	struct hold_record *record = ring_reserve_with_stack(sizeof(*record), size, offset, 0);

	if (!record)
		__sync_fetch_and_add(&ring_control.dropped_holds, 1);
	return record;
}

/* The kernel lock that watch_owner() was last given for the current task, if it still owns that. Or
 * 0. */
static __always_inline __u64 watched_lock_of(struct task_struct *task)
{
	const __u64 *word = uses_source(SOURCE_CONTENTION) ?
				    element_of_thread(&ls_owned, OWNED_WORDS, task->pid) :
				    NULL;
	__u64 owned = word ? ONCE(*word) : 0;

	return owned && owner_of(OWNED_LOCK(owned), OWNED_TYPE(owned)) == bpf_get_current_task() ?
		       OWNED_LOCK(owned) :
		       0;
}

/*
 * Not 0 while the task is off its CPU, and another number once it has been back on. Two calls work
 * as a seqcount for what is read of the task between them, so no load may move past any of these.
 */
static __always_inline __u64 sleep_number(struct task_struct *task)
{
	__u64 number;

	load_barrier();
	if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return 0;
	load_barrier();
	number = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw) + 1;
	load_barrier();
	return number;
}

/* Only this process's memory can be read from here. Leaves the registers in cpu->window. */
EXTRA_FUNCTION int owner_user_stack_size(struct cpu_state *cpu, __u64 owner)
{
	struct task_struct *task = (struct task_struct *)owner;
	struct task_struct *waiter = bpf_get_current_task_btf();
	struct pt_regs *regs;

	if (!cpu || !config.user_stacks || BPF_CORE_READ(task, tgid) != waiter->tgid ||
	    BPF_CORE_READ(task, flags) & TASK_HAS_NO_USER_CODE)
		return 0;
	regs = (struct pt_regs *)cpu->window;
	if (bpf_probe_read_kernel(regs, REGISTER_BYTES,
				  BPF_CORE_READ(task, stack) + control.stack_size) ||
	    !is_64_bit(regs))
		return 0;
	return (int)stack_extent(regs->STACK_POINTER, waiter->mm->start_stack,
				 BPF_CORE_READ(task, THREAD_POINTER));
}

/* Puts the stack's bytes that far into the record, if they can be read. */
EXTRA_FUNCTION int copy_kernel_stack(int offset, __u32 skip, __u64 sp, __u32 bytes)
{
	char *record = ring_record(offset);
	__u64 at = skip, size = bytes;

	barrier_var(at);
	barrier_var(size);
	if (!record || at > RING_SLACK - KERNEL_COPY_BYTES || size > KERNEL_COPY_BYTES)
		return false;
	return !bpf_probe_read_kernel(record + at, size, (void *)sp);
}

/* For a waiter that is about to sleep. An owner that is running is reported without a stack. */
EXTRA_FUNCTION int send_owner(struct cpu_state *cpu, __u64 lock, __u32 type)
{
	__u64 owner = owner_of(lock, type), sleep = 0, sp = 0, kernel_size = 0;
	struct task_struct *task = (struct task_struct *)owner;
	struct hold_record *record;
	__u32 user_size = 0, size;
	int offset;

	if (!cpu || !config.holders)
		return 0;
	if (type != LOCK_MUTEX)
		watch(lock);
	if (owner > HELD_BY_READERS)
		sleep = sleep_number(task);
	if (sleep) {
		sp = BPF_CORE_READ(task, SAVED_STACK_POINTER);
		kernel_size = (__u64)BPF_CORE_READ(task, stack) + control.stack_size +
			      REGISTER_BYTES - sp;
		kernel_size =
			kernel_size < KERNEL_COPY_BYTES ? kernel_size & ~7ULL : KERNEL_COPY_BYTES;
		user_size = owner_user_stack_size(cpu, owner);
	}
	size = kernel_size + user_size;
	record = reserve_hold(&size, &offset);
	if (!record)
		return 0;
	record->facts.lock = lock;
	record->kernel_fp = saved_frame_pointer(task);
	record->time = bpf_ktime_get_ns();
	describe_owner(&record->holder, owner);
	if (size && user_size)
		copy_stack_from(&record->user, (struct pt_regs *)cpu->window, NULL, false, offset,
				sizeof(*record), user_size);
	/* The copies count only if the owner slept, holding the lock, all through them. */
	if (size && copy_kernel_stack(offset, sizeof(*record) + user_size, sp, kernel_size) &&
	    sleep_number(task) == sleep && owner_of(lock, type) == owner) {
		record->kernel_sp = sp;
		record->kernel_size = kernel_size;
	}
	ring_commit(&record->head, bpf_get_current_task_btf(), RECORD_HELD, sizeof(*record) + size);
	return 0;
}

#endif
