/*
 * The probe of -J, which makes a task that has waited for a lock keep it longer. It is the only
 * code of lockstat's that changes a workload on purpose, so it is an object of its own, which no
 * other run opens. It has the tracer's tables, for the scope, and writes to none of them.
 */
#define FULL_PROBE 1

#include "bpf/abi/delays.h"
#include "bpf/core/scope.bpf.h"

/* The most that bpf_loop() allows. Reading the clock so often takes far longer than any delay. */
#define SPIN_TURNS (1U << 23)

struct delay_table table SEC(".data.delays");

static long spin_turn(__u32 turn __attribute__((unused)), const __u64 *until)
{
	return bpf_ktime_get_ns() >= *until ? LOOP_STOP : LOOP_ON;
}

__noinline int make_delay(struct delay *delay)
{
	__u64 now = bpf_ktime_get_ns(), until;

	if (!delay || !delay_take_turn(delay, now))
		return 0;
	until = now + delay->ns;
	bpf_loop(SPIN_TURNS, spin_turn, &until, 0);
	return 0;
}

/* It is attached after the tracer's handler, so a delay is no part of its own task's wait. */
SEC("tp_btf/contention_end")
int ls_delay(__u64 *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 lock = ctx[0], mm = (__u64)BPF_CORE_READ(task, mm);
	bool is_own_mmap_lock = lock == MEMBER_AT(mm, struct mm_struct, mmap_lock);

	if ((int)ctx[1] < 0 || !ONCE(control.enabled) || !task_in_scope(task) ||
	    (scope_has_moments() && !moment_in_scope()))
		return 0;
	UNROLLED
	for (int i = 0; i < MAX_DELAYS; i++) {
		struct delay *delay = &table.delays[i];

		if (delay->lock == lock || (delay->lock == OWN_MMAP_LOCK && is_own_mmap_lock))
			return make_delay(delay);
	}
	return 0;
}
