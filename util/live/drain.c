#include "util/live/drain.h"

#include <string.h>

#include "bpf/pairing.h"
#include "util/base/clock.h"
#include "util/live/blame.h"
#include "util/live/user.h"

#define QUIESCE_SLEEP (20 * NS_PER_US)
/* Long enough for a waiter whose lock has been released to reach its contention_end. */
#define HANDOVER_TIME (20 * NS_PER_MS)
/* For a contention_end that has read its slot's state to write it. */
#define END_TIME     NS_PER_MS
#define LOCK_SAMPLES 8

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
		probe_stack(drain->probe, (number & ~(USER_STACK_SENT | USER_STACK_LOST)) - 1);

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

static struct raw_key key_of_slot(struct drain *drain, const struct slot *slot, size_t index)
{
	struct raw_key key =
		drain_key(drain, &slot->key, drain->probe->config.key_words, slot->start);

	if (slot->key.stack & USER_STACK_SENT)
		key.user_stack = user_trace_stack_of(drain->user, index, slot->start);
	return key;
}

static void add_wait(struct drain *drain, const struct raw_key *raw, const struct wait_key *key,
		     uint64_t start, uint64_t ns, enum wait_end end)
{
	if (drain->blame && TYPE_BIT(raw->type) & TYPES_OWNED)
		blame_add_wait(
			drain->blame,
			&(struct held_wait){ *raw, key->lock, start, ns, key->owner.id, end },
			key->thread.id);
	else
		figures_add_wait(tally_figures(drain->tally, raw), ns, end);
}

void drain_add_ended(struct drain *drain, const struct raw_key *raw, const struct wait_key *key,
		     uint64_t start, uint64_t state)
{
	add_wait(drain, raw, key, start, state >> SLOT_DURATION_SHIFT,
		 state & SLOT_ABORTED ? WAIT_ABORTED : WAIT_ACQUIRED);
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

/* Returns once every contention_begin that was running has finished. They never block. */
static void wait_for_handlers(const struct probe *probe)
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
	size_t fixed = OVERFLOW_ROWS + (size_t)config->nr_cpus * CACHE_ROWS;
	size_t cells = (size_t)config->index_mask + 1, used;
	struct row *rows = probe->rows + generation * (fixed + config->max_entries);

	SHARED_STORE(probe->control->generation, !generation);
	wait_for_handlers(probe);

	used = MIN(probe->control->rows_used[generation], config->max_entries);
	for (uint32_t i = 0; i < fixed + used; i++) {
		struct raw_key key = { .type = (uint16_t)(i / BANDS), .overflow = true };
		struct row *row = &rows[i];

		if (!row->seen)
			continue;
		if (i >= OVERFLOW_ROWS)
			key = drain_key(drain, &row->key, config->key_words, row->seen);
		add_row(tally_figures(drain->tally, &key), row,
			i < OVERFLOW_ROWS ? i % BANDS : row->key.band);
		memset(row, 0, sizeof(*row));
	}
	if (used)
		memset(probe->row_index + generation * cells, 0, cells * sizeof(__u64));
	SHARED_STORE(probe->control->rows_used[generation], 0);
}

static void take_if_ended(struct drain *drain, struct slot *slot)
{
	__u64 state = SHARED_LOAD(slot->state);
	struct raw_key key;

	if ((state & SLOT_PHASE) != SLOT_DONE ||
	    !__atomic_compare_exchange_n(&slot->state, &state, SLOT_BUSY, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_RELAXED))
		return;
	key = key_of_slot(drain, slot, (size_t)(slot - drain->probe->slots));
	drain_add_ended(drain, &key, &slot->key, slot->start, state);
	SHARED_STORE(slot->state, SLOT_FREE);
}

void drain_ended(struct drain *drain)
{
	wait_for_handlers(drain->probe);
	for (size_t i = 0; i <= drain->probe->config.slot_mask; i++) {
		struct slot *slot = &drain->probe->slots[i];

		take_if_ended(drain, slot);
		if ((SHARED_LOAD(slot->state) & SLOT_PHASE) == SLOT_OPEN)
			note_cgroup(drain, SHARED_LOAD(slot->key.cgroup));
	}
	drain_rows(drain);
	if (drain->user)
		user_trace_read(drain->user);
	name_new_cgroups(drain);
}

/* Whether the slot still holds the open wait that was copied from it. */
static bool still_open(const struct slot *slot, const struct slot *copy)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return (SHARED_LOAD(slot->state) & SLOT_PHASE) == SLOT_OPEN &&
	       SHARED_LOAD(slot->start) == copy->start;
}

/* These locks start with a word that is zero when nobody holds them or waits for them. */
static bool lock_is_free(struct probe *probe, const struct slot *wait)
{
	static const size_t word_size[NR_KERNEL_LOCK_TYPES] = {
		[LOCK_SPINLOCK] = 4,   [LOCK_RWLOCK_READ] = 8, [LOCK_RWLOCK_WRITE] = 8,
		[LOCK_RWSEM_READ] = 8, [LOCK_RWSEM_WRITE] = 8, [LOCK_MUTEX] = 8,
	};
	size_t size = word_size[wait->key.type];
	uint64_t word = 0;

	for (int i = 0; size && i < LOCK_SAMPLES; i++)
		if (!probe_peek(probe, wait->lock, &word, size) || !word)
			return true;
	return false;
}

/* Whether a wait is open only because the kernel skipped its contention_end. */
static bool is_phantom(struct probe *probe, const struct slot *slot, const struct slot *copy)
{
	uint32_t owner = (uint32_t)(copy->state >> SLOT_OWNER_SHIFT);
	bool over = lock_is_free(probe, copy);

	if (owner & OWNER_INTERRUPT)
		over |= (uint32_t)SHARED_LOAD(probe->cpus[owner & OWNER_ID_MASK].epoch) !=
			copy->epoch;
	/* A real wait that has only just been granted its lock looks the same, but soon ends. */
	for (uint64_t until = clock_now() + HANDOVER_TIME; over && clock_now() < until;) {
		if (!still_open(slot, copy))
			return false;
		clock_sleep(QUIESCE_SLEEP);
	}
	return over;
}

/* The owner may well have changed since the wait began. */
static void note_blocked(struct drain *drain, const struct slot *slot, const struct slot *copy,
			 uint64_t now)
{
	const struct wait_key *key = &copy->key;
	struct task_ref owner;
	bool asleep = probe_find_owner(drain->probe, copy->lock, key->type, &owner);

	/* A lock that has been handed to its waiter blocks nobody. */
	if (!type_only_spins(key->type) && still_open(slot, copy) &&
	    (asleep || owner.id != key->thread.id))
		drain_add_blocked(
			drain, drain_key(drain, key, drain->probe->config.slot_words, copy->start),
			&owner, now - copy->start, asleep);
}

void drain_unfinished(struct drain *drain, bool ends_were_missed)
{
	struct probe *probe = drain->probe;
	uint64_t now = clock_now();

	for (size_t i = 0; i <= probe->config.slot_mask; i++) {
		struct slot *slot = &probe->slots[i], copy;
		__u64 state = SHARED_LOAD(slot->state);
		bool phantom;

		if ((state & SLOT_PHASE) != SLOT_OPEN || state & SLOT_IGNORED) {
			take_if_ended(drain, slot);
			continue;
		}
		copy = *slot;
		copy.state = state;
		phantom = ends_were_missed && is_phantom(probe, slot, &copy);
		if (!still_open(slot, &copy)) {
			take_if_ended(drain, slot);
		} else if (!phantom && copy.start + probe->config.min_wait <= now) {
			struct raw_key key = key_of_slot(drain, &copy, i);

			add_wait(drain, &key, &copy.key, copy.start, now - copy.start,
				 WAIT_UNFINISHED);
			if (probe->config.key_words & KEY_WORDS_OF(owner))
				note_blocked(drain, slot, &copy, now);
		}
	}
	name_new_cgroups(drain);
}

/* Returns whether there were any. */
static bool ignore_open_waits(struct probe *probe)
{
	bool found = false;

	for (size_t i = 0; i <= probe->config.slot_mask; i++) {
		__u64 *word = &probe->slots[i].state;
		__u64 state = SHARED_LOAD(*word);

		if ((state & SLOT_PHASE) != SLOT_OPEN || state & SLOT_IGNORED)
			continue;
		__atomic_compare_exchange_n(word, &state, state | SLOT_IGNORED, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
		found = true;
	}
	return found;
}

void drain_disown(struct drain *drain)
{
	/* Handlers store a state without an exchange, so one that is running may undo the mark. */
	while (ignore_open_waits(drain->probe)) {
		wait_for_handlers(drain->probe);
		clock_sleep(END_TIME);
	}
	drain_ended(drain);
}
