/* Copying a task's user registers and stack, for lockstat to unwind. */
#ifndef BPF_STACKS_USER_STACK_BPF_H
#define BPF_STACKS_USER_STACK_BPF_H

#include "bpf/arch/x86.bpf.h"
#include "bpf/core/ring.bpf.h"

/* Kernel threads, io_uring's and vhost's workers, and tasks on their way out. */
#define TASK_HAS_NO_USER_CODE (0x00200000 | 0x00000010 | 0x00004000 | 0x00000004)

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool runs_user_code(struct task_struct *task)
{
	return !(task->flags & TASK_HAS_NO_USER_CODE) && task->mm;
}

/* The first thread's stack ends at start_stack, and a pthread's just under its thread pointer. */
static __always_inline __u32 stack_extent(__u64 sp, __u64 start_stack, __u64 thread_pointer)
{
	__u64 size = start_stack - sp;

	if (size > STACK_COPY_BYTES)
		size = thread_pointer - sp;
	return size < STACK_COPY_BYTES ? (size + 15) & ~7ULL : STACK_COPY_BYTES;
}

static __always_inline __u32 stack_copy_size(struct task_struct *task)
{
	return stack_extent(user_registers(task)->STACK_POINTER, task->mm->start_stack,
			    task->THREAD_POINTER);
}

struct stack_source {
	struct task_struct *task; /* NULL for the current one */
	__u64 sp;
	__u32 size;
	__u32 to;   /* where in the ring the record starts */
	__u32 skip; /* from there to the bytes */
};

/*
 * A read is all or nothing, and a page inside a large frame may never have been touched, so each
 * page is read by itself. One that is not there stays zero.
 */
static __always_inline long copy_page(__u32 page, struct stack_source *source, bool other_task)
{
	__u64 first = PAGE_BYTES - source->sp % PAGE_BYTES;
	__u64 from = page ? first + (page - 1ULL) * PAGE_BYTES : 0;
	__u64 skip = source->skip + from, size = page ? PAGE_BYTES : first;
	char *record = ring_at(source->to);

	if (!record || from >= source->size)
		return LOOP_STOP;
	if (size > source->size - from)
		size = source->size - from;
	barrier_var(size);
	barrier_var(skip);
	if (size > PAGE_BYTES || skip > RING_SLACK - PAGE_BYTES)
		return LOOP_STOP;
	if (other_task)
		bpf_copy_from_user_task(record + skip, size, (void *)(source->sp + from),
					source->task, 0);
	else
		bpf_probe_read_user(record + skip, size, (void *)(source->sp + from));
	return LOOP_ON;
}

static long copy_own_page(__u32 page, struct stack_source *source)
{
	return copy_page(page, source, false);
}

/* This can sleep, so it is for iterators alone. */
static long copy_other_page(__u32 page, struct stack_source *source)
{
	return copy_page(page, source, true);
}

/*
 * Fills in the stack of the record at that offset, whose fixed part has `skip` bytes. `other` is
 * NULL for a stack in the current process.
 */
static __always_inline void copy_stack_from(struct stack_bytes *stack, struct pt_regs *regs,
					    struct task_struct *other, bool other_task, int offset,
					    __u32 skip, __u32 size)
{
	struct stack_source source = { other, regs->STACK_POINTER, size, offset, skip };

	copy_registers(stack, regs);
	stack->size = size;
	if (other_task)
		bpf_loop(STACK_COPY_BYTES / PAGE_BYTES + 1, copy_other_page, &source, 0);
	else
		bpf_loop(STACK_COPY_BYTES / PAGE_BYTES + 1, copy_own_page, &source, 0);
}

static __always_inline void copy_stack(struct stack_bytes *stack, struct task_struct *task,
				       bool other_task, int offset, __u32 skip, __u32 size)
{
	copy_stack_from(stack, user_registers(task), task, other_task, offset, skip, size);
}

/* An interrupt of user code runs on the task's stack, so only the kernel's own count tells. */
static __always_inline bool in_interrupt(void)
{
	__u64 *own = element(&ls_percpu, 0);
	__u32 count = 0;

	if (own && ring_control.interrupt_bits)
		bpf_probe_read_kernel(&count, sizeof(count),
				      (void *)(address_of(own, own) + ring_control.preempt_count));
	return count & ring_control.interrupt_bits;
}

/* For a kernel lock wait that has begun in that slot. Returns the flag for its key's stack. */
EXTRA_FUNCTION int send_user_stack(__u32 slot, __u64 start)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct user_stack_record *record;
	__u32 size;
	int offset;

	if (!config.user_stacks || !runs_user_code(task) || in_interrupt())
		return 0;
	if (!is_64_bit(user_registers(task)))
		return USER_STACK_LOST;
	size = stack_copy_size(task);
	offset = ring_reserve(sizeof(*record) + size, RING_FOR_STACKS);
	record = ring_record(offset);
	if (!record)
		return USER_STACK_LOST;
	record->start = start;
	record->slot = slot;
	copy_stack(&record->stack, task, false, offset, sizeof(*record), size);
	ring_commit(&record->head, task, RECORD_USER_STACK, sizeof(*record) + size);
	return USER_STACK_SENT;
}

/* Returns whether there was room. */
EXTRA_FUNCTION int send_wait(struct slot *slot, __u32 index, __u64 done_state)
{
	struct wait_record *record;

	if (!(config.user_stacks || config.holders) || !slot)
		return false;
	record = ring_record(ring_reserve(sizeof(*record), RING_FOR_WAITS));
	if (!record)
		return false;
	record->key = slot->key;
	record->start = slot->start;
	record->state = done_state;
	record->slot = index;
	ring_commit(&record->head, bpf_get_current_task_btf(), RECORD_WAIT, sizeof(*record));
	return true;
}

#endif
