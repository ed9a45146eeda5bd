/*
 * The handlers of lock:contention_begin and lock:contention_end, which pair the two into waits.
 *
 * They run inside the slow path of any lock, often with interrupts off, so they take no lock and
 * call no helper that does. contention_end also runs with the lock held, where its cost lengthens
 * the critical section being measured: it reads the clock and writes one word of the waiter's own
 * slot. Everything else is done in contention_begin, where the task is waiting anyway.
 */
#include "bpf/futex.bpf.h"
#include "bpf/holders.bpf.h"
#include "bpf/origin.bpf.h"
#include "bpf/pairing.h"
#include "bpf/slots.bpf.h"
#include "bpf/stacks.bpf.h"
#include "bpf/tasks.bpf.h"

char LICENSE[] SEC("license") = "GPL"; /* the kernel offers its tracing helpers to no other */

/* A wait's begin and end, and those of an inner lock, lie this close on one stack. */
#define SAME_WAIT_BYTES 2048ULL
/*
 * An inner lock can seem a little higher in the stack than the outer: its slow path may be inlined,
 * and a second tracer that leaves in between takes a frame with it.
 */
#define INNER_SLACK_BYTES 128

static __always_inline __u32 task_owner(struct task_struct *task)
{
	return task->pid ? (__u32)task->pid : OWNER_IDLE | bpf_get_smp_processor_id();
}

static __always_inline __u32 interrupt_owner(void)
{
	return OWNER_INTERRUPT | bpf_get_smp_processor_id();
}

static __always_inline enum relation relate(struct cpu_state *cpu, struct slot *slot, __u32 owner,
					    __u64 lock, __u32 flags)
{
	__u32 type = slot->key.type;
	__u64 rise = cpu->begin_context - slot->frame;
	enum relation relation;

	if (owner & OWNER_INTERRUPT && slot->epoch != (__u32)cpu->epoch)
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

/* A mutex can be between owners at its first begin, and has a sleeping one only at a later one. */
__noinline int note_owner(struct cpu_state *cpu, struct slot *slot, __u32 flags)
{
	if (!slot || !(config.slot_words & KEY_WORDS_OF(owner)))
		return 0;
	if (!slot->key.owner.id)
		describe_owner(&slot->key.owner, owner_of(slot->lock, slot->key.type));
	if (config.holders && !(flags & LOCK_F_SPIN) && TYPE_BIT(slot->key.type % 32) & TYPES_OWNED)
		send_owner(cpu, slot->lock, slot->key.type);
	return 0;
}

/* Returns the owner that a new wait is opened under, 0 if this is no new wait, or -1. */
__noinline int place_wait(struct cpu_state *cpu, __u32 owner, __u64 lock, __u32 flags)
{
	if (!cpu)
		return 0;
	UNROLLED
	for (int level = 0; level < OWNER_LEVELS; level++, owner += OWNER_LEVEL) {
		struct slot *slot = find_slot(owner);

		if (!slot)
			return (int)owner;
		switch (relate(cpu, slot, owner, lock, flags)) {
		case PART_OF_IT:
			if (config.slot_words & KEY_WORDS_OF(owner) && flags == LOCK_F_MUTEX &&
			    lock == slot->lock && !(slot->state & SLOT_IGNORED) &&
			    ONCE(control.enabled))
				note_owner(cpu, slot, flags);
			return 0;
		case REPLACES_IT:
			ONCE(slot->state) = SLOT_FREE;
			return (int)owner;
		default:
			break;
		}
	}
	return -1;
}

__noinline int lock_is_wanted(__u64 lock)
{
	UNROLLED
	for (__u32 i = 0; i < MAX_LOCK_FILTERS && i < config.nr_locks; i++)
		if (lock == config.locks[i])
			return true;
	return false;
}

static __always_inline bool wait_is_wanted(__u64 lock, __u32 flags, __u32 type)
{
	if (!type_is_wanted(config.types, type, flags))
		return false;
	if (scope_has_moments() && !moment_in_scope())
		return false;
	return !config.nr_locks || lock_is_wanted(lock);
}

/*
 * A wait that the filters reject is opened all the same, so that the waits inside its slow path
 * are known for what they are.
 */
static __always_inline void open_wait(void *ctx, struct cpu_state *cpu, int owner, __u64 lock,
				      __u32 flags)
{
	__u32 type = flags < LOCK_FLAG_VALUES ? config.type_of_flags[flags] : LOCK_UNKNOWN;
	bool wanted = wait_is_wanted(lock, flags, type);
	__u64 start = wanted ? bpf_ktime_get_ns() : 0;
	__u32 index = owner > 0 ? claim_slot(cpu, owner) : NO_SLOT;
	struct slot *slot = element(&ls_slots, index);
	__u64 state = open_state(owner);

	if (!slot) {
		/* A mutex's begin without SPIN follows one with it, which has been counted. */
		if (wanted && flags != LOCK_F_MUTEX && ONCE(control.enabled))
			cpu->counters.no_slot++;
		return;
	}
	slot->lock = lock;
	slot->start = start;
	slot->frame = cpu->begin_context;
	slot->epoch = cpu->epoch;
	slot->key.type = type;
	if (wanted && config.row_stacks) {
		slot->key.stack = current_stack(ctx, cpu, !(owner & OWNER_INTERRUPT));
		wanted = stack_is_wanted(cpu, slot->key.stack);
	}
	if (wanted) {
		if (config.slot_words & KEY_WORDS_OF(origin))
			note_origin(ctx, cpu, slot, owner);
		else if (config.slot_words & KEY_WORDS_OF(lock))
			slot->key.lock = lock;
		if (config.slot_words & WAITER_WORDS)
			describe_waiter(&slot->key);
		if (config.slot_words & KEY_WORDS_OF(owner)) {
			slot->key.owner.id = 0;
			note_owner(cpu, slot, flags);
		}
		if (config.user_stacks && !(owner & OWNER_INTERRUPT))
			slot->key.stack |= send_user_stack(index, start);
	} else {
		state |= SLOT_IGNORED;
	}
	state |= (flags & LOCK_F_SPIN) * SLOT_SPINNING;
	/* An exchange, so that all of the above is visible first on any architecture. */
	__sync_lock_test_and_set(&slot->state, state);
}

SEC("tp_btf/contention_begin")
int ls_lock_begin(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	__u64 lock;
	int owner;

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
		owner = (int)task_owner(task);
	} else {
		owner = (int)interrupt_owner();
	}
	if (task_in_scope(task)) {
		lock = address_of((void *)ctx[0], &cpu->cursor);
		if (find_slot(owner))
			owner = place_wait(cpu, owner, lock, ctx[1]);
		if (owner && ONCE(control.enabled))
			open_wait(ctx, cpu, owner, lock, ctx[1]);
	}

	ONCE(cpu->sequence)++;
	return 0;
}

/* Returns whether the end belongs to one of the owner's waits. */
static __always_inline bool close_wait(struct cpu_state *cpu, __u32 owner, __u64 lock, int result)
{
	UNROLLED
	for (int level = 0; level < OWNER_LEVELS; level++, owner += OWNER_LEVEL) {
		struct slot *slot = find_slot(owner);
		__u64 state, ns;

		if (!slot)
			return false;
		if (slot->lock != lock ||
		    ONCE(cpu->end_context) - slot->frame + SAME_WAIT_BYTES > 2 * SAME_WAIT_BYTES)
			continue;

		state = slot->state;
		if (state & SLOT_INNER) {
			state &= ~SLOT_INNER;
		} else if (state & SLOT_IGNORED ||
			   (owner & OWNER_INTERRUPT && slot->epoch != (__u32)cpu->epoch)) {
			state = SLOT_FREE;
		} else {
			ns = bpf_ktime_get_ns() - slot->start;
			/* This clock can step back a little while the kernel is updating it. */
			if ((__s64)ns < 0)
				ns = 0;
			state = ns << SLOT_DURATION_SHIFT | SLOT_DONE;
			if (result < 0)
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
	struct cpu_state *cpu = this_cpu();
	__u64 lock;

	if (!cpu)
		return 0;
	lock = address_of((void *)ctx[0], &cpu->end_context);
	address_of(ctx, &cpu->end_context);
	if (!close_wait(cpu, task_owner(bpf_get_current_task_btf()), lock, (int)ctx[1]))
		close_wait(cpu, interrupt_owner(), lock, (int)ctx[1]);
	return 0;
}

/* Never attached: lockstat runs it once, to learn about itself what the handlers compare with. */
SEC("raw_tp")
int ls_set_up(void *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__s32 nr;

	control.stack_size = address_of((void *)bpf_task_pt_regs(task), &control.peeked) -
			     (__u64)BPF_CORE_READ(task, stack);
	control.known_function = (__u64)BPF_CORE_READ(task, restart_block.fn);
	control.ns_level = BPF_CORE_READ(pid, level);
	return (int)read_upid(pid, control.ns_level, &nr, &control.ns);
}

/* Never attached: reads ctx[1] bytes, at most 8, of the kernel at ctx[0] for lockstat. */
SEC("raw_tp")
int ls_peek(const __u64 *ctx)
{
	__u64 size = ctx[1];

	control.peeked = 0;
	return size > 8 ? -1 : (int)bpf_probe_read_kernel(&control.peeked, size, (void *)ctx[0]);
}
