/* x86 only: copying a task's user registers and stack, for lockstat to unwind. */
#ifndef BPF_USER_STACK_BPF_H
#define BPF_USER_STACK_BPF_H

#include "bpf/ring.bpf.h"

#define PAGE_BYTES	  4096
#define USER_CODE_SEGMENT 0x33 /* of a 64-bit program */

/* Kernel threads, io_uring's and vhost's workers, and tasks on their way out. */
#define TASK_HAS_NO_USER_CODE (0x00200000 | 0x00000010 | 0x00004000 | 0x00000004)

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool is_64_bit(struct pt_regs *regs)
{
	__u16 segment = 0;

	/* The field's width differs between kernels. */
	bpf_core_read(&segment, sizeof(segment), &regs->cs);
	return segment == USER_CODE_SEGMENT;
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
	return stack_extent(user_registers(task)->sp, task->mm->start_stack, task->thread.fsbase);
}

static __always_inline void copy_registers(struct stack_bytes *stack, struct pt_regs *regs)
{
	__u64 *to = stack->registers;

	to[0] = regs->ax, to[1] = regs->dx, to[2] = regs->cx, to[3] = regs->bx;
	to[4] = regs->si, to[5] = regs->di, to[6] = regs->bp, to[7] = regs->sp;
	to[8] = regs->r8, to[9] = regs->r9, to[10] = regs->r10, to[11] = regs->r11;
	to[12] = regs->r12, to[13] = regs->r13, to[14] = regs->r14, to[15] = regs->r15;
	to[16] = regs->ip;
	/* The syscall instruction leaves its own end in rcx. */
	stack->in_system_call = regs->cx == regs->ip && (__s64)regs->orig_ax >= 0;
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
	struct stack_source source = { other, regs->sp, size, offset, skip };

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

	if (own && user_control.interrupt_bits)
		bpf_probe_read_kernel(&count, sizeof(count),
				      (void *)(address_of(own, own) + user_control.preempt_count));
	return count & user_control.interrupt_bits;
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
EXTRA_FUNCTION int send_kernel_wait(struct slot *slot, __u32 index, __u64 done_state)
{
	struct kernel_wait_record *record;

	if (!(config.user_stacks || config.holders) || !slot)
		return false;
	record = ring_record(ring_reserve(sizeof(*record), RING_FOR_WAITS));
	if (!record)
		return false;
	record->key = slot->key;
	record->start = slot->start;
	record->state = done_state;
	record->slot = index;
	ring_commit(&record->head, bpf_get_current_task_btf(), RECORD_KERNEL_WAIT, sizeof(*record));
	return true;
}

#endif
