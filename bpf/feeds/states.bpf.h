/*
 * Following what threads do, and where. These are programs of their own, so that a run without
 * causes does not pay for them. The scheduler's run under its locks, and none takes a lock.
 */
#ifndef BPF_FEEDS_STATES_BPF_H
#define BPF_FEEDS_STATES_BPF_H

#include "bpf/core/asleep.bpf.h"
#include "bpf/feeds/mappings.bpf.h"

/* How many new stacks a CPU may copy in a row. A program that has just started has many. */
#define SLEEP_BURST	 256
#define PREEMPTION_BURST 8

struct place_plan {
	struct state_record state;
	struct stack_plan stack;
	__u64 lock;
};

static __always_inline bool has_user_place(struct task_struct *task)
{
	return mappings_matter(task) && runs_user_code(task) && task->mm->end_code &&
	       is_64_bit(user_registers(task));
}

/* Any kernel frames are in cpu->frames. Returns whether there was room. */
static __always_inline bool send_place(struct cpu_state *cpu, struct place_plan *plan,
				       struct task_struct *task, bool other_task)
{
	__u32 frames = plan->state.nr_frames * 8, copied = plan->stack.size;
	int offset = ring_reserve(sizeof(struct place_record) + copied + frames, RING_FOR_PLACES);
	struct place_record *record = ring_record(offset);

	if (!record)
		return false;
	__builtin_memcpy(&record->state.time, &plan->state.time,
			 sizeof(plan->state) - sizeof(plan->state.head));
	record->lock = plan->lock;
	write_stack(&record->user, &plan->stack, task, other_task, offset, sizeof(*record));
	if (frames && !copy_kernel_stack(offset, sizeof(*record) + copied,
					 address_of(cpu->frames, &cpu->cursor), frames))
		record->state.nr_frames = 0;
	ring_commit(&record->state.head, task, RECORD_STATE, sizeof(*record) + copied + frames);
	return true;
}

/* Sends the state with as much of the current task's stacks as the plan and the ring allow. */
__noinline int send_own_place(struct cpu_state *cpu, struct place_plan *plan)
{
	if (!cpu || !plan)
		return 0;
	if ((plan->stack.size || plan->state.nr_frames) &&
	    send_place(cpu, plan, bpf_get_current_task_btf(), false))
		return 0;
	plan->state.nr_frames = 0;
	plan->state.user_stack = plan->state.user_stack ?: plan->stack.number;
	return send_state(&plan->state);
}

/* Code can be interrupted at any instruction, so such stacks are not worth a recipe. */
static __always_inline void plan_own_place(struct place_plan *plan, struct cpu_state *cpu,
					   struct task_struct *task, bool may_recur)
{
	plan_stack(&plan->stack, cpu, task, !may_recur);
	if (!may_recur)
		plan->stack.test.start.ip = 0;
}

/* For the current task, which is leaving its CPU. */
__noinline int plan_user_place(struct cpu_state *cpu, struct place_plan *plan)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool sleeps;

	if (!cpu || !plan || !has_user_place(task))
		return 0;
	sleeps = plan->state.state >= STATE_IN_IO;
	plan_own_place(plan, cpu, task, sleeps || came_by_system_call(user_registers(task)));
	if (plan->stack.size && !(sleeps ? take_ration(cpu, RATION_OF_SLEEPS, plan->state.time,
						       config.sample_period, SLEEP_BURST) :
					   take_ration(cpu, RATION_OF_PREEMPTIONS, plan->state.time,
						       config.sample_period, PREEMPTION_BURST)))
		plan->stack.size = 0;
	return 0;
}

/* A sleep in a system call that a signal would end is seldom made with a kernel lock held. */
static __always_inline bool wants_kernel_stack(struct cpu_state *cpu, __u32 state, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!config.row_stacks)
		return false;
	if (watched_lock_of(task))
		return true;
	return (state & TASK_UNINTERRUPTIBLE ||
		(state && runs_user_code(task) && (__s64)user_registers(task)->CALL_NUMBER < 0)) &&
	       take_ration(cpu, RATION_OF_KERNEL_STACKS, now, config.sample_period, SLEEP_BURST);
}

static __always_inline void leave_cpu(void *ctx, struct cpu_state *cpu, struct place_plan *plan,
				      __u32 state)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 word = config.places && state ? find_sleep(task->pid) : 0;
	const struct slot *slot = slot_of_sleep(word);

	plan->state.thread = task->pid;
	plan->state.switches = switches_of(task);
	plan->state.event = STATE_LEAVES_CPU;
	plan->state.state = state_off_cpu(state, BPF_CORE_READ_BITFIELD(task, in_iowait));
	if (plan->state.state == STATE_RUNNABLE && is_throttled(task))
		plan->state.state = STATE_THROTTLED;
	if (slot && TYPE_BIT(slot->key.type % 32) & TYPES_USER) {
		plan->state.time = slot->start;
		plan->state.slot = (__u32)word | STATE_IN_SLOT;
	} else if (config.places && handler_enter(cpu)) {
		full_barrier(&cpu->sequence);
		plan_user_place(cpu, plan);
		handler_leave(cpu);
		if (wants_kernel_stack(cpu, state, plan->state.time) && unwind(ctx, cpu))
			plan->state.nr_frames = cpu->nr_frames;
	}
	send_own_place(cpu, plan);
}

/* SCOPE_AS_BEFORE means that the current task is not followed. */
static __always_inline enum state_scope scope_of_current(struct task_struct *task)
{
	if (!task->pid)
		return SCOPE_AS_BEFORE;
	if (!task_in_scope(task) || (scope_has_moments() && !moment_in_scope()))
		return bitmap_has(&ls_followed, task->pid) ? SCOPE_OUTSIDE : SCOPE_AS_BEFORE;
	if (scope_has_moments())
		bitmap_put(&ls_followed, task->pid, true);
	return SCOPE_INSIDE;
}

/* It is attached after ls_switch, so that a wait which begins here has its slot already. */
SEC("tp_btf/sched_switch")
int ls_state_switch(__u64 *ctx)
{
	struct task_struct *prev = (struct task_struct *)ctx[1],
			   *next = (struct task_struct *)ctx[2];
	enum state_scope leaves = scope_of_current(prev);
	bool arrives = is_followed(next);
	struct cpu_state *cpu = leaves || arrives ? this_cpu(HANDLERS_OF_SCHEDULER) : NULL;
	__u32 state = (__u8)ctx[0] ? 0 : ctx[3];
	struct place_plan plan = { 0 };

	if (!cpu || !ONCE(control.enabled))
		return 0;
	plan.state.time = bpf_ktime_get_ns();
	if (arrives) {
		plan.state.thread = next->pid;
		plan.state.switches = switches_of(next);
		plan.state.event = STATE_GETS_CPU;
		plan.state.state = STATE_RUNNING;
		send_state(&plan.state);
	}
	plan.state.scope = leaves;
	/* With a signal pending, or once it has been woken, it is runnable whatever it asked for.
	 */
	if (leaves)
		leave_cpu(ctx, cpu, &plan, state & prev->__state);
	if (leaves && state & TASK_DEAD)
		bitmap_put(&ls_followed, prev->pid, false);
	return 0;
}

SEC("tp_btf/sched_waking")
int ls_state_waking(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	struct state_record woken = { .event = STATE_WOKEN };

	if (!is_followed(task) || !ONCE(control.enabled))
		return 0;
	woken.time = bpf_ktime_get_ns();
	woken.thread = task->pid;
	woken.switches = switches_of(task);
	woken.state = is_throttled(task) ? STATE_THROTTLED : STATE_RUNNABLE;
	send_state(&woken);
	return 0;
}

/*
 * A holder that never sleeps is seen only by sampling. A timer's interrupt, mostly the tick, comes
 * at a moment that the thread has not chosen, and is there anyway.
 */
SEC("tp_btf/hrtimer_expire_entry")
int ls_sample(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_TIMERS);
	struct place_plan plan = { .lock = watched_lock_of(task) };

	plan.state.scope = config.causes ? scope_of_current(task) : SCOPE_AS_BEFORE;
	if (!cpu || !ONCE(control.enabled) || !(plan.lock || plan.state.scope))
		return 0;
	plan.state.time = bpf_ktime_get_ns();
	if (!take_ration(cpu, RATION_OF_SAMPLES, plan.state.time, config.sample_period, 1))
		return 0;
	plan.state.thread = task->pid;
	plan.state.switches = switches_of(task);
	plan.state.event = STATE_SAMPLED;
	plan.state.state = STATE_RUNNING;
	if ((config.places || (plan.lock && config.user_stacks)) && has_user_place(task))
		plan_own_place(&plan, cpu, task, false);
	/* An interrupt of the kernel gets a stack of its own. */
	if ((config.places || plan.lock) && config.row_stacks && !on_task_stack(ctx, cpu, task) &&
	    unwind(ctx, cpu))
		plan.state.nr_frames = cpu->nr_frames;
	send_own_place(cpu, &plan);
	return 0;
}

/* What each thread in scope is doing as the run starts. It writes a byte for each, so that lockstat
 * can empty the ring in between. */
SEC("iter.s/task")
int ls_first_states(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct cpu_state *cpu = element(&ls_cpus, 0);
	struct place_plan plan = { .state = { .state = STATE_RUNNING, .scope = SCOPE_INSIDE } };

	if (!task || !cpu || task->exit_state || !task_in_scope(task) ||
	    (scope_has_moments() && !task_moment_in_scope(task, false)))
		return 0;
	if (scope_has_moments())
		bitmap_put(&ls_followed, task->pid, true);
	plan.state.time = control.since;
	plan.state.thread = task->pid;
	plan.state.switches = switches_of(task);
	if (sleep_number(task))
		plan.state.state =
			state_off_cpu(task->__state, BPF_CORE_READ_BITFIELD(task, in_iowait));
	if (plan.state.state != STATE_RUNNING && config.places && has_user_place(task))
		plan_own_place(&plan, cpu, task, false);
	if (!plan.stack.size || !send_place(cpu, &plan, task, true))
		send_state(&plan.state);
	bpf_seq_write(ctx->meta->seq, &plan.state.state, sizeof(plan.state.state));
	return 0;
}

#endif
