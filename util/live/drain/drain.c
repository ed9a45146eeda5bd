#include "util/live/drain/drain.h"

#include <string.h>

struct raw_task drain_task(const struct task_ref *ref, int32_t pid, uint64_t seen)
{
	struct raw_task task = { ref->start, ref->id, ref->ns_id, pid, seen, "" };

	memcpy(task.name, ref->comm, sizeof(ref->comm));
	return task;
}

static const struct raw_task *intern_task(struct drain *drain, const struct task_ref *ref,
					  int32_t pid, uint64_t seen)
{
	struct raw_task task = drain_task(ref, pid, seen);

	return store_task(&drain->sinks.tally->store, &task);
}

void drain_note_cgroup(struct drain *drain, uint64_t id)
{
	if (id)
		drain->cgroups_stale |= cgroups_keep(drain->cgroups, id);
}

static void set_owner(struct drain *drain, struct raw_key *key, const struct task_ref *owner,
		      uint64_t seen)
{
	key->owner = owner->id ? intern_task(drain, owner, NO_ID, seen) : NULL;
	key->held_by_readers = !owner->id && owner->start == HELD_BY_READERS;
	key->overflow |= owner->id && !key->owner;
}

const struct raw_stack *drain_stack(struct drain *drain, uint32_t number)
{
	const struct stack_record *stack = tables_stack(drain->probe, number - 1);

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

/* For a wait that the probe has recognised the stack of, or has lost it. */
static struct user_side user_side_of(struct drain *drain, const struct wait_key *key)
{
	struct store *store = &drain->sinks.tally->store;
	struct user_side user = { .type = key->type };
	const struct raw_user_stack *known;

	if (!drain->ring || (!key->user.stack && TYPE_BIT(key->type) & TYPES_KERNEL))
		return user;
	known = recipes_stack(drain->ring->recipes, key->user.stack & STACK_NUMBER);
	if (!known) {
		user.stack = store_user_stack(store, NULL, 0, false);
		return user;
	}
	user.type =
		user_lock_type(&drain->kinds, key->type, key->user.call, known->frames, known->nr);
	user.stack = store_user_stack(store, known->frames, known->nr, known->truncated);
	return user;
}

/* Without its stack, a futex wait or a nap may be for anything. -Y makes whatever it names a lock.
 */
enum sleep_verdict drain_verdict(const struct drain *drain, enum lock_type type, bool has_stack,
				 uint32_t call_flags)
{
	uint32_t bit = TYPE_BIT(type);

	if (drain->request->filters.types & bit)
		return SLEPT_FOR_LOCK;
	if (type == LOCK_FUTEX && !has_stack)
		return SLEPT_UNSURE;
	if (bit & TYPES_FUTEX && !(bit & drain->probe->config.types))
		return bit & TYPES_IDLE ? SLEPT_IDLE : SLEPT_UNWANTED;
	if (type == LOCK_USER_SLEEP && !(call_flags & CALL_ANNOUNCED))
		return has_stack ? SLEPT_OTHERWISE : SLEPT_UNSURE;
	if (bit & TYPES_UNSURE || (type == LOCK_SYSV && !(call_flags & CALL_UNDOES)))
		return SLEPT_UNSURE;
	return SLEPT_FOR_LOCK;
}

/* A pthread lock's waits get none, so that they are not spread over several entries. */
static enum evidence evidence_of(enum lock_type type, uint32_t call_flags)
{
	if (!(TYPE_BIT(type) &
	      ((TYPES_UNSURE & TYPES_FUTEX) | TYPE_BIT(LOCK_FUTEX) | TYPE_BIT(LOCK_SYSV))))
		return EVIDENCE_NONE;
	if (!(call_flags & CALL_WOKEN))
		return EVIDENCE_NOT_WOKEN;
	return call_flags & CALL_HANDED_OVER ? EVIDENCE_HANDED_OVER : EVIDENCE_WOKEN;
}

struct figures *drain_left_out(struct drain *drain, const struct raw_key *key)
{
	if (key->verdict != SLEPT_IDLE)
		return key->verdict == SLEPT_UNWANTED ? &drain->unwanted : NULL;
	drain->idle_types |= TYPE_BIT(key->type);
	return &drain->idle;
}

struct raw_key drain_key(struct drain *drain, const struct wait_key *key, struct key_stacks stacks,
			 const struct user_side *given, uint32_t words, uint64_t seen)
{
	struct user_side user = given ? *given : user_side_of(drain, key);
	struct raw_key raw = {
		.kernel_stack = stacks.waiter,
		.user_stack = user.stack,
		.numbers = key->numbers,
		.type = (uint16_t)user.type,
		.verdict = (uint16_t)drain_verdict(drain, user.type, !user.stack || user.stack->nr,
						   key->user.call),
		.evidence = evidence_of(user.type, key->user.call),
		.sleep_kind = user.type == LOCK_USER_SLEEP ? key->user.call >> CALL_KIND_SHIFT : 0,
	};
	struct store *store = &drain->sinks.tally->store;

	if (drain_left_out(drain, &raw))
		return raw;
	if (TYPE_BIT(raw.type) & TYPES_USER) {
		if (words & KEY_WORDS_OF(lock)) {
			raw.user_lock = user.lock ? store_lock(store, user.lock) : NULL;
			raw.overflow = !raw.user_lock;
		}
		words &= ~LOCK_WORDS;
		if (!user_lock_names_owner(user.type, key->user.call))
			words &= ~KEY_WORDS_OF(owner);
	}
	if (words & KEY_WORDS_OF(lock))
		raw.lock = key->lock;
	if (words & KEY_WORDS_OF(owner))
		set_owner(drain, &raw, &key->owner, seen);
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
	return raw;
}

static void add_row(struct drain *drain, const struct raw_key *key, const struct row *row,
		    uint32_t band)
{
	struct figures *left_out = drain_left_out(drain, key);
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
	if (left_out)
		figures_add(left_out, &figures);
	else
		sinks_add_sum(&drain->sinks, key, &figures);
}

bool drain_is_due(const struct probe *probe)
{
	const struct probe_control *control = probe->control;

	return SHARED_LOAD(control->rows_used[control->generation]) > probe->config.max_entries / 8;
}

static void drain_generation(struct drain *drain, uint32_t generation)
{
	struct probe *probe = drain->probe;
	const struct probe_config *config = &probe->config;
	size_t cells = (size_t)config->index_mask + 1, size = probe_row_size(config);
	size_t used = MIN(probe->control->rows_used[generation], config->max_entries);
	char *rows = (char *)probe->rows + generation * size * GENERATION_ROWS(*config);
	struct row row = { 0 };

	for (uint32_t i = 0; i < FIRST_SHARED_ROW(*config) + used; i++, rows += size) {
		struct raw_key key = { .type = (uint16_t)(i / BANDS), .overflow = true };

		if (!((const struct row *)rows)->seen)
			continue;
		memcpy(&row, rows, size);
		if (i < OVERFLOW_ROWS)
			key.verdict = (uint16_t)drain_verdict(drain, key.type, false, 0);
		else
			key = drain_key(drain, &row.key, drain_stacks(drain, &row.key), NULL,
					config->key_words, row.seen);
		add_row(drain, &key, &row, i < OVERFLOW_ROWS ? i % BANDS : row.key.band);
		memset(rows, 0, size);
	}
	if (used)
		memset(probe->row_index + generation * cells, 0, cells * sizeof(__u64));
	SHARED_STORE(probe->control->rows_used[generation], 0);
}

bool drain_rows(struct drain *drain, bool is_last)
{
	struct probe_control *control = drain->probe->control;
	bool in_time = true;

	/* What an earlier call has left comes first, and needs no switch. */
	for (int turns = 1 + drain->rows_are_left; turns; turns--) {
		if (!drain->rows_are_left)
			SHARED_STORE(control->generation, !control->generation);
		in_time = in_time && tables_wait_for_handlers(drain->probe);
		drain->rows_are_left = !in_time && !is_last;
		if (drain->rows_are_left)
			break;
		drain_generation(drain, !control->generation);
	}
	return in_time;
}
