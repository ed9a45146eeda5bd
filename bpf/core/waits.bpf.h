/*
 * Opening and closing a wait, for any source that keeps its waits in slots. Such a source only says
 * when a wait begins and ends; the filters, the key, the rows and the intervals follow from that.
 */
#ifndef BPF_CORE_WAITS_BPF_H
#define BPF_CORE_WAITS_BPF_H

#include "bpf/core/slots.bpf.h"
#include "bpf/locks/holders.bpf.h"
#include "bpf/locks/origin.bpf.h"
#include "bpf/stacks/shortcut.bpf.h"

static __always_inline __u32 task_waiter(struct task_struct *task)
{
	return task->pid ? (__u32)task->pid : WAITER_IDLE | bpf_get_smp_processor_id();
}

static __always_inline __u32 interrupt_waiter(void)
{
	return WAITER_INTERRUPT | bpf_get_smp_processor_id();
}

static __always_inline bool notes_owners(void)
{
	return extra(slot_words) & KEY_WORDS_OF(owner);
}

/* A mutex can be between owners at its first begin, and has a sleeping one only at a later one. */
EXTRA_FUNCTION int note_owner(struct cpu_state *cpu, struct slot *slot, __u32 flags)
{
	__u64 owner;

	if (!slot || !notes_owners())
		return 0;
	owner = owner_of(slot->lock, slot->key.type);
	if (!slot->key.owner.id)
		describe_owner(&slot->key.owner, owner);
	if (!config.holders)
		return 0;
	if (slot->key.type == LOCK_SPINLOCK && config.held_types & TYPE_BIT(LOCK_SPINLOCK))
		watch_spinlock(slot->lock, slot->start);
	if (owner > HELD_BY_READERS) {
		watch_owner(BPF_CORE_READ((struct task_struct *)owner, pid), slot->lock,
			    slot->key.type);
		follow_holder(owner);
	}
	if (!(flags & LOCK_F_SPIN) && TYPE_BIT(slot->key.type % 32) & TYPES_OWNED)
		send_owner(cpu, slot->lock, slot->key.type);
	return 0;
}

/* Fills in the key of a wait that the other filters want. Returns whether its stack is wanted. */
static __always_inline bool describe_wait(void *ctx, struct cpu_state *cpu, struct slot *slot,
					  __u32 waiter)
{
	bool name_by_callers = false;
	__u32 stack;

	if (config.slot_words & WAITER_WORDS)
		describe_waiter(&slot->key, bpf_get_current_task_btf());
	if (config.slot_words & KEY_WORDS_OF(origin))
		name_by_callers = note_origin(cpu, slot, waiter);
	else if (extra(slot_words) & KEY_WORDS_OF(lock))
		slot->key.lock = slot->lock;
	if (!config.stack_depth || !(config.row_stacks || name_by_callers))
		return true;

	stack = current_stack(ctx, cpu, !(waiter & WAITER_INTERRUPT));
	if (name_by_callers)
		slot->key.origin.stack = stack;
	if (config.row_stacks)
		slot->key.stack = stack;
	return stack_is_wanted(cpu, stack);
}

/* Starts to load what wait_open() will need, if the waiter is the task. */
static __always_inline void fetch_for_wait(struct task_struct *task)
{
	struct slot *slot = slot_choice(task->pid, 0);

	if (!slot)
		return;
	fetch(slot->state);
	fetch(control.enabled);
	if (config.slot_words & ~KEY_WORDS_OF(type)) {
		fetch(slot->key.origin.home);
		fetch(slot->origin_tag);
	}
	if (config.slot_words & KEY_WORDS_OF(thread)) {
		fetch(task->start_time);
		fetch(task->comm[0]);
	}
	if (config.slot_words & KEY_WORDS_OF(origin)) {
		fetch(layout.direct_start);
		fetch(layout.cache_name);
		fetch(task->mm);
		fetch(task->files);
	}
}

/*
 * wait_open() goes between these two, so that lockstat can wait for it to finish. A full barrier
 * must follow the first before any table is read: claiming a slot is one. The second releases all
 * that the handler has written.
 */
static __always_inline bool handler_enter(struct cpu_state *cpu)
{
	/* The kernel counts the times that it would have re-entered a program, and skips those. */
	if (cpu->sequence & 1) {
		cpu->counters.reentered++;
		return false;
	}
	ONCE(cpu->sequence)++;
	return true;
}

static __always_inline void handler_leave(struct cpu_state *cpu)
{
	store_release(cpu->sequence, cpu->sequence + 1);
}

/* No helper tells interrupt context, but the stack does. */
static __always_inline __u32 current_waiter(void *ctx, struct cpu_state *cpu,
					    struct task_struct *task)
{
	if (!on_task_stack(ctx, cpu, task))
		return interrupt_waiter();
	cpu->epoch++;
	return task_waiter(task);
}

/*
 * A wait that the filters reject is opened all the same, so that the waits inside its slow path
 * are known for what they are. `flags` are those of lock:contention_begin, or 0.
 */
static __always_inline void wait_open(void *ctx, struct cpu_state *cpu, int waiter, __u64 lock,
				      __u32 type, __u32 flags)
{
	bool wanted = wait_is_wanted(lock, flags, type);
	__u64 start = wanted ? bpf_ktime_get_ns() : 0;
	__u32 index = waiter > 0 ? claim_slot(cpu, waiter) : NO_SLOT;
	struct slot *slot = element(&ls_slots, index);
	__u64 state = open_state(waiter);

	if (!slot) {
		/* A mutex's begin without SPIN follows one with it, which has been counted. */
		if (wanted && flags != LOCK_F_MUTEX && ONCE(control.enabled))
			cpu->counters.no_slot++;
		return;
	}
	if (wanted && config.slot_words & KEY_WORDS_OF(origin))
		fetch_for_origin(cpu, lock);
	settle_slot(cpu, slot, index);
	slot->lock = lock;
	slot->start = start;
	slot->frame = cpu->begin_context;
	slot->epoch = cpu->epoch;
	slot->key.type = type;
	if (sees_user_code())
		slot->key.user = (struct user_key){ 0 };
	if (wanted && describe_wait(ctx, cpu, slot, waiter)) {
		if (notes_owners()) {
			slot->key.owner.id = 0;
			note_owner(cpu, slot, flags);
		}
		if (extra(user_stacks) && !(waiter & WAITER_INTERRUPT) &&
		    !(config.spares_spinners && type_only_spins(type)))
			slot->key.user.stack = note_own_stack(cpu, index, start);
	} else {
		state |= SLOT_IGNORED;
	}
	publish_slot(slot, state | (flags & LOCK_F_SPIN) * SLOT_SPINNING);
}

/* The state in which a wait that has ended stays in its slot, until that is next claimed. */
static __always_inline __u64 closed_state(const struct slot *slot, __u64 now, bool aborted)
{
	__u64 ns = now - slot->start;

	/* This clock can step back a little while the kernel is updating it. */
	if ((__s64)ns < 0)
		ns = 0;
	if (ns < config.min_wait)
		return SLOT_FREE;
	return ns << SLOT_DURATION_SHIFT | SLOT_DONE | (aborted ? SLOT_ABORTED : 0);
}

/*
 * For a slot that find_slot() gave. A plain store will do, which spares the lock's new holder a
 * barrier: the waiter has written nothing since handler_leave(), and the store depends on its
 * loads.
 */
static __always_inline void wait_close(struct slot *slot, bool aborted)
{
	ONCE(slot->state) = slot->state & SLOT_IGNORED ?
				    SLOT_FREE :
				    closed_state(slot, bpf_ktime_get_ns(), aborted);
}

#endif
