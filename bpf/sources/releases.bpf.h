/* Sending lockstat the stacks of whoever releases a lock that is waited for. */
#ifndef BPF_SOURCES_RELEASES_BPF_H
#define BPF_SOURCES_RELEASES_BPF_H

#include "bpf/abi/pairing.h"
#include "bpf/feeds/mappings.bpf.h"
#include "bpf/locks/holders.bpf.h"
#include "bpf/stacks/stacks.bpf.h"

/* A stack takes a microsecond or two, so this keeps their share of a CPU to a few percent. */
#define SPIN_STACK_PERIOD 50000
#define SPIN_STACK_BURST  16

static __always_inline bool has_waiters(__u64 lock)
{
	return is_watched(lock) &&
	       (!rwsem_has_count() ||
		LOCK_WORD(lock, struct rw_semaphore, count) & RWSEM_HAS_WAITERS);
}

EXTRA_FUNCTION int send_released(struct cpu_state *cpu, const struct release_facts *facts,
				 __u32 with_user_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_plan plan = { 0 };
	struct hold_record *record;
	__u64 time = bpf_ktime_get_ns();
	int offset;

	if (!cpu || !facts)
		return 0;
	if (with_user_stack && mappings_matter(task) && runs_user_code(task) &&
	    is_64_bit(user_registers(task)))
		plan_stack(&plan, cpu, task, false);
	record = reserve_hold(&plan.size, &offset);
	if (!record)
		return 0;
	record->facts = *facts;
	record->time = time;
	record->switches = switches_of(task);
	record->queue_offset = facts->type == LOCK_RWSEM_WRITE ? rwsem_queue_offset() : 0;
	describe_task(&record->holder, task);
	write_stack(&record->user, &plan, task, false, offset, sizeof(*record));
	ring_commit(&record->head, task, RECORD_RELEASE, sizeof(*record) + plan.size);
	return 0;
}

/* For a release by the current task. It fills in the rest of the facts. */
static __always_inline void send_release(void *ctx, struct cpu_state *cpu,
					 struct release_facts *facts, bool with_stacks)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_user = TYPE_BIT(facts->type % 32) & TYPES_USER;
	bool in_task = on_task_stack(ctx, cpu, task) && !in_interrupt();

	__sync_fetch_and_add(&cpu->sequence, 1);
	if (ONCE(control.enabled)) {
		if (with_stacks && config.stack_depth && !is_user && unwind(ctx, cpu))
			facts->stack = record_stack(cpu);
		facts->flags |= in_task ? 0 : RELEASE_IN_INTERRUPT;
		send_released(cpu, facts,
			      with_stacks && in_task && (is_user || config.user_stacks));
		if (extra(causes) && in_task && !type_only_spins(facts->type) && !is_followed(task))
			follow_holder(bpf_get_current_task());
	}
	ONCE(cpu->sequence)++;
}

#if FULL_PROBE
/* It fires just before the release, for readers too. An interrupt's begin can cut in anywhere. */
SEC("tp_btf/mmap_lock_released")
int ls_mmap_release(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_RELEASES);
	struct release_facts facts = { .type = LOCK_RWSEM_WRITE };

	if (!cpu)
		return 0;
	facts.lock = address_of((void *)ctx[0], &cpu->cursor) +
		     bpf_core_field_offset(struct mm_struct, mmap_lock);
	if (has_waiters(facts.lock))
		send_release(ctx, cpu, &facts, true);
	return 0;
}

/*
 * Nothing else shows who held a spinlock. The holder still has it here, so in a storm most releases
 * go without their stacks. For the locks that sleep, the wake-up tells as much on any kernel.
 */
SEC("tp_btf/contended_release")
int ls_spin_release(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SPIN_RELEASES);
	struct release_facts facts = { .type = LOCK_SPINLOCK };

	if (!cpu)
		return 0;
	facts.lock = address_of((void *)ctx[0], &cpu->cursor);
	if (is_watched(as_spinlock(facts.lock)))
		send_release(ctx, cpu, &facts,
			     take_ration(cpu, RATION_OF_OTHERS, bpf_ktime_get_ns(),
					 SPIN_STACK_PERIOD, SPIN_STACK_BURST));
	return 0;
}
#endif

#endif
