/*
 * The handlers of lock:contention_begin and lock:contention_end, which pair the two into waits.
 *
 * They run inside the slow path of any lock, often with interrupts off, so they take no lock and
 * call no helper that does. contention_end also runs with the lock held, where its cost lengthens
 * the critical section being measured: it reads the clock and writes one word of the waiter's own
 * slot. Everything else is done in contention_begin, where the task is waiting anyway.
 *
 * With the usual mitigations a call costs as much as forty instructions, so what every wait does
 * is inlined, and only what few do is a function.
 */
#ifndef BPF_SOURCES_CONTENTION_BPF_H
#define BPF_SOURCES_CONTENTION_BPF_H

#include "bpf/core/slots.bpf.h"
#include "bpf/core/waits.bpf.h"

/* A wait's begin and end, and those of an inner lock, lie this close on one stack. */
#define SAME_WAIT_BYTES 2048ULL
/*
 * An inner lock can seem a little higher in the stack than the outer: its slow path may be inlined,
 * and a second tracer that leaves in between takes a frame with it.
 */
#define INNER_SLACK_BYTES 128

static __always_inline enum relation relate(struct cpu_state *cpu, struct slot *slot, __u32 waiter,
					    __u64 lock, __u32 flags)
{
	__u32 type = slot->key.type;
	__u64 rise = cpu->begin_context - slot->frame;
	enum relation relation;

	if (waiter & WAITER_INTERRUPT && slot->epoch != (__u32)cpu->epoch)
		return REPLACES_IT;
	relation = relate_by_lock(&slot->state, type, slot->lock, lock, flags, config.types);
	if (relation != OTHER_LOCK)
		return relation;
	/* Whatever happens during a wait happens deeper in the stack, or on another stack. */
	if (type_only_spins(type))
		return rise < control.stack_size ? REPLACES_IT : INTERRUPTS_IT;
	if (may_be_inner_lock(flags))
		rise -= INNER_SLACK_BYTES;
	return rise < control.stack_size ? REPLACES_IT : PART_OF_IT;
}

/* Returns the waiter that a new wait is opened under, 0 if this is no new wait, or -1. */
__noinline int place_wait(struct cpu_state *cpu, __u32 waiter, __u64 lock, __u32 flags)
{
	if (!cpu)
		return 0;
	UNROLLED
	for (int level = 0; level < WAITER_LEVELS; level++, waiter += WAITER_LEVEL) {
		struct slot *slot = find_slot(waiter);

		if (!slot)
			return (int)waiter;
		switch (relate(cpu, slot, waiter, lock, flags)) {
		case PART_OF_IT:
			if (notes_owners() && flags == LOCK_F_MUTEX && lock == slot->lock &&
			    !(slot->state & SLOT_IGNORED) && ONCE(control.enabled))
				note_owner(cpu, slot, flags);
			return 0;
		case REPLACES_IT:
			ONCE(slot->state) = SLOT_FREE;
			return (int)waiter;
		default:
			break;
		}
	}
	return -1;
}

static __always_inline __u32 type_of_flags(__u32 flags)
{
	return flags < LOCK_FLAG_VALUES ? config.type_of_flags[flags] : LOCK_UNKNOWN;
}

SEC("tp_btf/contention_begin")
int ls_lock_begin(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_LOCKS);
	__u64 lock;
	int waiter;

	if (config.task_scope == SCOPE_ALL_TASKS)
		fetch_for_wait(task);
	if (!cpu || !handler_enter(cpu))
		return 0;
	waiter = (int)current_waiter(ctx, cpu, task);
	if (task_in_scope(task)) {
		if (config.task_scope != SCOPE_ALL_TASKS)
			fetch_for_wait(task);
		lock = address_of((void *)ctx[0], &cpu->cursor);
		if (find_slot(waiter))
			waiter = place_wait(cpu, waiter, lock, ctx[1]);
		if (waiter && ONCE(control.enabled))
			wait_open(ctx, cpu, waiter, lock, type_of_flags(ctx[1]), ctx[1]);
	}
	handler_leave(cpu);
	return 0;
}

/* Whether the wait began about here on the stack. The verifier allows no arithmetic on `ctx`. */
static __always_inline bool began_near(const struct slot *slot, const void *ctx)
{
	__u64 lowest = slot->frame - SAME_WAIT_BYTES, highest = slot->frame + SAME_WAIT_BYTES;

	barrier_var(lowest);
	barrier_var(highest);
	return (__u64)ctx >= lowest && (__u64)ctx <= highest;
}

/* A begin in a task proves that no interrupt on that CPU is still waiting. */
static __always_inline bool is_outlived(const struct slot *slot)
{
	const struct cpu_state *cpu = this_cpu(HANDLERS_OF_LOCKS);

	return cpu && slot->epoch != (__u32)cpu->epoch;
}

/* Returns whether the end belongs to one of the waiter's waits. */
static __always_inline bool end_wait(const __u64 *ctx, __u32 waiter, bool in_interrupt)
{
	UNROLLED
	for (int level = 0; level < WAITER_LEVELS; level++, waiter += WAITER_LEVEL) {
		struct slot *slot = find_slot(waiter);

		if (!slot)
			return false;
		if (slot->lock != ctx[0] || !began_near(slot, ctx))
			continue;

		if (slot->state & SLOT_INNER)
			ONCE(slot->state) = slot->state & ~SLOT_INNER;
		else if (in_interrupt && is_outlived(slot))
			ONCE(slot->state) = SLOT_FREE;
		else
			wait_close(slot, (int)ctx[1] < 0);
		return true;
	}
	return false;
}

SEC("tp_btf/contention_end")
int ls_lock_end(__u64 *ctx)
{
	if (!end_wait(ctx, task_waiter(bpf_get_current_task_btf()), false))
		end_wait(ctx, interrupt_waiter(), true);
	return 0;
}

#endif
