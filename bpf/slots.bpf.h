/*
 * Where a wait is kept between its begin and its end. An owner has a home slot and a few
 * alternatives. A slot that holds an ended wait is as good as free: whoever claims it adds that
 * wait to its row first, which keeps that work out of contention_end.
 */
#ifndef BPF_SLOTS_BPF_H
#define BPF_SLOTS_BPF_H

#include "bpf/rows.bpf.h"
#include "bpf/user_stack.bpf.h"

#define SLOT_CHOICES 24
#define NO_SLOT	     (~0U)

/* Thread ids come in runs, which fill neighbouring homes, so the alternatives lie far apart. */
static __always_inline __u32 slot_index(__u32 owner, __u32 choice)
{
	__u32 home = owner + owner / PID_LIMIT * 0x9e3779b1U;

	return (home + choice * 0x85ebca6bU) & config.slot_mask;
}

static __always_inline struct slot *slot_choice(__u32 owner, __u32 choice)
{
	return element(&ls_slots, slot_index(owner, choice));
}

static __always_inline __u64 open_state(__u32 owner)
{
	return (__u64)owner << SLOT_OWNER_SHIFT | SLOT_OPEN;
}

static __always_inline bool slot_is_open_for(const struct slot *slot, __u32 owner)
{
	return (ONCE(slot->state) & (~0ULL << SLOT_OWNER_SHIFT | SLOT_PHASE)) == open_state(owner);
}

/* Returns which of the alternatives in reach holds the owner's wait, or 0. */
__noinline int find_alternative(__u32 owner, __u32 reach)
{
	UNROLLED
	for (__u32 choice = 1; choice < SLOT_CHOICES; choice++) {
		const struct slot *slot = reach & 1U << choice ? slot_choice(owner, choice) : NULL;

		if (slot && slot_is_open_for(slot, owner))
			return (int)choice;
	}
	return 0;
}

static __always_inline struct slot *find_slot(__u32 owner)
{
	struct slot *home = slot_choice(owner, 0);
	int choice;

	if (!home || slot_is_open_for(home, owner))
		return home;
	choice = home->reach ? find_alternative(owner, home->reach) : 0;
	return choice ? slot_choice(owner, choice) : NULL;
}

static __always_inline bool is_left_for_reader(struct slot *slot, __u64 state)
{
	return config.intervals && (state & SLOT_PHASE) == SLOT_DONE &&
	       ONCE(slot->reach) & SLOT_CARRIED;
}

/* Returns whether the slot is now the caller's, with any wait that had ended in it accounted. */
static __always_inline bool try_claim(struct cpu_state *cpu, __u32 index)
{
	struct slot *slot = element(&ls_slots, index);
	__u64 state;

	if (!slot)
		return false;
	state = ONCE(slot->state);
	if ((state & SLOT_PHASE) != SLOT_FREE && (state & SLOT_PHASE) != SLOT_DONE)
		return false;
	if (is_left_for_reader(slot, state))
		return false;
	/*
	 * The reader relies on this being a full barrier between the odd cpu_state.sequence and
	 * the reads of control.enabled, control.generation and SLOT_CARRIED.
	 */
	if (__sync_val_compare_and_swap(&slot->state, state, SLOT_BUSY) != state)
		return false;
	if (!ONCE(control.enabled) || is_left_for_reader(slot, state)) {
		ONCE(slot->state) = state;
		return false;
	}
	if ((state & SLOT_PHASE) != SLOT_DONE)
		return true;
	if ((config.user_stacks && slot->key.stack & USER_STACK_SENT) ||
	    (config.holders && TYPE_BIT(slot->key.type % 32) & TYPES_OWNED)) {
		if (send_kernel_wait(slot, index, state))
			return true;
		if (slot->key.stack & USER_STACK_SENT)
			slot->key.stack ^= USER_STACK_SENT | USER_STACK_LOST;
	}
	account_wait(cpu, slot, state);
	return true;
}

__noinline int try_alternative(struct cpu_state *cpu, __u32 owner, __u32 choice)
{
	struct slot *home = slot_choice(owner, 0);

	if (!home || !try_claim(cpu, slot_index(owner, choice)))
		return false;
	if (!(home->reach & 1U << choice))
		__sync_fetch_and_or(&home->reach, 1U << choice);
	return true;
}

/* Returns the alternative that was claimed, or 0. */
__noinline int claim_alternative(struct cpu_state *cpu, __u32 owner)
{
	UNROLLED
	for (__u32 choice = 1; choice < SLOT_CHOICES; choice++)
		if (try_alternative(cpu, owner, choice))
			return (int)choice;
	return 0;
}

/* Returns the index of the slot that was claimed, or NO_SLOT. */
static __always_inline __u32 claim_slot(struct cpu_state *cpu, __u32 owner)
{
	int choice;

	if (try_claim(cpu, slot_index(owner, 0)))
		return slot_index(owner, 0);
	choice = claim_alternative(cpu, owner);
	return choice ? slot_index(owner, choice) : NO_SLOT;
}

#endif
