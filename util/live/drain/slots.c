#include "util/live/drain/slots.h"

#include "bpf/abi/pairing.h"
#include "util/base/clock.h"
#include "util/profile/types.h"

#define WATCH_SLEEP (20 * NS_PER_US)
/* Long enough for a waiter whose lock has been released to reach its contention_end. */
#define HANDOVER_TIME (20 * NS_PER_MS)
/* For a contention_end that has read its slot's state to write it. */
#define END_TIME     NS_PER_MS
#define LOCK_SAMPLES 8

/* What lockstat knows of a slot's wait, which its start identifies. The stacks are pinned. */
struct slot_notes {
	uint64_t user_start; /* of the wait whose user side came last through the ring */
	struct user_side user;
	uint64_t user_lock; /* as in struct wait */
	enum sleep_verdict user_verdict;
	uint64_t carried_start; /* 0 if there is no carried wait */
	uint64_t reported;
	struct key_stacks stacks; /* since the probe's table may be emptied meanwhile */
	bool dropped;		  /* the carried wait is not wanted */
};

struct slots {
	struct drain *drain;
	struct probe *probe;
	struct slot_notes *notes;
	struct numbers carried; /* the slots that have SLOT_CARRIED */
	struct set paths;	/* of locked files, by slot, until their waits' user sides come */
	struct set owners;	/* struct blocked_record, by slot, until the next cut */
};

/* It takes over the lock. */
static void set_user_side(struct slot_notes *notes, uint64_t start, struct user_side user)
{
	stacks_unpin((struct stacks){ .user_stack = notes->user.stack });
	stacks_pin((struct stacks){ .user_stack = user.stack });
	free(notes->user.lock);
	notes->user_start = start;
	notes->user = user;
}

static void set_carried(struct slot_notes *notes, uint64_t start, struct key_stacks stacks)
{
	stacks_unpin((struct stacks){ .kernel_stack = notes->stacks.waiter });
	stacks_unpin((struct stacks){ .kernel_stack = notes->stacks.origin });
	stacks_pin((struct stacks){ .kernel_stack = stacks.waiter });
	stacks_pin((struct stacks){ .kernel_stack = stacks.origin });
	notes->carried_start = start;
	notes->reported = 0;
	notes->stacks = stacks;
	notes->dropped = false;
}

struct locked_path {
	uint64_t start; /* of the wait */
	char *text;
};

static void free_path(void *path)
{
	free(((struct locked_path *)path)->text);
	free(path);
}

static void read_path(void *context, const struct record *head)
{
	const struct map_record *record = (const struct map_record *)head;
	struct slots *slots = context;
	char text[RECORD_PATH_SIZE];
	struct locked_path *path;

	path_of_record(record, text);
	if (!set_claim(&slots->paths, hash_number(0, record->start), path))
		free(path->text);
	*path = (struct locked_path){ record->end, must_strdup(text) };
}

bool slots_recall(struct slots *slots, uint32_t index, uint64_t start, struct wait *wait)
{
	const struct slot_notes *notes = &slots->notes[index & slots->probe->config.slot_mask];

	if (notes->user_start != start)
		return false;
	wait->key.user_stack = notes->user.stack;
	wait->key.user_lock = notes->user.lock;
	wait->key.type = (uint16_t)notes->user.type;
	wait->key.verdict = (uint16_t)notes->user_verdict;
	wait->lock = notes->user_lock;
	return true;
}

/* A condvar or an rwlock has several futexes. A lock that is only a name may well be several. */
static uint64_t number_of_lock(const struct user_stack_record *record, const struct raw_lock *lock)
{
	return lock->object_is_name || record->call.type != LOCK_FUTEX ? record->lock : lock->id;
}

static void begin_user_wait(struct slots *slots, const struct user_stack_record *record)
{
	struct slot_notes *notes = &slots->notes[record->slot];
	struct wait wait = { .start = record->start, .waiter = record->thread };

	notes->user_lock = number_of_lock(record, notes->user.lock);
	notes->user_verdict = drain_verdict(slots->drain, notes->user.type, notes->user.stack->nr,
					    record->call.flags);
	slots_recall(slots, record->slot, record->start, &wait);
	sinks_begin_wait(&slots->drain->sinks, &wait);
}

static void read_user_side(void *context, const struct record *head)
{
	const struct user_stack_record *record = (const struct user_stack_record *)head;
	const struct user_call *call = &record->call;
	struct slots *slots = context;
	struct drain *drain = slots->drain;
	const struct locked_path *path =
		set_find(&slots->paths, hash_number(0, record->slot), NULL, NULL);
	struct user_side user = { 0 };
	struct unwound stack;

	ring_unwind(drain->ring, head, &record->stack, &stack);
	user.type = user_lock_type(&drain->kinds, call->type, call->flags, stack.frames, stack.nr);
	user.stack = store_user_stack(&drain->sinks.tally->store, stack.frames, stack.nr,
				      stack.truncated);
	if (call->type != LOCK_UNKNOWN && slots->probe->config.user_locks)
		user.lock = user_lock_new(&drain->kinds, drain->ring, record, &stack,
					  path && path->start == record->start ? path->text : NULL);
	set_user_side(&slots->notes[record->slot], record->start, user);
	if (user.lock)
		begin_user_wait(slots, record);
}

static struct raw_key key_of(struct slots *slots, size_t index, const struct wait_key *key,
			     uint64_t start, uint32_t words)
{
	const struct slot_notes *notes = &slots->notes[index];
	bool arrived = key->user.stack & USER_STACK_SENT && notes->user_start == start;
	struct user_side user = notes->user;

	if (TYPE_BIT(key->type) & TYPES_KERNEL)
		user.type = key->type;
	return drain_key(slots->drain, key,
			 notes->carried_start == start ? notes->stacks :
							 drain_stacks(slots->drain, key),
			 arrived ? &user : NULL, words, start);
}

static void note_threads(struct journal *journal, const struct wait_key *key, struct wait *wait)
{
	struct raw_task waiter = drain_task(&key->thread, key->process.ns_id, wait->start);
	struct raw_task owner = drain_task(&key->owner, NO_ID, wait->start);

	wait->waiter = waiter.id;
	wait->woken_early = TYPE_BIT(key->type) & TYPES_WOKEN && wait->end == WAIT_ACQUIRED &&
			    !(key->user.call & CALL_SAW_WAKING);
	if (!(TYPE_BIT(key->type) & TYPES_OWNED))
		return;
	wait->owner = owner.id;
	journal_add_task(journal, &waiter);
	journal_add_task(journal, &owner);
}

/* Sends the sinks a wait that is or was in that slot. Its start, length and end are filled in. */
static void report(struct slots *slots, size_t index, const struct wait_key *key, struct wait *wait)
{
	struct slot_notes *notes = &slots->notes[index];
	struct drain *drain = slots->drain;
	bool carried = notes->carried_start == wait->start;
	struct figures *left_out;
	struct raw_key whole;

	wait->key = key_of(slots, index, key, wait->start, slots->probe->config.key_words);
	wait->lock =
		notes->user_start == wait->start && notes->user.lock ? notes->user_lock : key->lock;
	wait->reported = carried ? notes->reported : 0;
	if (drain->sinks.holders)
		note_threads(&drain->sinks.holders->journal, key, wait);
	left_out = carried && notes->dropped ? &drain->unwanted : drain_left_out(drain, &wait->key);
	if (left_out) {
		figures_add_part(left_out, wait->ns, MAX(wait->ns, wait->reported) - wait->reported,
				 wait->end);
		sinks_leave_out(&drain->sinks, wait);
	} else {
		if (sinks_want_whole(&drain->sinks, wait)) {
			whole = key_of(slots, index, key, wait->start,
				       slots->probe->config.slot_words);
			wait->whole = &whole;
		}
		sinks_add_wait(&drain->sinks, wait);
		wait->whole = NULL;
	}
	if (notes->user_start == wait->start && wait->end != WAIT_ONGOING)
		set_user_side(notes, 0, (struct user_side){ 0 });
	if (carried)
		notes->reported = wait->ns;
}

static struct wait ended_wait(uint64_t start, uint64_t done_state)
{
	return (struct wait){ .start = start,
			      .ns = done_state >> SLOT_DURATION_SHIFT,
			      .end = done_state & SLOT_ABORTED ? WAIT_ABORTED : WAIT_ACQUIRED };
}

static void read_wait(void *slots, const struct record *head)
{
	const struct wait_record *record = (const struct wait_record *)head;
	struct wait wait = ended_wait(record->start, record->state);

	report(slots, record->slot, &record->key, &wait);
}

/* The user side of a slot's wait may still be in the ring, and so may the release that woke it. */
static void await_user_side(struct slots *slots, size_t index, const struct slot *copy)
{
	if (copy->key.user.stack & USER_STACK_SENT &&
	    (slots->notes[index].user_start != copy->start ||
	     (probe_sends_releases(&slots->probe->config) && ring_has_news(slots->drain->ring))))
		ring_read(slots->drain->ring);
}

struct slots *slots_new(struct drain *drain)
{
	struct slots *slots = must_alloc(1, sizeof(*slots));

	slots->drain = drain;
	slots->probe = drain->probe;
	slots->notes =
		must_alloc((size_t)drain->probe->config.slot_mask + 1, sizeof(*slots->notes));
	if (drain->ring) {
		drain->ring->listeners[RECORD_USER_STACK] =
			(struct ring_listener){ read_user_side, slots };
		drain->ring->listeners[RECORD_PATH] = (struct ring_listener){ read_path, slots };
		drain->ring->listeners[RECORD_WAIT] = (struct ring_listener){ read_wait, slots };
	}
	return slots;
}

void slots_free(struct slots *slots)
{
	if (slots->probe->config.user_locks)
		for (size_t i = 0; i <= slots->probe->config.slot_mask; i++)
			free(slots->notes[i].user.lock);
	set_free(&slots->paths, free_path);
	set_free(&slots->owners, free);
	vec_free(&slots->carried);
	free(slots->notes);
	free(slots);
}

/* The probe does not touch the key of a slot that has SLOT_CARRIED. */
void slots_adopt(struct slots *slots, const struct blocked_record *record,
		 const struct wait_key *key, struct key_stacks stacks)
{
	struct slot *slot = &slots->probe->slots[record->slot];

	set_carried(&slots->notes[record->slot], record->start, stacks);
	vec_push(&slots->carried, record->slot);
	slots->notes[record->slot].dropped = !key;
	if (!key)
		return;
	slot->key.type = key->type;
	slot->key.origin = key->origin;
	slot->key.owner = key->owner;
	slot->lock = key->lock;
	slot->key.lock = slots->probe->config.lock_instances || !key->origin.home ? key->lock : 0;
}

void slots_note_owner(struct slots *slots, const struct blocked_record *record)
{
	set_intern(&slots->owners, hash_number(record->start, record->slot), NULL, record,
		   sizeof(*record));
}

static void drain_if_ended(struct slots *slots, size_t index)
{
	struct slot *slot = &slots->probe->slots[index];
	__u64 state = SHARED_LOAD(slot->state);
	struct wait wait;

	if ((state & SLOT_PHASE) != SLOT_DONE ||
	    !__atomic_compare_exchange_n(&slot->state, &state, SLOT_BUSY, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_RELAXED))
		return;
	wait = ended_wait(slot->start, state);
	await_user_side(slots, index, slot);
	report(slots, index, &slot->key, &wait);
	SHARED_STORE(slot->state, SLOT_FREE);
}

/* Gives the probe back a slot whose carried wait has gone. Returns whether the wait is there. */
static bool keep_carried(struct slots *slots, size_t index)
{
	struct slot *slot = &slots->probe->slots[index];
	struct slot_notes *notes = &slots->notes[index];

	if ((SHARED_LOAD(slot->state) & SLOT_PHASE) != SLOT_FREE && notes->carried_start &&
	    notes->carried_start == SHARED_LOAD(slot->start))
		return true;
	set_carried(notes, 0, (struct key_stacks){ 0 });
	__atomic_fetch_and(&slot->reach, ~SLOT_CARRIED, __ATOMIC_SEQ_CST);
	return false;
}

static void release_carried(struct slots *slots)
{
	vec_keep(&slots->carried, index, keep_carried(slots, *index));
}

void slots_drain_carried(struct slots *slots)
{
	vec_for_each(index, &slots->carried)
		drain_if_ended(slots, *index);
	release_carried(slots);
}

void slots_drain(struct slots *slots)
{
	tables_wait_for_handlers(slots->probe);
	for (size_t i = 0; i <= slots->probe->config.slot_mask; i++) {
		const struct slot *slot = &slots->probe->slots[i];

		drain_if_ended(slots, i);
		if ((SHARED_LOAD(slot->state) & SLOT_PHASE) == SLOT_OPEN)
			drain_note_cgroup(slots->drain, SHARED_LOAD(slot->key.numbers.cgroup));
	}
	release_carried(slots);
}

/* Whether the slot still holds the open wait that was copied from it. */
static bool still_open(const struct slot *slot, const struct slot *copy)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return (SHARED_LOAD(slot->state) & SLOT_PHASE) == SLOT_OPEN &&
	       SHARED_LOAD(slot->start) == copy->start;
}

/* Some locks start with a word that is zero when nobody holds them or waits for them. */
static bool lock_is_free(struct probe *probe, const struct slot *wait)
{
	size_t size = lock_types[wait->key.type].zeros_when_free;
	uint64_t word = 0;

	for (int i = 0; size && i < LOCK_SAMPLES; i++)
		if (!probe_peek(probe, wait->lock, &word, size) || !word)
			return true;
	return false;
}

/* Whether a wait is open only because the kernel skipped its contention_end. */
static bool is_phantom(struct probe *probe, const struct slot *slot, const struct slot *copy)
{
	uint32_t waiter = (uint32_t)(copy->state >> SLOT_WAITER_SHIFT);
	bool over = !(waiter & WAITER_ASLEEP) && lock_is_free(probe, copy);

	if (waiter & WAITER_INTERRUPT)
		over |= (uint32_t)SHARED_LOAD(probe->cpus[waiter & WAITER_ID_MASK].epoch) !=
			copy->epoch;
	/* A real wait that has only just been granted its lock looks the same, but soon ends. */
	for (uint64_t until = clock_now() + HANDOVER_TIME; over && clock_now() < until;) {
		if (!still_open(slot, copy))
			return false;
		clock_sleep(WATCH_SLEEP);
	}
	return over;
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

/*
 * A begin claims the slot with a full barrier, writes the start and the key, and releases the
 * state. So one start on both sides proves the copy. Only the owner can be added later, with its id
 * last.
 */
static bool copy_open_wait(const struct slot *slot, struct slot *copy)
{
	uint64_t start = SHARED_LOAD(slot->start), state = SHARED_LOAD(slot->state);
	uint32_t owner = SHARED_LOAD(slot->key.owner.id);

	*copy = *slot;
	copy->key.owner.id = owner;
	copy->start = start;
	copy->state = state;
	return is_wanted_and_open(state) && still_open(slot, copy);
}

/* Returns whether the wait is blocked. A thread that the iterator cannot reach has no record. */
static bool find_user_owner(struct slots *slots, size_t index, const struct slot *copy,
			    struct task_ref *owner, bool *asleep)
{
	const struct blocked_record *record =
		set_find(&slots->owners, hash_number(copy->start, index), NULL, NULL);

	*owner = record ? record->owner : (struct task_ref){ 0 };
	*asleep = !record || record->asleep;
	return *asleep;
}

static bool find_kernel_owner(struct slots *slots, const struct slot *copy, struct task_ref *owner,
			      bool *asleep)
{
	if (type_only_spins(copy->key.type) || copy->key.type == LOCK_SLEEP)
		return false;
	*asleep = probe_find_owner(slots->probe, copy->lock, copy->key.type, owner);
	/* A lock that has been handed to its waiter blocks nobody. */
	return *asleep || owner->id != copy->key.thread.id;
}

/* The owner may well have changed since the wait began. Returns whether the wait is blocked. */
static bool find_blocker(struct slots *slots, size_t index, const struct slot *copy,
			 struct raw_key *blocked, bool *asleep)
{
	const struct probe_config *config = &slots->probe->config;
	struct wait_key key = copy->key;

	if (!request_finds_owners(slots->drain->request) ||
	    !(TYPE_BIT(key.type) & TYPES_USER ?
		      find_user_owner(slots, index, copy, &key.owner, asleep) :
		      find_kernel_owner(slots, copy, &key.owner, asleep)) ||
	    !still_open(&slots->probe->slots[index], copy))
		return false;
	*blocked = key_of(slots, index, &key, copy->start, config->slot_words);
	return true;
}

/* The wait must be seen to be open after this, or the probe may have taken it already. */
static void claim_wait(struct slots *slots, size_t index)
{
	struct slot *slot = &slots->probe->slots[index];

	if (!(__atomic_fetch_or(&slot->reach, SLOT_CARRIED, __ATOMIC_SEQ_CST) & SLOT_CARRIED))
		vec_push(&slots->carried, index);
}

static void carry_wait(struct slots *slots, size_t index, const struct slot *copy)
{
	if (slots->notes[index].carried_start != copy->start)
		set_carried(&slots->notes[index], copy->start,
			    drain_stacks(slots->drain, &copy->key));
}

void slots_end_step(struct slots *slots)
{
	tables_wait_for_handlers(slots->probe);
	for (size_t i = 0; i <= slots->probe->config.slot_mask; i++) {
		struct slot *slot = &slots->probe->slots[i], copy;

		/* One whose user stack has been sent will come by itself in any case. */
		if (is_wanted_and_open(SHARED_LOAD(slot->state)) &&
		    !(SHARED_LOAD(slot->key.user.stack) & USER_STACK_SENT)) {
			claim_wait(slots, i);
			if (copy_open_wait(slot, &copy))
				carry_wait(slots, i, &copy);
		}
		drain_if_ended(slots, i);
	}
	release_carried(slots);
}

/* Returns whether it was open. */
static bool cut_wait(struct slots *slots, size_t index, uint64_t now, enum wait_end end,
		     bool ends_were_missed)
{
	struct slot *slot = &slots->probe->slots[index], copy;
	struct wait wait;
	struct raw_key blocked;

	if (!is_wanted_and_open(SHARED_LOAD(slot->state)))
		return false;
	if (end == WAIT_ONGOING)
		claim_wait(slots, index);
	if (!copy_open_wait(slot, &copy))
		return false;
	if (ends_were_missed && is_phantom(slots->probe, slot, &copy))
		ignore(slot, copy.state);
	if (!still_open(slot, &copy) || SHARED_LOAD(slot->state) & SLOT_IGNORED)
		return false;
	if (end == WAIT_ONGOING)
		carry_wait(slots, index, &copy);
	if (copy.start + slots->probe->config.min_wait > now)
		return true;
	wait = (struct wait){ .start = copy.start, .ns = now - copy.start, .end = end };
	await_user_side(slots, index, &copy);
	if (find_blocker(slots, index, &copy, &blocked, &wait.asleep))
		wait.blocked = &blocked;
	report(slots, index, &copy.key, &wait);
	return true;
}

/* Each slot is looked at once, so that a wait which ends meanwhile is not seen both ways. */
void slots_cut(struct slots *slots, uint64_t now, enum wait_end end, bool ends_were_missed)
{
	tables_wait_for_handlers(slots->probe);
	for (size_t i = 0; i <= slots->probe->config.slot_mask; i++)
		if (!cut_wait(slots, i, now, end, ends_were_missed))
			drain_if_ended(slots, i);
	release_carried(slots);
	set_free(&slots->owners, free);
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

void slots_disown(struct slots *slots)
{
	/* Handlers store a state without an exchange, so one that is running may undo the mark. */
	while (ignore_open_waits(slots->probe) && tables_wait_for_handlers(slots->probe))
		clock_sleep(END_TIME);
}
