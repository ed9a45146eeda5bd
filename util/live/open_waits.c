#include "util/live/open_waits.h"

#include "bpf/pairing.h"
#include "util/base/clock.h"

#define WATCH_SLEEP (20 * NS_PER_US)
/* Long enough for a waiter whose lock has been released to reach its contention_end. */
#define HANDOVER_TIME (20 * NS_PER_MS)
/* For a contention_end that has read its slot's state to write it. */
#define END_TIME     NS_PER_MS
#define LOCK_SAMPLES 8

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
	uint32_t tenant = (uint32_t)(copy->state >> SLOT_TENANT_SHIFT);
	bool over = lock_is_free(probe, copy);

	if (tenant & TENANT_INTERRUPT)
		over |= (uint32_t)SHARED_LOAD(probe->cpus[tenant & TENANT_ID_MASK].epoch) !=
			copy->epoch;
	/* A real wait that has only just been granted its lock looks the same, but soon ends. */
	for (uint64_t until = clock_now() + HANDOVER_TIME; over && clock_now() < until;) {
		if (!still_open(slot, copy))
			return false;
		clock_sleep(WATCH_SLEEP);
	}
	return over;
}

/* The owner may well have changed since the wait began. */
static void note_blocked(struct drain *drain, const struct slot *slot, const struct slot *copy,
			 uint64_t now)
{
	const struct wait_key *key = &copy->key;
	struct task_ref owner;
	bool asleep;

	if (type_only_spins(key->type))
		return;
	asleep = probe_find_owner(drain->probe, copy->lock, key->type, &owner);
	/* A lock that has been handed to its waiter blocks nobody. */
	if (still_open(slot, copy) && (asleep || owner.id != key->thread.id))
		drain_add_blocked(
			drain, drain_key(drain, key, drain->probe->config.slot_words, copy->start),
			&owner, now - copy->start, asleep);
}

static bool is_wanted_and_open(uint64_t state)
{
	return (state & SLOT_PHASE) == SLOT_OPEN && !(state & SLOT_IGNORED);
}

static void ignore(struct slot *slot, __u64 state)
{
	__atomic_compare_exchange_n(&slot->state, &state, state | SLOT_IGNORED, false,
				    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

/* A begin writes the start first and the state last, so one start on both sides proves the copy. */
static bool copy_open_wait(const struct slot *slot, struct slot *copy)
{
	uint64_t start = SHARED_LOAD(slot->start), state = SHARED_LOAD(slot->state);

	*copy = *slot;
	copy->start = start;
	copy->state = state;
	return is_wanted_and_open(state) && still_open(slot, copy);
}

/* Returns whether it was open. */
static bool add_open_wait(struct drain *drain, size_t index, uint64_t now, enum wait_end end,
			  bool ends_were_missed)
{
	struct probe *probe = drain->probe;
	struct slot *slot = &probe->slots[index], copy;
	struct carried_wait *carried = NULL;

	if (!is_wanted_and_open(SHARED_LOAD(slot->state)))
		return false;
	if (end == WAIT_ONGOING)
		carried_reserve(&drain->carried, probe, index);
	if (!copy_open_wait(slot, &copy))
		return false;
	if (ends_were_missed && is_phantom(probe, slot, &copy))
		ignore(slot, copy.state);
	if (!still_open(slot, &copy) || SHARED_LOAD(slot->state) & SLOT_IGNORED)
		return false;
	if (end == WAIT_ONGOING)
		carried = carried_add(&drain->carried, probe, index, &copy);
	if (copy.start + probe->config.min_wait > now)
		return true;
	drain_add_slot(drain, index, &copy, (struct wait_length){ now - copy.start, end });
	if (carried)
		carried->charged = now - copy.start;
	if (probe->config.key_words & KEY_WORDS_OF(owner))
		note_blocked(drain, slot, &copy, now);
	return true;
}

/* Each slot is looked at once, so that a wait which ends meanwhile is not seen both ways. */
void open_waits_add(struct drain *drain, uint64_t now, enum wait_end end, bool ends_were_missed)
{
	drain_wait_for_handlers(drain->probe);
	for (size_t i = 0; i <= drain->probe->config.slot_mask; i++)
		if (!add_open_wait(drain, i, now, end, ends_were_missed))
			drain_slot_if_ended(drain, &drain->probe->slots[i]);
	drain_all_but_slots(drain);
}

/* Returns whether there were any. */
static bool ignore_open_waits(struct probe *probe)
{
	bool found = false;

	for (size_t i = 0; i <= probe->config.slot_mask; i++) {
		__u64 state = SHARED_LOAD(probe->slots[i].state);

		if (!is_wanted_and_open(state))
			continue;
		ignore(&probe->slots[i], state);
		found = true;
	}
	return found;
}

void open_waits_disown(struct drain *drain)
{
	/* Handlers store a state without an exchange, so one that is running may undo the mark. */
	while (ignore_open_waits(drain->probe)) {
		drain_wait_for_handlers(drain->probe);
		clock_sleep(END_TIME);
	}
	drain_ended(drain);
}
