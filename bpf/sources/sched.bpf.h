/*
 * Waits that fire no contention tracepoint, timed where every sleep passes: in the scheduler. A
 * wait lasts from the switch that takes its thread off a CPU to the one that puts it back.
 *
 * Both handlers run with interrupts off, so they are never preempted. They also run under the
 * scheduler's locks, so they take none themselves.
 */
#ifndef BPF_SOURCES_SCHED_BPF_H
#define BPF_SOURCES_SCHED_BPF_H

#include "bpf/core/asleep.bpf.h"
#include "bpf/sources/releases.bpf.h"

#define TASK_IS_EXITING 0x4
#define SIGKILL_BIT	(1ULL << 8)
/* A sleep in a lock's slow path can seem this much higher in the stack than the wait's begin. */
#define SLEEP_SLACK_BYTES 256
#define BUFFER_TAGS	  1024

static __always_inline bool gave_up(const struct slot *slot, struct task_struct *task)
{
	/* A nap is meant to time out. */
	if (slot->key.type == LOCK_USER_SLEEP)
		return false;
	/* A request that is let through is taken off its blocker's list before it is woken. */
	if (slot->key.type == LOCK_FILE && slot->request)
		return !is_empty_list(slot->request + FILE_LOCK_OFFSET(blocked_member));
	if (TYPE_BIT(slot->key.type % 32) & TYPES_USER)
		return slot->waking == WOKEN_IN_VAIN;
	return slot->waking == WOKEN_IN_VAIN &&
	       BPF_CORE_READ(task, pending.signal.sig[0]) & SIGKILL_BIT;
}

/* `state` is the one that the slot is about to get. */
static __always_inline void end_user_wait(struct slot *slot, __u64 state, __u64 now)
{
	if (slot->key.type != LOCK_USER_SLEEP) {
		if (!(state & SLOT_ABORTED))
			slot->key.user.call |= CALL_WOKEN;
	} else if (state == SLOT_FREE && !(slot->state & SLOT_IGNORED) && now > slot->start) {
		/* It was too short for --min-wait, and no filter applies to the other sleeps. */
		count_sleep((slot->key.user.call >> CALL_KIND_SHIFT) % NR_SLEEP_KINDS,
			    now - slot->start);
	}
}

/*
 * For the word of a task that is getting a CPU again. What ls_waking has written to its slot is
 * visible, since the scheduler's own locks order a waking before the switch.
 */
__noinline int end_sleep(__u64 word, __u64 now, __u64 task_address)
{
	struct task_struct *task = (struct task_struct *)task_address;
	struct slot *slot = slot_of_sleep(word);
	__u64 state = SLOT_FREE;

	if (!slot) {
		if (word)
			count_sleep(SLEEP_KIND(word), sleep_length(word, now));
		return 0;
	}
	if (slot->waking == WOKEN_BY_DISK)
		count_sleep(slot->kind % NR_SLEEP_KINDS, now - slot->start);
	else if (!(slot->state & SLOT_IGNORED))
		state = closed_state(slot, now, gave_up(slot, task));
	if (traces_user_locks() && TYPE_BIT(slot->key.type % 32) & TYPES_USER)
		end_user_wait(slot, state, now);
	publish_slot(slot, state);
	return 0;
}

/*
 * For a word that the current task still has as it leaves its CPU, so the switch to it was not
 * seen. The scheduler has noted when that was. Where it has not, the sleep is counted as missed.
 */
__noinline int end_sleep_late(__u64 word, __u64 now)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SCHEDULER);
	struct slot *slot = slot_of_sleep(word);
	__s64 ran = time_on_cpu(bpf_get_current_task_btf());

	if (!cpu || !word)
		return 0;
	if (ran >= 0 && (__u64)ran < (slot ? now - slot->start : sleep_length(word, now)))
		return end_sleep(word, now - ran, bpf_get_current_task());
	cpu->counters.reentered += sleep_is_timed(word);
	if (slot)
		ONCE(slot->state) = SLOT_FREE;
	return 0;
}

/* Returns the time, or 0 if the task had no sleep to end, and so the clock was not read. */
static __always_inline __u64 end_sleeps_of(__u64 *ctx, __u32 thread, bool is_leaving)
{
	struct sleep_line *line = thread ? sleep_line(thread) : NULL;
	__u64 now = 0, word;

	UNROLLED
	for (int way = 0; line && way < SLEEP_WAYS; way++) {
		if (!SLEEP_IS_OF(ONCE(line->words[way]), thread))
			continue;
		now = bpf_ktime_get_ns();
		/* lockstat moves a sleep's start on at the end of an interval. */
		word = __sync_lock_test_and_set(&line->words[way], 0);
		if (is_leaving)
			end_sleep_late(word, now);
		else
			end_sleep(word, now,
				  SLEEP_KIND(word) == SLEEP_IN_SLOT ? word_at((__u64)&ctx[2]) : 0);
	}
	return now;
}

/*
 * Whether the sleep is part of a wait that lock:contention_begin has opened. A sleep higher in the
 * stack proves that the kernel skipped that wait's end, which must not be paired with a later one.
 */
static __always_inline bool is_in_lock_wait(__u32 thread, __u64 sp)
{
	struct slot *slot = uses_source(SOURCE_CONTENTION) ? find_slot(thread) : NULL;

	if (!slot)
		return false;
	if (!type_only_spins(slot->key.type) && sp <= slot->frame + SLEEP_SLACK_BYTES)
		return true;
	ONCE(slot->state) = SLOT_FREE;
	return false;
}

/*
 * Returns the index of the slot that it has claimed, or -1. As one function, this and the next
 * would take more stack than the verifier allows.
 */
EXTRA_FUNCTION int start_user_wait(struct cpu_state *cpu, struct user_call *call, __u32 type,
				   __u32 kind, __u64 now)
{
	struct task_struct *task;
	struct slot *slot;
	int index;

	if (!traces_user_locks() || !cpu || !call)
		return -1;
	task = bpf_get_current_task_btf();
	index = claim_for_sleep(cpu, task->pid, type, now);
	slot = element(&ls_slots, index);
	if (!slot)
		return -1;
	describe_waiter(&slot->key, task);
	describe_user_wait(cpu, slot, index, task, false, call, kind, cpu->begin_context);
	return index;
}

EXTRA_FUNCTION int publish_user_wait(struct cpu_state *cpu, struct user_call *call, __u32 index)
{
	struct slot *slot = traces_user_locks() ? element(&ls_slots, index) : NULL;
	struct task_struct *task;

	if (!cpu || !call || !slot)
		return 0;
	task = bpf_get_current_task_btf();
	add_user_stack(cpu, slot, index, task, false, call);
	publish_sleep(cpu, slot, index, task->pid, 0);
	return 0;
}

static __always_inline bool may_wait_for_disk(const struct slot *slot, struct task_struct *task)
{
	return slot->key.type == LOCK_BIT && BPF_CORE_READ_BITFIELD(task, in_iowait);
}

/* For the wait that cpu->sleep has. It may turn out to be I/O, and is then a sleep of that kind. */
static __always_inline void open_kernel_wait(void *ctx, struct cpu_state *cpu, __u32 kind,
					     __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int index = claim_for_sleep(cpu, task->pid, cpu->sleep.type, now);
	struct slot *slot = element(&ls_slots, index);
	bool name_by_callers;
	__u32 stack;

	if (!slot)
		return;
	slot->kind = kind;
	/* If it has been woken already, nothing will tell that this was not the end of some I/O. */
	if (may_wait_for_disk(slot, task))
		slot->waking = WOKEN_BY_DISK;
	describe_waiter(&slot->key, task);
	name_by_callers = describe_kernel_sleep(cpu, slot, task->pid);
	if (config.stack_depth && (config.row_stacks || name_by_callers)) {
		stack = unwind(ctx, cpu) ? record_stack(cpu) : 0;
		cpu->counters.unwinds++;
		if (!stack_is_wanted(cpu, stack)) {
			publish_slot(slot, SLOT_FREE);
			return;
		}
		slot->key.origin.stack = name_by_callers ? stack : slot->key.origin.stack;
		slot->key.stack = config.row_stacks ? stack : 0;
	}
	if (extra(user_stacks))
		slot->key.user.stack = note_own_stack(cpu, index, now);
	publish_sleep(cpu, slot, index, task->pid, 0);
}

/* A task that has been woken already has left its queue, so its sleep would look like any other. */
static __always_inline bool is_kernel_wait(struct cpu_state *cpu, struct task_struct *task,
					   __u32 state)
{
	if (!uses_source(SOURCE_SLEEPS) || !(state & TASK_UNINTERRUPTIBLE) ||
	    state & TASK_IS_STOPPED)
		return false;
	explain_sleep(cpu, bpf_get_current_task(), cpu->begin_context,
		      BPF_CORE_READ_BITFIELD(task, in_iowait));
	if (cpu->sleep.type == LOCK_UNKNOWN || !(config.types & TYPE_BIT(cpu->sleep.type % 32)))
		return false;
	if (cpu->sleep.type == LOCK_SLEEP && ONCE(task->__state) != state)
		return false;
	return !extra(nr_locks) || lock_is_listed(cpu->sleep.lock);
}

static __always_inline void begin_sleep(void *ctx, __u32 state, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SCHEDULER);
	__u32 kind, type;

	if (!cpu || (scope_has_moments() && !moment_in_scope()) ||
	    is_in_lock_wait(task->pid, address_of(ctx, &cpu->begin_context)))
		return;
	kind = runs_user_code(task) ? kind_of_sleep(task, state) : 0;
	type = wanted_user_type(task, false, state, kind);
	if (type != LOCK_UNKNOWN) {
		if (handler_enter(cpu)) {
			struct user_call call = { 0 };

			publish_user_wait(cpu, &call, start_user_wait(cpu, &call, type, kind, now));
			handler_leave(cpu);
		}
	} else if (is_kernel_wait(cpu, task, state)) {
		if (handler_enter(cpu)) {
			open_kernel_wait(ctx, cpu, kind, now);
			handler_leave(cpu);
		}
	} else if (kind && !add_sleep(task->pid, kind, SLEEP_TIME(now))) {
		cpu->counters.untimed++;
	}
}

SEC("tp_btf/sched_switch")
int ls_switch(__u64 *ctx)
{
	struct task_struct *prev = (struct task_struct *)ctx[1],
			   *next = (struct task_struct *)ctx[2];
	__u32 state = (__u8)ctx[0] ? 0 : ctx[3];
	__u64 now = end_sleeps_of(ctx, next->pid, false);

	end_sleeps_of(ctx, prev->pid, true);
	/* With a signal pending, the task is running again whatever the tracepoint says. */
	if (times_sleeps() && state && !(state & TASK_IS_IDLE) && prev->__state &&
	    ONCE(control.enabled) && task_in_scope(prev))
		begin_sleep(ctx, state, now ?: bpf_ktime_get_ns());
	return 0;
}

/*
 * Whether most of a wait for a buffer was for its I/O, which ends outside any system call. That
 * wakes only the first waiter, and each wakes the next. So its time is kept for the others, in a
 * word whose low bits tell the buffer.
 */
static __always_inline bool waited_for_disk(const struct slot *slot, bool waker_is_in_call)
{
	__u64 hash = hash_word(0, slot->lock) >> 32, now = bpf_ktime_get_ns(), ended;
	__u64 *word = &control.disk_ends[hash / BUFFER_TAGS % DISK_ENDS];

	if (!waker_is_in_call) {
		ONCE(*word) = now - now % BUFFER_TAGS + hash % BUFFER_TAGS;
		return true;
	}
	ended = ONCE(*word);
	return ended % BUFFER_TAGS == hash % BUFFER_TAGS && ended > slot->start / 2 + now / 2;
}

/* Judges how a wait ends from what is waking it: the current task, or an interrupt. */
static __always_inline enum waking
judge_waking(void *ctx, struct cpu_state *cpu, const struct slot *slot, struct task_struct *sleeper)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);
	bool in_task = on_task_stack(ctx, cpu, task);
	bool in_call =
		KNOWS_ARCH && in_task && runs_user_code(task) && (__s64)regs->CALL_NUMBER >= 0;

	if (slot->key.type == LOCK_FILE)
		return in_task ? WOKEN_BY_RELEASE : WOKEN_IN_VAIN;
	/*
	 * A task that exits releases what it held, and only then tells its parent. A 32-bit
	 * program's call has another number, and is far likelier to be a release than a signal.
	 */
	if (TYPE_BIT(slot->key.type % 32) & TYPES_USER)
		return (in_call &&
			(call_releases(regs->CALL_NUMBER, slot->key.type) || !is_64_bit(regs)) &&
			!call_has_returned(regs)) ||
				       (in_task && task->flags & TASK_IS_EXITING &&
					!task->exit_state) ?
			       WOKEN_BY_RELEASE :
			       WOKEN_IN_VAIN;
	if (sleeper->pending.signal.sig[0] & SIGKILL_BIT)
		return WOKEN_IN_VAIN;
	return may_wait_for_disk(slot, sleeper) && waited_for_disk(slot, in_call) ?
		       WOKEN_BY_DISK :
		       WOKEN_BY_RELEASE;
}

/* A waiter for a file lock that queues again wakes those behind it, and a signal wakes anybody. */
static __always_inline bool waker_is_holder(const struct slot *slot, struct task_struct *sleeper)
{
	if (slot->waking != WOKEN_BY_RELEASE || !(TYPE_BIT(slot->key.type % 32) & TYPES_HELD))
		return false;
	if (slot->key.type == LOCK_USER_SLEEP)
		return slot->key.user.call & CALL_ANNOUNCED;
	return slot->key.type != LOCK_FILE ||
	       (slot->request && !blocker_of(blocker_of(slot->request)) &&
		!(sleeper->pending.signal.sig[0] |
		  BPF_CORE_READ(sleeper, signal, shared_pending.signal.sig[0])));
}

/* Without holders, a waking matters only as a sign that the futex is the sleeper's own. */
static __always_inline bool waking_is_wanted(const struct slot *slot, __u32 waker)
{
	return extra(holders) || (extra(hand_offs) && TYPE_BIT(slot->key.type % 32) & TYPES_FUTEX &&
				  !has_waited_on(slot, waker));
}

/* The wait that the tracepoints have opened for a sleeper. lockstat checks that its waker is in an
 * unlock. */
static __always_inline struct slot *queued_wait(__u32 thread)
{
	struct slot *slot =
		extra(holders) && uses_source(SOURCE_CONTENTION) ? find_slot(thread) : NULL;

	/* The waiter may have opened it only just now, on another CPU. */
	if (slot)
		load_barrier();
	return slot && !(slot->state & SLOT_IGNORED) &&
			       TYPE_BIT(slot->key.type % 32) & TYPES_QUEUED ?
		       slot :
		       NULL;
}

SEC("tp_btf/sched_waking")
int ls_waking(__u64 *ctx)
{
	struct task_struct *sleeper = (struct task_struct *)ctx[0];
	__u64 word = find_sleep(sleeper->pid);
	struct slot *timed = slot_of_sleep(word), *slot = timed ?: queued_wait(sleeper->pid);
	struct cpu_state *cpu = slot ? this_cpu(HANDLERS_OF_SCHEDULER) : NULL;
	struct release_facts facts;
	struct task_struct *waker;

	if (!cpu)
		return 0;
	waker = bpf_get_current_task_btf();
	if (timed) {
		slot->waking = judge_waking(ctx, cpu, slot, sleeper);
		if (extra(holders))
			slot->key.user.call |= CALL_SAW_WAKING;
		if (traces_user_locks() && slot->waking == WOKEN_BY_RELEASE)
			note_waker(slot, waker->pid);
		if (!waking_is_wanted(slot, waker->pid) || !waker_is_holder(slot, sleeper))
			return 0;
	}
	facts = (struct release_facts){
		.lock = slot->lock,
		.wait_start = slot->start,
		.slot = word,
		.woken = sleeper->pid,
		.type = slot->key.type,
		.flags = KNOWS_ARCH && timed && call_wakes_one(user_registers(waker)) ?
				 RELEASE_WAKES_ONE :
				 0,
	};
	send_release(ctx, cpu, &facts);
	return 0;
}

#endif
