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
#ifndef BPF_WAITS_BPF_H
#define BPF_WAITS_BPF_H

#include "bpf/holders.bpf.h"
#include "bpf/origin.bpf.h"
#include "bpf/shortcut.bpf.h"
#include "bpf/slots.bpf.h"

/* A wait's begin and end, and those of an inner lock, lie this close on one stack. */
#define SAME_WAIT_BYTES 2048ULL
/*
 * An inner lock can seem a little higher in the stack than the outer: its slow path may be inlined,
 * and a second tracer that leaves in between takes a frame with it.
 */
#define INNER_SLACK_BYTES 128

static __always_inline __u32 task_tenant(struct task_struct *task)
{
	return task->pid ? (__u32)task->pid : TENANT_IDLE | bpf_get_smp_processor_id();
}

static __always_inline __u32 interrupt_tenant(void)
{
	return TENANT_INTERRUPT | bpf_get_smp_processor_id();
}

static __always_inline enum relation relate(struct cpu_state *cpu, struct slot *slot, __u32 tenant,
					    __u64 lock, __u32 flags)
{
	__u32 type = slot->key.type;
	__u64 rise = cpu->begin_context - slot->frame;
	enum relation relation;

	if (tenant & TENANT_INTERRUPT && slot->epoch != (__u32)cpu->epoch)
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

static __always_inline bool notes_owners(void)
{
	return extra(slot_words) & KEY_WORDS_OF(owner);
}

/* A mutex can be between owners at its first begin, and has a sleeping one only at a later one. */
EXTRA_FUNCTION int note_owner(struct cpu_state *cpu, struct slot *slot, __u32 flags)
{
	if (!slot || !notes_owners())
		return 0;
	if (!slot->key.owner.id)
		describe_owner(&slot->key.owner, owner_of(slot->lock, slot->key.type));
	if (config.holders && !(flags & LOCK_F_SPIN) && TYPE_BIT(slot->key.type % 32) & TYPES_OWNED)
		send_owner(cpu, slot->lock, slot->key.type);
	return 0;
}

/* Returns the tenant that a new wait is opened under, 0 if this is no new wait, or -1. */
__noinline int place_wait(struct cpu_state *cpu, __u32 tenant, __u64 lock, __u32 flags)
{
	if (!cpu)
		return 0;
	UNROLLED
	for (int level = 0; level < TENANT_LEVELS; level++, tenant += TENANT_LEVEL) {
		struct slot *slot = find_slot(tenant);

		if (!slot)
			return (int)tenant;
		switch (relate(cpu, slot, tenant, lock, flags)) {
		case PART_OF_IT:
			if (notes_owners() && flags == LOCK_F_MUTEX && lock == slot->lock &&
			    !(slot->state & SLOT_IGNORED) && ONCE(control.enabled))
				note_owner(cpu, slot, flags);
			return 0;
		case REPLACES_IT:
			ONCE(slot->state) = SLOT_FREE;
			return (int)tenant;
		default:
			break;
		}
	}
	return -1;
}

/* Fills in the key of a wait that the other filters want. Returns whether its stack is wanted. */
static __always_inline bool describe_wait(void *ctx, struct cpu_state *cpu, struct slot *slot,
					  __u32 tenant)
{
	bool name_by_callers = false;
	__u32 stack;

	if (config.slot_words & WAITER_WORDS)
		describe_waiter(&slot->key, bpf_get_current_task_btf());
	if (config.slot_words & KEY_WORDS_OF(origin))
		name_by_callers = note_origin(cpu, slot, tenant);
	else if (extra(slot_words) & KEY_WORDS_OF(lock))
		slot->key.lock = slot->lock;
	if (!config.stack_depth || !(config.row_stacks || name_by_callers))
		return true;

	stack = current_stack(ctx, cpu, !(tenant & TENANT_INTERRUPT));
	if (name_by_callers)
		slot->key.origin.stack = stack;
	if (config.row_stacks)
		slot->key.stack = stack;
	return stack_is_wanted(cpu, stack);
}

/*
 * A wait that the filters reject is opened all the same, so that the waits inside its slow path
 * are known for what they are.
 */
static __always_inline void open_wait(void *ctx, struct cpu_state *cpu, int tenant, __u64 lock,
				      __u32 flags)
{
	__u32 type = flags < LOCK_FLAG_VALUES ? config.type_of_flags[flags] : LOCK_UNKNOWN;
	bool wanted = wait_is_wanted(lock, flags, type);
	__u64 start = wanted ? bpf_ktime_get_ns() : 0;
	__u32 index = tenant > 0 ? claim_slot(cpu, tenant) : NO_SLOT;
	struct slot *slot = element(&ls_slots, index);
	__u64 state = open_state(tenant);

	if (!slot) {
		/* A mutex's begin without SPIN follows one with it, which has been counted. */
		if (wanted && flags != LOCK_F_MUTEX && ONCE(control.enabled))
			cpu->counters.no_slot++;
		return;
	}
	settle_slot(cpu, slot, index);
	slot->lock = lock;
	slot->start = start;
	slot->frame = cpu->begin_context;
	slot->epoch = cpu->epoch;
	slot->key.type = type;
	if (wanted && describe_wait(ctx, cpu, slot, tenant)) {
		if (notes_owners()) {
			slot->key.owner.id = 0;
			note_owner(cpu, slot, flags);
		}
		if (extra(user_stacks) && !(tenant & TENANT_INTERRUPT))
			slot->key.stack |= send_user_stack(index, start);
	} else {
		state |= SLOT_IGNORED;
	}
	publish_slot(slot, state | (flags & LOCK_F_SPIN) * SLOT_SPINNING);
}

SEC("tp_btf/contention_begin")
int ls_lock_begin(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	__u64 lock;
	int tenant;

	if (!cpu)
		return 0;
	/* Linux 6.1 and later never re-enter a program, and count that themselves. */
	if (cpu->sequence & 1) {
		cpu->counters.reentered++;
		return 0;
	}
	ONCE(cpu->sequence)++;

	/* No helper tells interrupt context. */
	if (on_task_stack(ctx, cpu, task)) {
		cpu->epoch++;
		tenant = (int)task_tenant(task);
	} else {
		tenant = (int)interrupt_tenant();
	}
	if (task_in_scope(task)) {
		lock = address_of((void *)ctx[0], &cpu->cursor);
		if (find_slot(tenant))
			tenant = place_wait(cpu, tenant, lock, ctx[1]);
		if (tenant && ONCE(control.enabled))
			open_wait(ctx, cpu, tenant, lock, ctx[1]);
	}

	ONCE(cpu->sequence)++;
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
	const struct cpu_state *cpu = this_cpu();

	return cpu && slot->epoch != (__u32)cpu->epoch;
}

/* Returns whether the end belongs to one of the tenant's waits. */
static __always_inline bool close_wait(const __u64 *ctx, __u32 tenant, bool in_interrupt)
{
	UNROLLED
	for (int level = 0; level < TENANT_LEVELS; level++, tenant += TENANT_LEVEL) {
		struct slot *slot = find_slot(tenant);
		__u64 state, ns;

		if (!slot)
			return false;
		if (slot->lock != ctx[0] || !began_near(slot, ctx))
			continue;

		state = slot->state;
		if (state & SLOT_INNER) {
			state &= ~SLOT_INNER;
		} else if (state & SLOT_IGNORED || (in_interrupt && is_outlived(slot))) {
			state = SLOT_FREE;
		} else {
			ns = bpf_ktime_get_ns() - slot->start;
			/* This clock can step back a little while the kernel is updating it. */
			if ((__s64)ns < 0)
				ns = 0;
			state = ns << SLOT_DURATION_SHIFT | SLOT_DONE;
			if ((int)ctx[1] < 0)
				state |= SLOT_ABORTED;
			if (ns < config.min_wait)
				state = SLOT_FREE;
		}
		ONCE(slot->state) = state;
		return true;
	}
	return false;
}

SEC("tp_btf/contention_end")
int ls_lock_end(__u64 *ctx)
{
	if (!close_wait(ctx, task_tenant(bpf_get_current_task_btf()), false))
		close_wait(ctx, interrupt_tenant(), true);
	return 0;
}

#endif
