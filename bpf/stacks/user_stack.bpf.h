/* A task's user stack: recognised if it can be, and otherwise copied for lockstat to unwind. */
#ifndef BPF_STACKS_USER_STACK_BPF_H
#define BPF_STACKS_USER_STACK_BPF_H

#include "bpf/arch/calls.h"
#include "bpf/core/ring.bpf.h"
#include "bpf/stacks/recipes.bpf.h"

/* Kernel threads, io_uring's and vhost's workers, and tasks on their way out. */
#define TASK_HAS_NO_USER_CODE (0x00200000 | 0x00000010 | 0x00004000 | 0x00000004)

/* The kernel's whole struct, and what a copy of a stack has of it. */
#define REGISTER_BYTES	      ((__u64)bpf_core_type_size(struct pt_regs))
#define COPIED_REGISTER_BYTES ((__u32)(USER_REGISTERS * sizeof(__u64)))

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool runs_user_code(struct task_struct *task)
{
	return !(task->flags & TASK_HAS_NO_USER_CODE) && task->mm;
}

/*
 * The size of a copy, with its registers. The first thread's stack ends at start_stack, and a
 * pthread's a little under its thread pointer.
 */
static __always_inline __u32 stack_extent(__u64 sp, __u64 start_stack, __u64 thread_pointer)
{
	__u64 size = start_stack - sp;

	if (size > STACK_COPY_BYTES)
		size = thread_pointer - sp;
	return COPIED_REGISTER_BYTES +
	       (size < STACK_COPY_BYTES ? (size + 15) & ~7ULL : STACK_COPY_BYTES);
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
	__u64 first = SMALLEST_KERNEL_PAGE - source->sp % SMALLEST_KERNEL_PAGE;
	__u64 from = page ? first + (page - 1ULL) * SMALLEST_KERNEL_PAGE : 0;
	__u64 skip = source->skip + from, size = page ? SMALLEST_KERNEL_PAGE : first;
	char *record = ring_at(source->to);

	if (!record || from >= source->size)
		return LOOP_STOP;
	if (size > source->size - from)
		size = source->size - from;
	barrier_var(size);
	barrier_var(skip);
	if (size > SMALLEST_KERNEL_PAGE || skip > RING_SLACK - SMALLEST_KERNEL_PAGE)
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
	struct stack_source source = { other, regs->STACK_POINTER, size - COPIED_REGISTER_BYTES,
				       offset, skip + COPIED_REGISTER_BYTES };

	copy_registers((__u64 *)stack->bytes, regs);
	stack->start.in_system_call = came_by_system_call(regs);
	stack->size = size;
	if (other_task)
		bpf_loop(STACK_COPY_BYTES / SMALLEST_KERNEL_PAGE + 1, copy_other_page, &source, 0);
	else
		bpf_loop(STACK_COPY_BYTES / SMALLEST_KERNEL_PAGE + 1, copy_own_page, &source, 0);
}

/* What is to be sent of a stack. */
struct stack_plan {
	struct stack_test test;
	__u32 number; /* that it was recognised as, or 0 */
	__u32 size;   /* of the copy, which a recognised one has only now and then, as a check */
};

/* Another task's memory is out of a recipe's reach. */
static __always_inline void plan_stack(struct stack_plan *plan, struct cpu_state *cpu,
				       struct task_struct *task, bool other_task)
{
	struct pt_regs *regs = user_registers(task);

	plan->size = stack_extent(regs->STACK_POINTER, task->mm->start_stack, task->THREAD_POINTER);
	plan->test =
		(struct stack_test){ { regs->INSTRUCTION_POINTER, task->tgid, code_version(task),
				       plan->size, came_by_system_call(regs) },
				     regs->STACK_POINTER,
				     regs->FRAME_POINTER,
				     link_register(regs) };
	plan->number = other_task ? 0 : recognise_stack(cpu, &plan->test);
	if (plan->number && ++cpu->counters.recognised & config.audit_mask)
		plan->size = 0;
}

static __always_inline void write_stack(struct stack_bytes *stack, const struct stack_plan *plan,
					struct task_struct *task, bool other_task, int offset,
					__u32 skip)
{
	stack->number = plan->number;
	if (!plan->size)
		return;
	stack->start = plan->test.start;
	copy_stack_from(stack, user_registers(task), task, other_task, offset, skip, plan->size);
}

/* An interrupt of user code may run on the task's stack, so only the kernel's own count tells. */
static __always_inline bool in_interrupt(void)
{
	__u64 *own = element(&ls_percpu, 0);
	__u64 base;

	if (!own || !ring_control.interrupt_bits)
		return false;
	base = ring_control.count_is_in_task ? bpf_get_current_task() : address_of(own, own);
	return int_at(base + ring_control.preempt_count) & ring_control.interrupt_bits;
}

/* A number that is the same in all waits for one lock, whichever process they are in. */
static __always_inline __u64 lock_of_call(const struct user_call *call, struct task_struct *task)
{
	if (!call->inode)
		return hash_word(hash_word(0, task->tgid), call->address);
	return hash_word(hash_word(hash_word(0, call->inode), call->offset),
			 call->type == LOCK_SYSV ? call->address : call->device);
}

static __always_inline bool is_plain_nap(const struct user_call *call)
{
	return call && call->type == LOCK_USER_SLEEP && !(call->flags & CALL_ANNOUNCED);
}

/*
 * For a wait that has begun in that slot. Returns the user stack for its key. `call` is NULL for a
 * kernel lock.
 */
static __always_inline __u32 note_user_stack(struct cpu_state *cpu, struct task_struct *task,
					     bool other_task, __u32 slot, __u64 start,
					     const struct user_call *call)
{
	bool needs_call = call && config.user_locks;
	struct user_stack_record *record;
	struct stack_plan plan;
	int offset;

	plan_stack(&plan, cpu, task, other_task);
	if (!plan.size && !needs_call)
		return plan.number;
	record = ring_reserve_with_stack(sizeof(*record), &plan.size, &offset,
					 is_plain_nap(call) ? RING_KEPT_FROM_NAPS : 0);
	if (!record)
		return plan.number ?: USER_STACK_LOST;
	record->start = start;
	record->slot = slot;
	record->thread = task->pid;
	if (call) {
		record->call = *call;
		record->lock = lock_of_call(call, task);
	}
	write_stack(&record->stack, &plan, task, other_task, offset, sizeof(*record));
	ring_commit(&record->head, task, RECORD_USER_STACK, sizeof(*record) + plan.size);
	return plan.number | USER_STACK_SENT;
}

/* The same for the user code under a kernel lock wait, if there is any. */
static __always_inline __u32 note_stack_under(struct cpu_state *cpu, struct task_struct *task,
					      bool other_task, __u32 slot, __u64 start)
{
	/* Midway through an exec, the old stack has gone and the new program has no code yet. */
	if (!extra(user_stacks) || !runs_user_code(task) || !task->mm->end_code)
		return 0;
	if (!is_64_bit(user_registers(task)))
		return USER_STACK_LOST;
	return note_user_stack(cpu, task, other_task, slot, start, NULL);
}

EXTRA_FUNCTION int note_own_stack(struct cpu_state *cpu, __u32 slot, __u64 start)
{
	if (!cpu || in_interrupt())
		return 0;
	return (int)note_stack_under(cpu, bpf_get_current_task_btf(), false, slot, start);
}

/* Returns whether there was room. */
EXTRA_FUNCTION int send_wait(struct slot *slot, __u32 index, __u64 done_state, __u32 share)
{
	struct wait_record *record;

	if (!(sees_user_code() || extra(holders)) || !slot)
		return false;
	record = ring_record(ring_reserve(sizeof(*record), share));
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
