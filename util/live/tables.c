#include "util/live/tables.h"

#include <string.h>

void tables_unmark_tasks(struct probe *probe)
{
	for (size_t i = 0; i < PID_LIMIT / 64; i++)
		if (SHARED_LOAD(probe->tasks[i]))
			SHARED_STORE(probe->tasks[i], 0);
}

void tables_mark_task(struct probe *probe, uint32_t id)
{
	__atomic_fetch_or(&probe->tasks[id / 64], UINT64_C(1) << id % 64, __ATOMIC_SEQ_CST);
}

const struct stack_record *tables_stack(const struct probe *probe, uint32_t index)
{
	const struct stack_record *stack;

	if (!probe->config.stack_depth || index >= probe->config.max_entries
							   << probe->config.intervals)
		return NULL;
	stack = (const void *)((const char *)probe->stacks +
			       index * probe_stack_size(&probe->config));
	return SHARED_LOAD(stack->nr) ? stack : NULL;
}

bool tables_renew_stacks(struct probe *probe)
{
	struct probe_control *control = probe->control;
	size_t entries = probe->config.max_entries, cells = (size_t)probe->config.index_mask + 1;
	size_t size = probe_stack_size(&probe->config);
	uint32_t next = !control->stack_generation;

	if (!probe->config.stack_depth || SHARED_LOAD(control->stacks_used[!next]) <= entries / 2)
		return false;
	memset((char *)probe->stacks + next * entries * size, 0,
	       MIN(control->stacks_used[next], entries) * size);
	memset(probe->stack_index + next * cells, 0, cells * sizeof(*probe->stack_index));
	control->stacks_used[next] = 0;
	SHARED_STORE(control->stack_generation, next);
	return true;
}

struct probe_counters tables_counters(const struct probe *probe)
{
	struct probe_counters sum = { 0 };

	for (uint32_t cpu = 0; cpu < probe->config.nr_cpus; cpu++) {
		const struct probe_counters *part = &probe->cpus[cpu].counters;

		sum.no_slot += SHARED_LOAD(part->no_slot);
		sum.reentered += SHARED_LOAD(part->reentered);
		sum.unwinds += SHARED_LOAD(part->unwinds);
		sum.shortcuts += SHARED_LOAD(part->shortcuts);
		sum.checked += SHARED_LOAD(part->checked);
		sum.wrong += SHARED_LOAD(part->wrong);
	}
	return sum;
}
