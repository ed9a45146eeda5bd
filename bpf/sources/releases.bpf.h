/* Sending lockstat the stack of whoever releases an mmap_lock that is waited for. */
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

static __always_inline void send_release(void *ctx, struct cpu_state *cpu, __u64 lock)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 time = bpf_ktime_get_ns();
	__u32 size = 0, stack = unwind(ctx, cpu) ? record_stack(cpu) : 0;
	struct hold_record *record;
	int offset;

	if (config.user_stacks && mappings_matter(task) && runs_user_code(task) &&
	    is_64_bit(user_registers(task)) && on_task_stack(ctx, cpu, task))
		size = stack_copy_size(task);
	record = reserve_hold(&size, &offset);
	if (!record)
		return;
	record->lock = lock;
	record->time = time;
	record->stack = stack;
	record->queue_offset = rwsem_queue_offset();
	if (size)
		copy_stack(&record->user, task, false, offset, sizeof(*record), size);
	ring_commit(&record->head, task, RECORD_RELEASE, sizeof(*record) + size);
}

/* It fires just before the release, for readers too. An interrupt's begin can cut in anywhere. */
SEC("tp_btf/mmap_lock_released")
int ls_mmap_release(__u64 *ctx)
{
	struct cpu_state *cpu = element(&ls_cpus, config.nr_cpus + bpf_get_smp_processor_id());
	__u64 lock;

	if (!cpu)
		return 0;
	lock = address_of((void *)ctx[0], &cpu->cursor) +
	       bpf_core_field_offset(struct mm_struct, mmap_lock);
	if (!has_waiters(lock))
		return 0;
	__sync_fetch_and_add(&cpu->sequence, 1);
	if (ONCE(control.enabled))
		send_release(ctx, cpu, lock);
	ONCE(cpu->sequence)++;
	return 0;
}

#endif
