/*
 * Opening a wait for a task that is asleep. The scheduler's handler does this for the current task,
 * and the iterator for those that were asleep before the run. `other_task` tells which.
 */
#ifndef BPF_CORE_ASLEEP_BPF_H
#define BPF_CORE_ASLEEP_BPF_H

#include "bpf/core/sleeps.bpf.h"
#include "bpf/core/waits.bpf.h"
#include "bpf/feeds/paths.bpf.h"
#include "bpf/locks/evidence.bpf.h"
#include "bpf/locks/user_owners.bpf.h"

static __always_inline bool times_sleeps(void)
{
	return uses_source(SOURCE_SLEEPS) || traces_user_locks();
}

/* The enum sleep_kind of a task that runs user code. */
static __always_inline __u32 kind_of_sleep(struct task_struct *task, __u32 state)
{
	struct pt_regs *regs = user_registers(task);
	__u64 number;

	if (state & TASK_IS_STOPPED || is_frozen(task))
		return SLEEP_STOPPED;
	if (!KNOWS_ARCH)
		return SLEEP_OTHER_CALL;
	number = call_number(task, regs);
	if ((__s64)number < 0 || call_has_returned(regs))
		return SLEEP_IN_FAULT;
	if (!is_64_bit(regs))
		return SLEEP_32_BIT;
	return number < NR_SLEEP_KINDS - SLEEP_FIRST_CALL ? SLEEP_FIRST_CALL + number :
							    SLEEP_OTHER_CALL;
}

/* The type of user lock that such a sleep is for, if that is wanted, or else LOCK_UNKNOWN. */
static __always_inline __u32 wanted_user_type(struct task_struct *task, bool other_task,
					      __u32 state, __u32 kind)
{
	__u32 type;

	if (!traces_user_locks() || !(state & TASK_INTERRUPTIBLE) || kind < SLEEP_FIRST_CALL)
		return LOCK_UNKNOWN;
	type = type_of_call(kind - SLEEP_FIRST_CALL, task, other_task);
	return config.types & (type == LOCK_FUTEX ? TYPES_FUTEX :
						    TYPE_BIT(type % 32) & TYPES_USER) ?
		       type :
		       LOCK_UNKNOWN;
}

/* Returns the index of a slot whose key has nothing but its type, or -1. */
__noinline int claim_for_sleep(struct cpu_state *cpu, __u32 thread, __u32 type, __u64 start)
{
	__u32 index = cpu ? claim_slot(cpu, thread | WAITER_ASLEEP) : NO_SLOT;
	struct slot *slot = element(&ls_slots, index);

	if (!cpu || !slot) {
		if (cpu && ONCE(control.enabled))
			cpu->counters.no_slot++;
		return -1;
	}
	settle_slot(cpu, slot, index);
	slot->start = start;
	slot->request = 0;
	slot->waking = WOKEN_BY_RELEASE;
	*(__u64 *)&slot->key = type;
	slot->key.user = (struct user_key){ 0 };
	if (config.slot_words & LOCK_WORDS) {
		slot->key.lock = slot->origin_tag = 0;
		slot->key.origin = (struct lock_origin){ 0 };
	}
	if (notes_owners())
		slot->key.owner = (struct task_ref){ 0 };
	return (int)index;
}

/* Returns whether the wait is now open. The word that leads to the slot comes after its state. */
static __always_inline bool publish_sleep(struct cpu_state *cpu, struct slot *slot, __u32 index,
					  __u32 thread, __u64 flags)
{
	publish_slot(slot, open_state(thread | WAITER_ASLEEP) | flags);
	if (add_sleep(thread, SLEEP_IN_SLOT, index))
		return true;
	publish_slot(slot, SLOT_FREE);
	cpu->counters.no_slot++;
	return false;
}

/* Fills in the lock that cpu->sleep has. Returns whether its origin needs the sleeper's stack. */
__noinline int describe_kernel_sleep(struct cpu_state *cpu, struct slot *slot, __u32 thread)
{
	if (!cpu || !slot)
		return false;
	slot->lock = cpu->sleep.lock;
	if (!(config.slot_words & KEY_WORDS_OF(origin))) {
		slot->key.lock = slot->lock;
		return false;
	}
	if (cpu->sleep.home != HOME_TYPE)
		return slot->lock && note_origin(cpu, slot, thread | WAITER_ASLEEP);
	slot->key.origin.home = HOME_TYPE;
	if (!config.lock_instances)
		return false;
	slot->key.lock = slot->lock;
	if (slot->key.type == LOCK_SOCKET)
		slot->key.origin.stack = record_socket(cpu, slot->lock);
	return false;
}

static __always_inline void send_locked_path(struct task_struct *task, __u32 index, __u64 start)
{
	int offset = ring_reserve(sizeof(struct map_record), RING_FOR_STACKS);
	struct map_record *record = ring_record(offset);

	if (!record)
		return;
	record->start = index;
	record->end = start;
	describe_file(offset, locked_file(task), (__u64)BPF_CORE_READ(task, fs));
	ring_commit(&record->head, task, RECORD_PATH, sizeof(*record));
}

/* For a slot that claim_for_sleep() gave. `call` is room to work in, and the task's kernel stack is
 * in use from `sp` up. */
static __always_inline void describe_user_wait(struct cpu_state *cpu, struct slot *slot,
					       __u32 index, struct task_struct *task,
					       bool other_task, struct user_call *call, __u32 kind,
					       __u64 sp)
{
	describe_call(call, task, other_task, slot->key.type);
	if (call->type == LOCK_USER_SLEEP)
		call->flags = kind << CALL_KIND_SHIFT |
			      (is_epoll(kind - SLEEP_FIRST_CALL) ? CALL_ANNOUNCED : 0);
	if (call->type == LOCK_FILE) {
		find_request(cpu, address_of(task, &cpu->cursor), sp, locked_file(task));
		slot->request = ONCE(cpu->sleep.lock);
		if (config.user_locks)
			send_locked_path(task, index, slot->start);
	}
	slot->lock = lock_of_call(call, task);
	if (config.user_locks)
		slot->key.lock = slot->lock;
	if (config.key_words & KEY_WORDS_OF(owner))
		describe_owner(&slot->key.owner,
			       user_owner(cpu, call, task, other_task, slot->request));
	slot->key.user.call = call->flags;
}

/* Follows describe_user_wait(). */
static __always_inline void add_user_stack(struct cpu_state *cpu, struct slot *slot, __u32 index,
					   struct task_struct *task, bool other_task,
					   const struct user_call *call)
{
	slot->key.user.stack = note_user_stack(cpu, task, other_task, index, slot->start, call);
	if (call->type != LOCK_USER_SLEEP)
		remember_wait(slot, task->pid);
}

#endif
