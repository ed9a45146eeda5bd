#include "util/wait/blame/journal.h"

#include "bpf/abi/pairing.h"

/* Wakings that come closer together than this are one release, if they are for one lock. */
#define WAKING_GAP (50 * NS_PER_US)
/* Where each has a futex of its own, a later release looks the same, so this is their limit. */
#define WAKINGS_SPAN (100 * NS_PER_US)
/* About 10 MB of stacks. */
#define MAX_STACKS (1U << 14)

static void drop_hold(struct hold *hold)
{
	if (!hold || --hold->references)
		return;
	stacks_unpin(hold->stacks);
	free(hold);
}

static struct hold *share_hold(struct hold *hold)
{
	hold->references++;
	return hold;
}

static void forget_hold(void *item)
{
	drop_hold(((struct hold_at *)item)->hold);
}

static void forget_sighting(void *item)
{
	stacks_unpin(((struct past_sighting *)item)->seen.stacks);
}

static void forget_wait(void *item)
{
	stacks_unpin(((struct past_wait *)item)->stacks);
	drop_hold(((struct past_wait *)item)->release);
}

static void forget_state(void *item)
{
	stacks_unpin(((struct past_state *)item)->place);
}

void journal_open(struct journal *journal, size_t limit, struct hand_offs *hand_offs)
{
	*journal = (struct journal){
		.releases = { sizeof(struct hold_at), limit, .release = forget_hold },
		.sightings = { sizeof(struct past_sighting), limit, .release = forget_sighting },
		.wakings = { sizeof(struct hold_at), limit, .release = forget_hold },
		.waits = { sizeof(struct past_wait), limit, .release = forget_wait },
		.states = { sizeof(struct past_state), 4 * limit, .release = forget_state },
		.hand_offs = hand_offs,
		.store.limit = (size_t)2 * MAX_STACKS,
	};
}

void journal_clear(struct journal *journal)
{
	struct chronicles *all[] = { &journal->releases, &journal->sightings, &journal->wakings,
				     &journal->waits, &journal->states };

	array_for_each(chronicles, all)
		chronicles_free(*chronicles);
	set_free(&journal->tasks, free);
	store_evict(&journal->store);
	journal->times = (struct state_times){ 0 };
}

static bool has_many_stacks(const struct store *store, size_t many)
{
	return MAX(store->stacks.nr, store->user_stacks.nr) > many;
}

void journal_thin(struct journal *journal, uint64_t now)
{
	struct chronicles *all[] = { &journal->releases, &journal->sightings, &journal->wakings,
				     &journal->waits, &journal->states };
	size_t limit = journal->states.limit;

	array_for_each(chronicles, all)
		chronicles_thin(*chronicles, now);
	if (journal->tasks.nr > journal->waits.limit)
		set_free(&journal->tasks, free);
	if (!has_many_stacks(&journal->store, MAX_STACKS))
		return;
	/* Most of them are samples, each of which one state has pinned. */
	store_evict(&journal->store);
	if (has_many_stacks(&journal->store, MAX_STACKS * 3 / 4)) {
		journal->states.limit = journal->states.nr * 3 / 4;
		chronicles_thin(&journal->states, now);
		journal->states.limit = limit;
		store_evict(&journal->store);
	}
}

void journal_add_task(struct journal *journal, const struct raw_task *task)
{
	struct raw_task *known;
	int32_t pid;

	if (!task->id)
		return;
	/* A lock's owner is seen without its process. */
	pid = set_claim(&journal->tasks, hash_number(0, task->id), known) ||
			      known->start != task->start ?
		      task->pid :
		      MAX(known->pid, task->pid);
	*known = *task;
	known->pid = pid;
}

const struct raw_task *journal_task(const struct journal *journal, uint32_t thread)
{
	return set_find(&journal->tasks, hash_number(0, thread), NULL, NULL);
}

static struct past_wait *find_wait(const struct chronicle *waits, uint64_t start)
{
	struct past_wait *wait = chronicle_at(waits, chronicle_count(waits, start) - 1);

	return wait && wait->start == start ? wait : NULL;
}

const struct past_wait *journal_wait(const struct journal *journal, uint32_t thread, uint64_t start)
{
	return find_wait(chronicles_find(&journal->waits, thread), start);
}

static bool is_retry(const struct past_wait *earlier, const struct past_wait *later)
{
	return !earlier->release && earlier->end && later->start <= earlier->end + RETRY_GAP &&
	       TYPE_BIT(later->type) & TYPES_USER && earlier->lock == later->lock &&
	       earlier->stacks.user_stack == later->stacks.user_stack;
}

/* From that wait on, since its end may be told after the next one's begin. */
static void link_tries(const struct chronicle *waits, struct past_wait *wait)
{
	struct past_wait *first = chronicle_at(waits, 0), *last = chronicle_last(waits);

	for (struct past_wait *next = wait; next <= last; next++) {
		uint64_t start =
			next > first && is_retry(next - 1, next) ? next[-1].first_try : next->start;

		if (next > wait && next->first_try == start)
			break;
		next->first_try = start;
	}
}

const struct past_wait *journal_last_try(const struct journal *journal, uint32_t thread,
					 const struct past_wait *wait)
{
	const struct chronicle *waits = chronicles_find(&journal->waits, thread);
	const struct {
		const struct past_wait *items;
		size_t nr;
	} all = { chronicle_at(waits, 0), waits->nr };
	size_t nr =
		wait->release ? 0 : vec_partition(&all, item, item->first_try <= wait->first_try);

	return nr && all.items[nr - 1].first_try == wait->first_try ? &all.items[nr - 1] : wait;
}

static struct past_wait *note_wait(struct journal *journal, const struct wait *wait)
{
	struct past_wait *past =
		find_wait(chronicles_find(&journal->waits, wait->waiter), wait->start);
	struct stacks stacks = { wait->key.kernel_stack, wait->key.user_stack };

	if (!past) {
		past = chronicles_add(&journal->waits, wait->waiter, wait->start);
		past->first_try = wait->start;
		past->lock = wait->lock;
		past->type = (uint8_t)wait->key.type;
		past->verdict = (uint8_t)wait->key.verdict;
	}
	if (!stacks_are_known(past->stacks)) {
		stacks_pin(stacks);
		past->stacks = stacks;
		if (TYPE_BIT(past->type) & TYPES_USER)
			past->site = hand_offs_site(journal->hand_offs, stacks.user_stack);
	}
	return past;
}

void journal_begin_wait(struct journal *journal, const struct wait *wait)
{
	struct past_wait *past = note_wait(journal, wait);

	link_tries(chronicles_find(&journal->waits, wait->waiter), past);
}

void journal_end_wait(struct journal *journal, const struct wait *wait)
{
	struct past_wait *past;

	/* It may have been in an interrupt, and then it says nothing of its thread. */
	if (!wait->waiter || type_only_spins(wait->key.type))
		return;
	/* Nothing shows who woke it. */
	if (wait->woken_early)
		journal_add_release(journal, &(struct release){ wait->start, wait->lock,
								.woken = wait, .is_sure = true });
	past = note_wait(journal, wait);
	past->end = wait->start + wait->ns;
	past->how_ended = (uint8_t)wait->end;
	past->owner = wait->owner;
	past->verdict = (uint8_t)wait->key.verdict;
	past->blocker = 0;
	if (wait->blocked && wait->blocked->owner && TYPE_BIT(past->type) & TYPES_USER) {
		past->blocker = wait->blocked->owner->id;
		journal_add_task(journal, wait->blocked->owner);
	}
	if (past->release && wait->end < WAIT_UNFINISHED)
		past->release->resumed = MIN(past->release->resumed ?: UINT64_MAX, past->end);
	link_tries(chronicles_find(&journal->waits, wait->waiter), past);
}

/* The hold that the same release has ended already, or NULL. */
static struct hold *same_release(const struct journal *journal, const struct release *release)
{
	const struct hold_at *last =
		chronicle_last(chronicles_find(&journal->wakings, release->thread));
	struct hold *hold = last ? last->hold : NULL;

	if (!hold || !release->thread || !release->woken ||
	    release->time - hold->last_waking > WAKING_GAP)
		return NULL;
	if (hold->lock == release->lock)
		return release->wakes_one ? NULL : hold;
	return hold->site && stacks_id(hold->stacks) == stacks_id(release->stacks) &&
			       release->time - hold->time <= WAKINGS_SPAN ?
		       hold :
		       NULL;
}

static void list_hold(struct chronicles *chronicles, uint64_t id, struct hold *hold)
{
	((struct hold_at *)chronicles_add(chronicles, id, hold->time))->hold = share_hold(hold);
}

void journal_add_release(struct journal *journal, const struct release *release)
{
	struct hold *hold = same_release(journal, release);
	bool is_new = !hold;
	struct past_wait *past;

	if (is_new) {
		hold = must_copy(&(struct hold){ .time = release->time,
						 .lock = release->lock,
						 .stacks = release->stacks,
						 .thread = release->thread,
						 .is_sure = release->is_sure },
				 sizeof(*hold));
		stacks_pin(hold->stacks);
		if (hold->thread)
			list_hold(&journal->wakings, hold->thread, hold);
	}
	hold->last_waking = release->time;
	if (is_new || hold->lock != release->lock)
		list_hold(&journal->releases, release->lock, hold);
	if (is_new && release->queue)
		list_hold(&journal->releases, release->queue, hold);
	if (!release->woken)
		return;
	past = note_wait(journal, release->woken);
	share_hold(hold);
	drop_hold(past->release);
	past->release = hold;
	/* lockstat may have taken the wait from its slot before it read this. */
	if (past->end > hold->time && past->how_ended < WAIT_UNFINISHED)
		hold->resumed = MIN(hold->resumed ?: UINT64_MAX, past->end);
	if (past->site) {
		hold->site =
			hold->site ?: hand_offs_site(journal->hand_offs, hold->stacks.user_stack);
		sites_join(past->site, hold->site);
	}
	link_tries(chronicles_find(&journal->waits, release->woken->waiter), past);
}

void journal_add_sighting(struct journal *journal, uint64_t lock, struct sighting seen)
{
	stacks_pin(seen.stacks);
	((struct past_sighting *)chronicles_add(&journal->sightings, lock, seen.time))->seen = seen;
}

static bool is_asleep(const struct past_state *state)
{
	return state->state >= STATE_IN_IO;
}

/*
 * Checks a thread's last state against the record that follows it, and makes it unknown if any is
 * missing in between. Returns whether the record begins a new state.
 */
static bool follow_on(const struct chronicle *states, const struct state_record *record)
{
	struct past_state *last = chronicle_last(states);
	const struct past_state *before = chronicle_at(states, states->nr - 2);
	bool was_running = last->state == STATE_RUNNING;
	bool is_whole = record->switches == last->switches + (record->event == STATE_LEAVES_CPU);

	switch ((enum state_event)record->event) {
	case STATE_WOKEN:
		if (was_running)
			last->was_woken = true;
		if (was_running || (is_whole && !is_asleep(last)))
			return false;
		break;
	case STATE_GETS_CPU:
		if (is_asleep(last) && before && before->was_woken)
			last->state = STATE_RUNNABLE;
		/* A look at a thread does not tell one that runs from one that is ready to. */
		if (was_running && !last->was_woken)
			last->state = STATE_RUNNABLE;
		is_whole &= !is_asleep(last) && last->state != STATE_RUNNING;
		break;
	case STATE_SEEN:
		/* Such a look can race with a switch, so the scheduler's own word counts for more.
		 */
		if (is_whole || record->switches == last->switches - 1)
			return false;
		break;
	case STATE_RELEASES:
		if (is_whole && was_running)
			return false;
		is_whole = false;
		break;
	case STATE_SAMPLED:
	case STATE_LEAVES_CPU:
		is_whole &= was_running;
	}
	if (!is_whole)
		last->state = STATE_UNKNOWN;
	return true;
}

static void add_time(struct journal *journal, const struct past_state *state, uint64_t end)
{
	journal->times.ns[state->state] += end - MIN(end, MAX(state->time, journal->times_from));
}

void journal_add_state(struct journal *journal, const struct state_record *record,
		       struct stacks place)
{
	const struct chronicle *states = chronicles_find(&journal->states, record->thread);
	const struct past_state *last = chronicle_last(states);
	struct past_state next = {
		.time = last ? MAX(record->time, last->time) : record->time,
		.place = place,
		.switches = record->switches,
		.state = record->state,
		.is_sample = record->event == STATE_SAMPLED,
		.in_scope = record->scope ? record->scope == SCOPE_INSIDE : last && last->in_scope,
	};

	/* A thread can be woken before it has left its CPU. */
	if (last ? !follow_on(states, record) : record->event == STATE_WOKEN)
		return;
	if (last && next.in_scope)
		add_time(journal, last, next.time);
	if (last && record->event == STATE_WOKEN && last->state != STATE_UNKNOWN)
		next.place = last->place;
	stacks_pin(next.place);
	*(struct past_state *)chronicles_add(&journal->states, record->thread, next.time) = next;
}

struct state_times journal_take_times(struct journal *journal, uint64_t now)
{
	const struct chronicle *states;
	struct state_times times;

	set_for_each(states, &journal->states.by_id) {
		const struct past_state *last = chronicle_last(states);

		if (last->in_scope && last->time >= journal->states_lost_at)
			add_time(journal, last, now);
	}
	times = journal->times;
	journal->times = (struct state_times){ 0 };
	journal->times_from = now;
	return times;
}
