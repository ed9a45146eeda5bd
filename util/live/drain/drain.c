#include "util/live/drain/drain.h"

#include <string.h>

static const struct raw_task *intern_task(struct drain *drain, const struct task_ref *ref,
					  int32_t pid, uint64_t seen)
{
	struct raw_task task = { ref->start, ref->id, ref->ns_id, pid, seen, "" };

	memcpy(task.name, ref->comm, sizeof(ref->comm));
	return store_task(&drain->sinks.tally->store, &task);
}

void drain_note_cgroup(struct drain *drain, uint64_t id)
{
	if (id)
		drain->cgroups_stale |= cgroups_keep(drain->cgroups, id);
}

void drain_set_owner(struct drain *drain, struct raw_key *key, const struct task_ref *owner,
		     uint64_t seen)
{
	key->owner = owner->id ? intern_task(drain, owner, NO_ID, seen) : NULL;
	key->held_by_readers = !owner->id && owner->start == HELD_BY_READERS;
	key->overflow |= owner->id && !key->owner;
}

const struct raw_stack *drain_stack(struct drain *drain, uint32_t number)
{
	const struct stack_record *stack = tables_stack(drain->probe, (number & STACK_NUMBER) - 1);

	if (!stack)
		return NULL;
	return store_stack(&drain->sinks.tally->store, (const uint64_t *)stack->frames, stack->nr,
			   stack->nr == drain->probe->config.stack_depth);
}

struct key_stacks drain_stacks(struct drain *drain, const struct wait_key *key)
{
	return (struct key_stacks){ drain_stack(drain, key->stack),
				    drain_stack(drain, key->origin.stack) };
}

struct raw_key drain_key(struct drain *drain, const struct wait_key *key, struct key_stacks stacks,
			 uint32_t words, uint64_t seen)
{
	struct raw_key raw = { .kernel_stack = stacks.waiter,
			       .numbers = key->numbers,
			       .type = key->type };
	struct store *store = &drain->sinks.tally->store;

	if (words & KEY_WORDS_OF(lock))
		raw.lock = key->lock;
	if (words & KEY_WORDS_OF(owner))
		drain_set_owner(drain, &raw, &key->owner, seen);
	if (words & KEY_WORDS_OF(origin) && (key->origin.home || key->origin.stack)) {
		raw.origin = store_origin(store, &(struct raw_origin){ key->origin.home,
								       key->origin.offset,
								       stacks.origin });
		raw.overflow |= !raw.origin;
	}
	if (words & KEY_WORDS_OF(thread)) {
		raw.thread = intern_task(drain, &key->thread, key->process.ns_id, seen);
		raw.overflow |= !raw.thread;
	}
	if (words & KEY_WORDS_OF(process.comm)) {
		raw.process = intern_task(drain, &key->process, key->process.ns_id, seen);
		raw.overflow |= !raw.process;
	}
	drain_note_cgroup(drain, key->numbers.cgroup);
	if (key->stack & USER_STACK_LOST)
		raw.user_stack = store_user_stack(store, NULL, 0, false);
	return raw;
}

static void add_row(struct figures *sum, const struct row *row, uint32_t band)
{
	struct bucket buckets[BAND_BUCKETS];
	struct figures figures = {
		.aborted = row->aborted,
		.total = row->total,
		.min = ~row->inverted_min,
		.max = row->max,
		.histogram = { .items = buckets, .nr = BAND_BUCKETS },
	};

	for (uint32_t i = 0; i < BAND_BUCKETS; i++) {
		buckets[i] = (struct bucket){ band * BAND_BUCKETS + i, row->buckets[i] };
		figures.contended += row->buckets[i];
	}
	figures_add(sum, &figures);
}

bool drain_is_due(const struct probe *probe)
{
	const struct probe_control *control = probe->control;

	return SHARED_LOAD(control->rows_used[control->generation]) > probe->config.max_entries / 8;
}

void drain_rows(struct drain *drain)
{
	struct probe *probe = drain->probe;
	const struct probe_config *config = &probe->config;
	uint32_t generation = probe->control->generation;
	size_t cells = (size_t)config->index_mask + 1, size = probe_row_size(config), used;
	char *rows = (char *)probe->rows + generation * size * GENERATION_ROWS(*config);
	struct row row = { 0 };

	SHARED_STORE(probe->control->generation, !generation);
	tables_wait_for_handlers(probe);

	used = MIN(probe->control->rows_used[generation], config->max_entries);
	for (uint32_t i = 0; i < FIRST_SHARED_ROW(*config) + used; i++, rows += size) {
		struct raw_key key = { .type = (uint16_t)(i / BANDS), .overflow = true };

		memcpy(&row, rows, size);
		if (!row.seen)
			continue;
		if (i >= OVERFLOW_ROWS)
			key = drain_key(drain, &row.key, drain_stacks(drain, &row.key),
					config->key_words, row.seen);
		add_row(tally_figures(drain->sinks.tally, &key), &row,
			i < OVERFLOW_ROWS ? i % BANDS : row.key.band);
		memset(rows, 0, size);
	}
	if (used)
		memset(probe->row_index + generation * cells, 0, cells * sizeof(__u64));
	SHARED_STORE(probe->control->rows_used[generation], 0);
}
