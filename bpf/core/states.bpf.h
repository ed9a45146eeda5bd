/*
 * Telling lockstat what a thread is doing, for the causes of waits. Nothing shows that a thread has
 * taken a lock, so all those in scope are followed, and any other once it has held up a wait.
 */
#ifndef BPF_CORE_STATES_BPF_H
#define BPF_CORE_STATES_BPF_H

#include "bpf/core/features.bpf.h"
#include "bpf/core/ring.bpf.h"

#define TASK_INTERRUPTIBLE   0x0001
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_IS_ASLEEP	     0x1003 /* either of those, or waiting for a spinlock on PREEMPT_RT */
#define TASK_IS_STOPPED	     0x800c /* stopped, traced or frozen */
#define TASK_IS_IDLE	     0x04c0 /* parked, dead, or a kernel thread with no work */
#define TASK_DEAD	     0x0080

SHARED_ARRAY(ls_followed, sizeof(__u64));

static __always_inline bool is_followed(struct task_struct *task)
{
	return task->pid && ((!scope_has_moments() && task_in_scope(task)) ||
			     bitmap_has(&ls_followed, task->pid));
}

static __always_inline __u32 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* For a task that has no CPU. `state` is the kernel's. */
static __always_inline enum thread_state state_off_cpu(__u32 state, bool in_iowait)
{
	if (!(state & (TASK_IS_ASLEEP | TASK_IS_STOPPED | TASK_IS_IDLE)))
		return STATE_RUNNABLE;
	return in_iowait ? STATE_IN_IO : STATE_ASLEEP;
}

/*
 * Whether this CPU may do that work now. It may once in each period on average, and can save up for
 * `burst` times in a row.
 */
static __always_inline bool take_ration(struct cpu_state *cpu, enum ration ration, __u64 now,
					__u64 period, __u32 burst)
{
	__u64 until = cpu->rationed_until[ration];

	if (until > now + (burst - 1) * period)
		return false;
	cpu->rationed_until[ration] = (until > now ? until : now) + period;
	return true;
}

/* Sends all of a record but its head. */
EXTRA_FUNCTION int send_state(const struct state_record *state)
{
	struct state_record *record;

	if (!extra(causes) || !state)
		return 0;
	record = ring_record(ring_reserve(sizeof(*record), RING_FOR_STATES));
	if (!record) {
		__sync_fetch_and_add(&ring_control.dropped_states, 1);
		return 0;
	}
	__builtin_memcpy(&record->time, &state->time, sizeof(*state) - sizeof(state->head));
	ring_stamp(&record->head, RECORD_STATE, sizeof(*record));
	return 0;
}

/*
 * Starts to follow the task at that address, which is not trusted, unless that is done already. The
 * bit must be seen before the state is read, or a switch in between would be in neither.
 */
EXTRA_FUNCTION int follow_holder(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct state_record seen = { .thread = BPF_CORE_READ(task, pid), .state = STATE_RUNNING };

	if (!extra(causes) || !seen.thread || bitmap_has(&ls_followed, seen.thread))
		return 0;
	bitmap_put(&ls_followed, seen.thread, true);
	load_barrier();
	seen.time = bpf_ktime_get_ns();
	seen.switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
	if (!BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		seen.state = state_off_cpu(BPF_CORE_READ(task, __state),
					   BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait));
	return send_state(&seen);
}

#endif
