/*
 * The threads that were already asleep when the run began. An iterator over all tasks opens their
 * waits, and the scheduler's handler closes those like any other. For a kernel lock, lockstat is
 * sent the sleeper's stack, and works out the caller and the lock from that.
 *
 * At the end of a run by owner, the same iterator finds who holds each user lock by then.
 */
#ifndef BPF_SOURCES_BLOCKED_BPF_H
#define BPF_SOURCES_BLOCKED_BPF_H

#include "bpf/core/asleep.bpf.h"

/* How far into one of the functions that sleep for a lock its call of the scheduler can be. */
#define MUTEX_SLEEP_BYTES     0x60
#define SEMAPHORE_SLEEP_BYTES 0x400

struct {
	struct blocked_record record;
	__u64 words[KERNEL_COPY_BYTES / 8];
	struct user_call call; /* Linux 6.1 has no room for this on the iterator's stack */
} blocked SEC(".data.blocked");

/* A return address may be signed in its upper bits. A false match only costs lockstat a look. */
static __always_inline bool returns_into(__u64 word, enum landmark function, __u32 bytes)
{
	return control.landmarks[function] && (__u32)(word - control.landmarks[function]) < bytes;
}

static long lock_frame_turn(__u32 index, struct sleeper *sleeper)
{
	__u64 word = word_seen(sleeper, index);

	if (!returns_into(word, SLEEPS_FOR_MUTEX, MUTEX_SLEEP_BYTES) &&
	    !returns_into(word, SLEEPS_FOR_SEMAPHORE, SEMAPHORE_SLEEP_BYTES))
		return LOOP_ON;
	sleeper->cpu->found = true;
	return LOOP_STOP;
}

/* Most interruptible sleeps are idle. This picks the few that lockstat should take a look at. */
__noinline int may_wait_for_lock(struct cpu_state *cpu, __u64 task, __u64 sp)
{
	struct sleeper sleeper;

	if (!cpu)
		return false;
	cpu->found = LOCK_WORD(task, struct task_struct, pi_blocked_on) != 0;
	bpf_loop(read_sleeper(&sleeper, cpu, task, sp), lock_frame_turn, &sleeper, 0);
	return (int)ONCE(cpu->found);
}

/* Leaves the reason in cpu->sleep, with LOCK_UNKNOWN for a sleep that may be no wait at all. */
static __always_inline bool may_be_kernel_wait(struct cpu_state *cpu, struct task_struct *task,
					       __u32 state, __u32 kind)
{
	__u64 address = blocked.record.task, sp = blocked.record.sp;

	cpu->sleep = (struct sleep_reason){ 0 };
	if (!uses_source(SOURCE_CONTENTION) || !KNOWS_ARCH || state & TASK_IS_STOPPED)
		return false;
	if (state & TASK_INTERRUPTIBLE)
		return kind != SLEEP_FIRST_CALL + SYS_FUTEX && may_wait_for_lock(cpu, address, sp);
	explain_sleep(cpu, address, sp, BPF_CORE_READ_BITFIELD(task, in_iowait));
	return cpu->sleep.type != LOCK_UNKNOWN;
}

static __always_inline void describe_blocked(struct cpu_state *cpu, struct slot *slot, __u32 index,
					     struct task_struct *task)
{
	__u64 bytes = (__u64)BPF_CORE_READ(task, stack) + control.stack_size + REGISTER_BYTES -
		      blocked.record.sp;

	describe_kernel_sleep(cpu, slot, task->pid);
	barrier_var(bytes);
	if (bytes > KERNEL_COPY_BYTES)
		bytes = KERNEL_COPY_BYTES;
	bpf_probe_read_kernel(blocked.words, bytes, (void *)blocked.record.sp);
	blocked.record.nr_words = bytes / 8;
	slot->key.user.stack = note_stack_under(cpu, task, true, index, slot->start);
}

/*
 * The wait is ignored until the task is known to have slept all through its description. If it has
 * not, the wait is dropped when the task next gets a CPU.
 */
static __always_inline bool open_blocked(struct cpu_state *cpu, struct task_struct *task,
					 __u32 type, __u32 kind, __u64 sleep)
{
	bool is_user = traces_user_locks() && TYPE_BIT(type % 32) & TYPES_USER;
	int index = claim_for_sleep(cpu, task->pid, type, control.since);
	struct slot *slot = element(&ls_slots, index);
	__u64 state = open_state(task->pid | WAITER_ASLEEP);

	if (!slot)
		return false;
	describe_waiter(&slot->key, task);
	if (is_user) {
		describe_user_wait(cpu, slot, index, task, true, &blocked.call, kind,
				   blocked.record.sp);
		add_user_stack(cpu, slot, index, task, true, &blocked.call);
	} else {
		slot->kind = kind;
		describe_blocked(cpu, slot, index, task);
		/* Publishing the slot releases this too. */
		__sync_fetch_and_or(&slot->reach, SLOT_CARRIED);
	}
	blocked.record.slot = index;
	blocked.record.start = slot->start;
	blocked.record.type = type;
	if (publish_sleep(cpu, slot, index, task->pid, SLOT_IGNORED) &&
	    sleep_number(task) == sleep &&
	    __sync_val_compare_and_swap(&slot->state, state | SLOT_IGNORED, state) ==
		    (state | SLOT_IGNORED))
		return true;
	__sync_fetch_and_and(&slot->reach, ~SLOT_CARRIED);
	return false;
}

/* A task that has woken meanwhile has had no end for this sleep, so its word is taken back. */
static __always_inline void time_blocked(struct cpu_state *cpu, struct task_struct *task,
					 __u32 kind, __u64 sleep)
{
	__u64 start = SLEEP_TIME(control.since), word = SLEEP_WORD(task->pid, kind) | start;
	struct sleep_line *line = sleep_line(task->pid);

	if (!add_sleep(task->pid, kind, start)) {
		cpu->counters.untimed++;
	} else if (line && sleep_number(task) != sleep) {
		UNROLLED
		for (int way = 0; way < SLEEP_WAYS; way++)
			__sync_val_compare_and_swap(&line->words[way], word, 0);
	}
}

static __always_inline bool has_lock_wait(__u32 thread)
{
	const struct slot *slot = uses_source(SOURCE_CONTENTION) ? find_slot(thread) : NULL;

	return slot && !(ONCE(slot->state) & SLOT_IGNORED);
}

/* Returns whether there is a record to write. */
static __always_inline bool find_blocked(struct cpu_state *cpu, struct task_struct *task)
{
	__u64 sleep = sleep_number(task);
	__u32 state = ONCE(task->__state), kind, type;

	if (!sleep || !(state & (TASK_IS_ASLEEP | TASK_IS_STOPPED)) || state & TASK_IS_IDLE ||
	    find_sleep(task->pid) || has_lock_wait(task->pid) ||
	    (scope_has_moments() && !task_moment_in_scope(task, false)))
		return false;
	if (KNOWS_ARCH) {
		blocked.record.sp = task->SAVED_STACK_POINTER;
		blocked.record.fp = saved_frame_pointer(task);
	}
	kind = runs_user_code(task) ? kind_of_sleep(task, state) : 0;
	type = wanted_user_type(task, true, state, kind);
	if (type != LOCK_UNKNOWN || may_be_kernel_wait(cpu, task, state, kind))
		return open_blocked(cpu, task, type != LOCK_UNKNOWN ? type : cpu->sleep.type, kind,
				    sleep);
	if (kind && times_sleeps())
		time_blocked(cpu, task, kind, sleep);
	return false;
}

static __always_inline bool find_user_owner(struct cpu_state *cpu, struct task_struct *task)
{
	__u64 sleep = sleep_number(task), word = find_sleep(task->pid);
	const struct slot *slot = slot_of_sleep(word);

	if (!slot || !(TYPE_BIT(slot->key.type % 32) & TYPES_USER))
		return false;
	blocked.record.slot = word;
	blocked.record.start = slot->start;
	describe_call(&blocked.call, task, true, slot->key.type);
	describe_owner(&blocked.record.owner,
		       user_owner(cpu, &blocked.call, task, true, slot->request));
	blocked.record.asleep = sleep && task->__state && sleep_number(task) == sleep;
	return true;
}

/* lockstat reads each record before the next is made, which lets it empty the ring in between. */
SEC("iter.s/task")
int ls_blocked(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct cpu_state *cpu = element(&ls_cpus, 0);
	__u64 bytes;

	if (!task || !cpu || task->exit_state || !task_in_scope(task))
		return 0;
	blocked.record = (struct blocked_record){ .task = address_of(task, &cpu->cursor) };
	if (!(control.since ? find_blocked(cpu, task) :
			      traces_user_locks() && find_user_owner(cpu, task)))
		return 0;
	bytes = sizeof(blocked.record) + ONCE(blocked.record.nr_words) * 8ULL;
	barrier_var(bytes);
	if (bytes <= sizeof(blocked))
		bpf_seq_write(ctx->meta->seq, &blocked, bytes);
	return 0;
}

#endif
