/*
 * Where a wait is kept between its begin and its end. A waiter has a home slot and a few
 * alternatives. A slot that holds an ended wait is as good as free: whoever claims it adds that
 * wait to its row first, which keeps that work out of contention_end.
 */
#ifndef BPF_CORE_SLOTS_BPF_H
#define BPF_CORE_SLOTS_BPF_H

#include "bpf/abi/pairing.h"
#include "bpf/core/rows.bpf.h"
#include "bpf/stacks/user_stack.bpf.h"

#define SLOT_CHOICES 24
#define NO_SLOT	     (~0U)

/*
 * Thread ids come in runs. Their homes are a few slots apart, or each CPU's prefetcher would take
 * cache lines from the others, and the alternatives lie far beyond the run.
 */
static __always_inline __u32 slot_index(__u32 waiter, __u32 choice)
{
	__u32 home = waiter * 5 + waiter / PID_LIMIT * 0x9e3779b1U;
	/* The verifier decides this, so that the usual index need not wait for a load. */
	__u32 mask = opaque(config.slot_mask) == MIN_SLOTS - 1 ? MIN_SLOTS - 1 : config.slot_mask;

	return (home + choice * 0x85ebca6bU) & mask;
}

static __always_inline struct slot *slot_choice(__u32 waiter, __u32 choice)
{
	return element(&ls_slots, slot_index(waiter, choice));
}

static __always_inline __u64 open_state(__u32 waiter)
{
	return (__u64)waiter << SLOT_WAITER_SHIFT | SLOT_OPEN;
}

static __always_inline bool slot_is_open_for(const struct slot *slot, __u32 waiter)
{
	return (ONCE(slot->state) & (~0ULL << SLOT_WAITER_SHIFT | SLOT_PHASE)) ==
	       open_state(waiter);
}

struct hunt {
	struct cpu_state *cpu;
	__u32 waiter;
	__u32 reach;
};

static long find_turn(__u32 turn, struct hunt *hunt)
{
	__u32 choice = turn + 1, rest = hunt->reach >> choice % 32;
	const struct slot *slot = rest & 1 ? slot_choice(hunt->waiter, choice) : NULL;

	return !rest || (slot && slot_is_open_for(slot, hunt->waiter)) ? LOOP_STOP : LOOP_ON;
}

/* Returns the alternative in reach that holds the waiter's wait, or else any. */
__noinline int find_alternative(__u32 waiter, __u32 reach)
{
	struct hunt hunt = { .waiter = waiter, .reach = reach };

	return (int)bpf_loop(SLOT_CHOICES - 1, find_turn, &hunt, 0);
}

/* A waiter sees its own stores. For another's wait, put a load_barrier() before reading the slot.
 */
static __always_inline struct slot *find_slot(__u32 waiter)
{
	struct slot *slot = slot_choice(waiter, 0);
	__u32 reach;

	if (!slot || slot_is_open_for(slot, waiter))
		return slot;
	reach = slot->reach & ~SLOT_CARRIED;
	slot = reach ? slot_choice(waiter, find_alternative(waiter, reach)) : NULL;
	return slot && slot_is_open_for(slot, waiter) ? slot : NULL;
}

static __always_inline bool is_left_for_reader(struct slot *slot)
{
	return config.carries && ONCE(slot->reach) & SLOT_CARRIED;
}

/* Returns whether the slot is now the caller's, and then leaves its old state in `cpu`. */
static __always_inline bool try_claim(struct cpu_state *cpu, __u32 index)
{
	struct slot *slot = element(&ls_slots, index);
	__u64 state;

	if (!slot)
		return false;
	state = ONCE(slot->state);
	if ((state & SLOT_PHASE) != SLOT_FREE && (state & SLOT_PHASE) != SLOT_DONE)
		return false;
	if (is_left_for_reader(slot))
		return false;
	/*
	 * The reader relies on this being a full barrier between the odd cpu_state.sequence and
	 * the reads of control.enabled, control.generation and SLOT_CARRIED.
	 */
	if (__sync_val_compare_and_swap(&slot->state, state, SLOT_BUSY) != state)
		return false;
	if (!ONCE(control.enabled) || is_left_for_reader(slot)) {
		ONCE(slot->state) = state;
		return false;
	}
	cpu->displaced = state;
	return true;
}

/* Leaves the slot's index plus one in cpu->found. */
static long claim_turn(__u32 turn, struct hunt *hunt)
{
	struct slot *home = slot_choice(hunt->waiter, 0);
	__u32 choice = (turn + 1) % 32, index = slot_index(hunt->waiter, choice);

	if (!home || !try_claim(hunt->cpu, index))
		return LOOP_ON;
	/* This needs no order of its own, since publish_slot() follows. */
	if (!(home->reach & 1U << choice))
		__sync_fetch_and_or(&home->reach, 1U << choice);
	hunt->cpu->found = index + 1;
	return LOOP_STOP;
}

/* Returns the index of the slot that was claimed, or NO_SLOT. Call settle_slot() next. */
static __always_inline __u32 claim_slot(struct cpu_state *cpu, __u32 waiter)
{
	__u32 home = slot_index(waiter, 0);
	struct hunt hunt = { .cpu = cpu, .waiter = waiter };

	if (try_claim(cpu, home))
		return home;
	cpu->found = 0;
	bpf_loop(SLOT_CHOICES - 1, claim_turn, &hunt, 0);
	return ONCE(cpu->found) - 1;
}

/* How full the ring may be for a wait to be sent by itself, or 0 if a row will do for it. */
static __always_inline __u32 ring_share_of(const struct slot *slot, __u64 done_state)
{
	bool is_held = extra(held_types) & TYPE_BIT(slot->key.type % 32);
	bool is_long = done_state >> SLOT_DURATION_SHIFT >= SHORTEST_SINGLE_SPIN;

	if ((sees_user_code() && slot->key.user.stack & USER_STACK_SENT) ||
	    (is_held && !type_only_spins(slot->key.type)) ||
	    (is_long && (is_held || extra(singles))))
		return RING_FOR_WAITS;
	return extra(singles) == SINGLES_ALL ? RING_FOR_TIMELINE : 0;
}

/* Passes on the wait that had ended in a slot that has just been claimed, if there was one. */
static __always_inline void settle_slot(struct cpu_state *cpu, struct slot *slot, __u32 index)
{
	__u64 state = ONCE(cpu->displaced);
	__u32 share;

	if ((state & SLOT_PHASE) != SLOT_DONE)
		return;
	share = ring_share_of(slot, state);
	if (share) {
		if (send_wait(slot, index, state, share))
			return;
		if (slot->key.user.stack & USER_STACK_SENT)
			slot->key.user.stack =
				slot->key.user.stack & STACK_NUMBER ?: USER_STACK_LOST;
	}
	account_wait(cpu, slot, state);
}

/*
 * Makes all that has been written to a slot visible, and then its new state. Freeing one needs this
 * too, or a late store could land in the next wait. Whoever claims the slot acquires it.
 */
static __always_inline void publish_slot(struct slot *slot, __u64 state)
{
	store_release(slot->state, state);
}

#endif
