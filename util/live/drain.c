#include "util/live/drain.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/live/blame.h"
#include "util/live/tables.h"
#include "util/live/user.h"

#define QUIESCE_SLEEP (20 * NS_PER_US)

static const struct raw_task *intern_task(struct tally *tally, const struct task_ref *ref,
					  int32_t pid, uint64_t seen)
{
	struct raw_task task = { ref->start, ref->id, ref->ns_id, pid, seen, "" };

	memcpy(task.name, ref->comm, sizeof(ref->comm));
	return tally_task(tally, &task);
}

static void note_cgroup(struct drain *drain, uint64_t id)
{
	if (id)
		drain->cgroups_stale |= cgroups_keep(drain->cgroups, id);
}

static void set_owner(struct tally *tally, struct raw_key *raw, const struct task_ref *owner,
		      uint64_t seen)
{
	raw->owner = owner->id ? intern_task(tally, owner, NO_ID, seen) : NULL;
	raw->held_by_readers = !owner->id && owner->start == HELD_BY_READERS;
	raw->overflow |= owner->id && !raw->owner;
}

const struct raw_stack *drain_stack(struct drain *drain, uint32_t number)
{
	const struct stack_record *stack =
		number & STACK_CARRIED ? carried_stack(&drain->carried, number) :
					 tables_stack(drain->probe, (number & STACK_NUMBER) - 1);

	if (!stack)
		return NULL;
	return tally_stack(drain->tally, (const uint64_t *)stack->frames, stack->nr,
			   stack->nr == drain->probe->config.stack_depth);
}

struct raw_key drain_key(struct drain *drain, const struct wait_key *key, uint32_t words,
			 uint64_t seen)
{
	struct raw_key raw = { .kernel_stack = drain_stack(drain, key->stack),
			       .cgroup = key->cgroup,
			       .type = key->type };

	if (words & KEY_WORDS_OF(lock))
		raw.lock = key->lock;
	if (words & KEY_WORDS_OF(owner))
		set_owner(drain->tally, &raw, &key->owner, seen);
	if (words & KEY_WORDS_OF(origin) && (key->origin.home || key->origin.stack)) {
		struct raw_origin origin = { key->origin.home, key->origin.offset,
					     drain_stack(drain, key->origin.stack) };

		raw.origin = tally_origin(drain->tally, &origin);
		raw.overflow |= !raw.origin;
	}
	if (words & KEY_WORDS_OF(thread)) {
		raw.thread = intern_task(drain->tally, &key->thread, key->process.ns_id, seen);
		raw.overflow |= !raw.thread;
	}
	if (words & KEY_WORDS_OF(process.comm)) {
		raw.process = intern_task(drain->tally, &key->process, key->process.ns_id, seen);
		raw.overflow |= !raw.process;
	}
	note_cgroup(drain, key->cgroup);
	if (key->stack & USER_STACK_LOST)
		raw.user_stack = tally_user_stack(drain->tally, NULL, 0, false);
	return raw;
}

void drain_add_wait(struct drain *drain, const struct held_wait *wait, uint32_t waiter)
{
	if (drain->blame && TYPE_BIT(wait->key.type) & (TYPES_OWNED | TYPES_USER))
		blame_add_wait(drain->blame, wait, waiter);
	else
		figures_add_part(tally_figures(drain->tally, &wait->key), wait->ns,
				 wait->ns - wait->charged, wait->end);
}

struct wait_length drain_length_of(uint64_t done_state)
{
	return (struct wait_length){ done_state >> SLOT_DURATION_SHIFT,
				     done_state & SLOT_ABORTED ? WAIT_ABORTED : WAIT_ACQUIRED };
}

struct held_wait drain_kernel_wait(struct drain *drain, const struct wait_key *key, uint64_t start,
				   struct wait_length length)
{
	return (struct held_wait){
		.key = drain_key(drain, key, drain->probe->config.key_words, start),
		.lock = key->lock,
		.start = start,
		.ns = length.ns,
		.owner = key->owner.id,
		.end = length.end,
	};
}

void drain_add_slot(struct drain *drain, size_t index, struct slot *copy, struct wait_length length)
{
	uint64_t charged = carried_recall(&drain->carried, index, copy);
	struct held_wait wait = drain_kernel_wait(drain, &copy->key, copy->start, length);

	if (copy->key.stack & USER_STACK_SENT)
		wait.key.user_stack = user_trace_stack_of(drain->user, index, copy->start,
							  length.end != WAIT_ONGOING);
	/* An end can read the clock just before an interval's, and store its result just after. */
	wait.ns = MAX(wait.ns, charged);
	wait.charged = charged;
	drain_add_wait(drain, &wait, copy->key.thread.id);
}

void drain_add_blocked(struct drain *drain, struct raw_key raw, const struct task_ref *owner,
		       uint64_t ns, bool asleep)
{
	set_owner(drain->tally, &raw, owner, clock_now());
	if (!raw.overflow)
		vec_push(&drain->tally->blocked, (struct raw_blocked){ raw, ns, asleep, 0 });
}

/* A cgroup's path can only be had while it exists. */
static void name_new_cgroups(struct drain *drain)
{
	if (drain->cgroups_stale)
		cgroups_scan(drain->cgroups);
	drain->cgroups_stale = false;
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

void drain_wait_for_handlers(const struct probe *probe)
{
	for (uint32_t cpu = 0; cpu < probe_nr_states(probe); cpu++) {
		const __u64 *sequence = &probe->cpus[cpu].sequence;
		uint64_t seen = SHARED_LOAD(*sequence);

		while (seen & 1 && SHARED_LOAD(*sequence) == seen)
			clock_sleep(QUIESCE_SLEEP);
	}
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
	drain_wait_for_handlers(probe);

	used = MIN(probe->control->rows_used[generation], config->max_entries);
	for (uint32_t i = 0; i < FIRST_SHARED_ROW(*config) + used; i++, rows += size) {
		struct raw_key key = { .type = (uint16_t)(i / BANDS), .overflow = true };

		memcpy(&row, rows, size);
		if (!row.seen)
			continue;
		if (i >= OVERFLOW_ROWS)
			key = drain_key(drain, &row.key, config->key_words, row.seen);
		add_row(tally_figures(drain->tally, &key), &row,
			i < OVERFLOW_ROWS ? i % BANDS : row.key.band);
		memset(rows, 0, size);
	}
	if (used)
		memset(probe->row_index + generation * cells, 0, cells * sizeof(__u64));
	SHARED_STORE(probe->control->rows_used[generation], 0);
}

void drain_slot_if_ended(struct drain *drain, struct slot *slot)
{
	__u64 state = SHARED_LOAD(slot->state);
	struct slot copy;

	if ((state & SLOT_PHASE) != SLOT_DONE ||
	    !__atomic_compare_exchange_n(&slot->state, &state, SLOT_BUSY, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_RELAXED))
		return;
	copy = *slot;
	drain_add_slot(drain, (size_t)(slot - drain->probe->slots), &copy, drain_length_of(state));
	SHARED_STORE(slot->state, SLOT_FREE);
}

void drain_carried(struct drain *drain)
{
	vec_for_each(index, &drain->carried.slots)
		drain_slot_if_ended(drain, &drain->probe->slots[*index]);
	carried_tidy(&drain->carried, drain->probe);
}

void drain_all_but_slots(struct drain *drain)
{
	carried_tidy(&drain->carried, drain->probe);
	drain_rows(drain);
	if (drain->user)
		user_trace_read(drain->user);
	name_new_cgroups(drain);
}

void drain_ended(struct drain *drain)
{
	drain_wait_for_handlers(drain->probe);
	for (size_t i = 0; i <= drain->probe->config.slot_mask; i++) {
		struct slot *slot = &drain->probe->slots[i];

		drain_slot_if_ended(drain, slot);
		if ((SHARED_LOAD(slot->state) & SLOT_PHASE) == SLOT_OPEN)
			note_cgroup(drain, SHARED_LOAD(slot->key.cgroup));
	}
	drain_all_but_slots(drain);
}
