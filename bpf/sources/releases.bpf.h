/* Sending lockstat the stacks of whoever releases a lock that is waited for. */
#ifndef BPF_SOURCES_RELEASES_BPF_H
#define BPF_SOURCES_RELEASES_BPF_H

#include "bpf/abi/pairing.h"
#include "bpf/core/waits.bpf.h"
#include "bpf/feeds/mappings.bpf.h"
#include "bpf/locks/holders.bpf.h"
#include "bpf/stacks/stacks.bpf.h"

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
					 struct release_facts *facts)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_user = TYPE_BIT(facts->type % 32) & TYPES_USER;
	bool in_task = on_task_stack(ctx, cpu, task) && !in_interrupt();

	/* As handler_enter(), with the full barrier that must follow it. */
	ONCE(cpu->sequence)++;
	full_barrier(&cpu->sequence);
	if (ONCE(control.enabled)) {
		if (config.stack_depth && !is_user && unwind(ctx, cpu))
			facts->stack = record_stack(cpu);
		facts->flags |= in_task ? 0 : RELEASE_IN_INTERRUPT;
		send_released(cpu, facts, in_task && (is_user || config.user_stacks));
		if (extra(causes) && in_task && !type_only_spins(facts->type) && !is_followed(task))
			follow_holder(bpf_get_current_task());
	}
	handler_leave(cpu);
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
		send_release(ctx, cpu, &facts);
	return 0;
}

/*
 * Nothing else shows who held a spinlock. The holder still has it here, so only one that has kept a
 * waiter for long is worth its stacks. For a lock that sleeps, the waking tells as much on any
 * kernel.
 */
SEC("tp_btf/contended_release")
int ls_spin_release(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SPIN_RELEASES);
	struct release_facts facts = { .type = LOCK_SPINLOCK };
	__u64 *word, now;

	if (!cpu)
		return 0;
	facts.lock = address_of((void *)ctx[0], &cpu->cursor);
	word = spin_word(facts.lock);
	facts.wait_start = word ? spinning_since(word, facts.lock) : 0;
	if (!word || !facts.wait_start)
		return 0;
	now = bpf_ktime_get_ns();
	ONCE(*word) = spin_mark(facts.lock, now);
	/* With no queue left, its waiter is one that the tracepoints do not see. */
	if (now > facts.wait_start + SHORTEST_SINGLE_SPIN && int_at(facts.lock) & SPIN_HAS_QUEUE)
		send_release(ctx, cpu, &facts);
	return 0;
}
#endif

#endif
