#include "util/probe/tables.h"

#include <string.h>

#include "util/base/clock.h"

#define GRACE_SLEEP (20 * NS_PER_US)

bool tables_wait_for_handlers(const struct probe *probe)
{
	uint64_t deadline = clock_now() + HANDLER_PATIENCE;

	/* A handler that this does not see must see all that the caller has stored. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (uint32_t i = 0; i < probe_nr_states(probe); i++) {
		const __u64 *sequence = &probe->cpus[i].sequence;
		uint64_t seen = SHARED_LOAD(*sequence);

		for (bool late = false; seen & 1 && SHARED_LOAD(*sequence) == seen;) {
			if (late)
				return false;
			late = clock_now() > deadline;
			clock_sleep(GRACE_SLEEP);
		}
	}
	return true;
}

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

static struct stack_record *stack_at(const struct probe *probe, size_t index)
{
	return (void *)((char *)probe->stacks + index * probe_stack_size(&probe->config));
}

const struct stack_record *tables_stack(const struct probe *probe, uint32_t index)
{
	const struct stack_record *stack;

	if (!probe->config.stack_depth || index >= probe->config.max_entries
							   << probe->config.intervals)
		return NULL;
	stack = stack_at(probe, index);
	return SHARED_LOAD(stack->nr) ? stack : NULL;
}

/* Returns the new entry's index plus one, or 0. */
static uint32_t create_stack(struct probe *probe, const __u64 *frames, uint32_t nr)
{
	uint32_t generation = probe->control->stack_generation, entries = probe->config.max_entries;
	uint64_t index =
		__atomic_fetch_add(&probe->control->stacks_used[generation], 1, __ATOMIC_SEQ_CST);
	struct stack_record *stack;

	if (index >= entries)
		return 0;
	index += (uint64_t)generation * entries;
	stack = stack_at(probe, index);
	memcpy(stack->frames, frames, nr * sizeof(*frames));
	stack->wanted = true;
	SHARED_STORE(stack->nr, nr);
	return (uint32_t)index + 1;
}

/* bpf/core/index.bpf.h describes the index. */
void tables_add_stack(struct probe *probe, const __u64 *frames, uint32_t nr)
{
	size_t mask = probe->config.index_mask;
	__u64 *cells = probe->stack_index + probe->control->stack_generation * (mask + 1), tag = 0;
	uint32_t entry = 0;

	for (uint32_t i = 0; i < nr; i++)
		tag = hash_frame(tag, frames[i]);
	tag >>= 32;
	for (size_t turn = 0; turn <= mask; turn++) {
		__u64 *cell = &cells[(tag + turn) & mask], seen = SHARED_LOAD(*cell);
		const struct stack_record *other;

		if (!seen) {
			entry = entry ?: create_stack(probe, frames, nr);
			if (!entry ||
			    __atomic_compare_exchange_n(cell, &seen, tag << 32 | entry, false,
							__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
				return;
		}
		other = seen >> 32 == tag ? tables_stack(probe, (uint32_t)seen - 1) : NULL;
		if (other && other->nr == nr &&
		    memcmp(other->frames, frames, nr * sizeof(*frames)) == 0)
			return;
	}
}

void tables_renew_stacks(struct probe *probe)
{
	struct probe_control *control = probe->control;
	size_t entries = probe->config.max_entries, cells = (size_t)probe->config.index_mask + 1;
	size_t size = probe_stack_size(&probe->config);
	uint32_t next = !control->stack_generation;

	if (!probe->config.stack_depth || SHARED_LOAD(control->stacks_used[!next]) <= entries / 2)
		return;
	memset((char *)probe->stacks + next * entries * size, 0,
	       MIN(control->stacks_used[next], entries) * size);
	memset(probe->stack_index + next * cells, 0, cells * sizeof(*probe->stack_index));
	control->stacks_used[next] = 0;
	SHARED_STORE(control->stack_generation, next);
}

struct probe_counters tables_counters(const struct probe *probe)
{
	struct probe_counters sum = { 0 };

	for (uint32_t cpu = 0; cpu < probe_nr_states(probe); cpu++) {
		const struct probe_counters *part = &probe->cpus[cpu].counters;

		sum.no_slot += SHARED_LOAD(part->no_slot);
		sum.reentered += SHARED_LOAD(part->reentered);
		sum.unwinds += SHARED_LOAD(part->unwinds);
		sum.shortcuts += SHARED_LOAD(part->shortcuts);
		sum.checked += SHARED_LOAD(part->checked);
		sum.wrong += SHARED_LOAD(part->wrong);
		sum.recognised += SHARED_LOAD(part->recognised);
		sum.untimed += SHARED_LOAD(part->untimed);
	}
	return sum;
}

bool probe_peek(struct probe *probe, uint64_t address, void *value, size_t size)
{
	if (probe_run(probe, "ls_peek", address, size))
		return false;
	memcpy(value, &probe->control->peeked, size);
	return true;
}

uint64_t probe_find_symbol(struct probe *probe, const char *name)
{
	strncpy(probe->control->symbol, name, sizeof(probe->control->symbol) - 1);
	return probe_run(probe, "ls_find_symbol", 0, 0) ? 0 : probe->control->peeked;
}

bool probe_find_owner(struct probe *probe, uint64_t lock, uint32_t type, struct task_ref *owner)
{
	*owner = (struct task_ref){ 0 };
	if (probe_run(probe, "ls_find_owner", lock, type))
		return false;
	*owner = probe->control->found_owner;
	return probe->control->peeked;
}

struct location probe_locate(struct probe *probe, uint64_t address, uint32_t cpu)
{
	if (probe_run(probe, "ls_locate", address, cpu))
		return (struct location){ 0 };
	return *probe->location;
}
