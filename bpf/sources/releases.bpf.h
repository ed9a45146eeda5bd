/* Sending lockstat the stacks of whoever releases a lock that is waited for. */
#ifndef BPF_SOURCES_RELEASES_BPF_H
#define BPF_SOURCES_RELEASES_BPF_H

#include "bpf/feeds/mappings.bpf.h"
#include "bpf/locks/holders.bpf.h"
#include "bpf/stacks/stacks.bpf.h"

static __always_inline bool has_waiters(__u64 lock)
{
	return is_watched(lock) &&
	       (!rwsem_has_count() ||
		LOCK_WORD(lock, struct rw_semaphore, count) & RWSEM_HAS_WAITERS);
}

EXTRA_FUNCTION int send_released(struct cpu_state *cpu, __u64 lock, __u32 type, __u32 stack,
				 __u32 with_user_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_plan plan = { 0 };
	struct hold_record *record;
	__u64 time = bpf_ktime_get_ns();
	int offset;

	if (!cpu)
		return 0;
	if (with_user_stack && mappings_matter(task) && runs_user_code(task) &&
	    is_64_bit(user_registers(task)))
		plan_stack(&plan, cpu, task, false);
	record = reserve_hold(&plan.size, &offset);
	if (!record)
		return 0;
	record->lock = lock;
	record->time = time;
	record->stack = stack;
	record->queue_offset = type == LOCK_RWSEM_WRITE ? rwsem_queue_offset() : 0;
	write_stack(&record->user, &plan, task, false, offset, sizeof(*record));
	ring_commit(&record->head, task, RECORD_RELEASE, sizeof(*record) + plan.size);
	return 0;
}

static __always_inline void send_release(void *ctx, struct cpu_state *cpu, __u64 lock, __u32 type)
{
	bool is_user = TYPE_BIT(type % 32) & TYPES_USER;
	__u32 stack = config.stack_depth && !is_user && unwind(ctx, cpu) ? record_stack(cpu) : 0;

	send_released(cpu, lock, type, stack,
		      (is_user || config.user_stacks) &&
			      on_task_stack(ctx, cpu, bpf_get_current_task_btf()) &&
			      !in_interrupt());
}

#if FULL_PROBE
/* It fires just before the release, for readers too. An interrupt's begin can cut in anywhere. */
SEC("tp_btf/mmap_lock_released")
int ls_mmap_release(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_RELEASES);
	__u64 lock;

	if (!cpu)
		return 0;
	lock = address_of((void *)ctx[0], &cpu->cursor) +
	       bpf_core_field_offset(struct mm_struct, mmap_lock);
	if (!has_waiters(lock))
		return 0;
	__sync_fetch_and_add(&cpu->sequence, 1);
	if (ONCE(control.enabled))
		send_release(ctx, cpu, lock, LOCK_RWSEM_WRITE);
	ONCE(cpu->sequence)++;
	return 0;
}
#endif

#endif
