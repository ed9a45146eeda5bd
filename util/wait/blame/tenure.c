#include "util/wait/blame/tenure.h"

#include "bpf/abi/pairing.h"

/* Each waiter sends a sighting, so a hold is looked for among this many on either side. */
#define MAX_SIGHTINGS 1024
/* The address of these is always the lock's own. */
#define TYPES_BY_ADDRESS \
	(TYPES_KERNEL | TYPE_BIT(LOCK_PTHREAD_MUTEX) | TYPE_BIT(LOCK_LIBC) | TYPE_BIT(LOCK_FILE))

void tenure_walk_start(struct tenure_walk *walk, uint32_t thread)
{
	const struct past_wait *last = journal_last_try(walk->journal, thread, walk->wait);

	walk->releases = chronicles_find(&walk->journal->releases, walk->wait->lock);
	walk->sightings = chronicles_find(&walk->journal->sightings, walk->wait->lock);
	walk->release = last->release;
	walk->woken = last->release ? last->release->time : 0;
	walk->until = walk->woken ?: MAX(last->end, walk->wait->end);
	walk->blocker = last->blocker;
}

static struct hold *hold_at(const struct chronicle *chronicle, size_t index)
{
	const struct hold_at *item = chronicle_at(chronicle, index);

	return item ? item->hold : NULL;
}

/* What came just before a release. */
struct start_of_hold {
	struct hold *previous;	      /* the release that let its thread in, or NULL */
	const struct past_wait *wait; /* of that thread, for the same lock, or NULL */
	uint64_t known_from;
};

static uint64_t time_of(const struct hold *hold)
{
	return hold ? hold->time : 0;
}

static bool may_have_own_futexes(const struct tenure_walk *walk)
{
	return !(TYPE_BIT(walk->wait->type) & TYPES_BY_ADDRESS);
}

static void find_own_wait(struct tenure_walk *walk, struct start_of_hold *start)
{
	const struct hold *release = walk->release;
	const struct chronicle *waits = chronicles_find(&walk->journal->waits, release->thread);
	uint64_t earliest = MAX(time_of(start->previous), walk->wait->start);
	size_t index = chronicle_count(waits, release->time - 1);

	for (const struct past_wait *wait; (wait = chronicle_at(waits, --index)); --*walk->steps) {
		if ((wait->end ?: time_of(wait->release) ?: wait->start) < earliest)
			return;
		if (wait->lock == walk->wait->lock ||
		    (may_have_own_futexes(walk) && sites_are_joined(wait->site, release->site))) {
			start->wait = wait;
			if (time_of(wait->release) > time_of(start->previous) &&
			    wait->release->time < release->time)
				start->previous = wait->release;
			return;
		}
	}
	if (may_have_own_futexes(walk))
		start->known_from = MAX(start->known_from, waits->known_from);
}

/* It may have let go and come straight back, ahead of the thread that it woke. */
static void find_own_release(struct tenure_walk *walk, struct start_of_hold *start)
{
	const struct hold *release = walk->release;
	const struct chronicle *own = chronicles_find(&walk->journal->wakings, release->thread);
	uint64_t earliest = MAX(time_of(start->previous), walk->wait->start);
	size_t index = chronicle_count(own, release->time - 1);

	for (struct hold *hold; (hold = hold_at(own, --index)) && hold->time > earliest;
	     --*walk->steps) {
		if (sites_are_joined(hold->site, release->site)) {
			start->previous = hold;
			return;
		}
	}
}

static struct start_of_hold start_of_hold(struct tenure_walk *walk)
{
	uint64_t before = walk->release ? walk->release->time - 1 : walk->until;
	struct start_of_hold start = {
		hold_at(walk->releases, chronicle_count(walk->releases, before) - 1),
		.known_from = walk->releases->known_from,
	};

	if (walk->release && walk->release->thread) {
		find_own_wait(walk, &start);
		if (may_have_own_futexes(walk))
			find_own_release(walk, &start);
	}
	return start;
}

/* Moves to the first release after that time, unless it runs out of steps on the way. */
static struct start_of_hold seek(struct tenure_walk *walk, uint64_t time)
{
	struct hold *next = hold_at(walk->releases, chronicle_count(walk->releases, time));
	struct start_of_hold start;

	if (next && next->time <= (walk->release ? walk->release->time : walk->until))
		walk->release = next;
	for (start = start_of_hold(walk); time_of(start.previous) > time;
	     start = start_of_hold(walk)) {
		if (--*walk->steps < 0)
			return (struct start_of_hold){ .known_from = time + 1 };
		walk->release = start.previous;
	}
	return start;
}

static int rank_of(const struct tenure_walk *walk, const struct sighting *seen)
{
	if (!stacks_are_known(seen->stacks))
		return 0;
	if (seen->kind == SEEN_ASLEEP && !walk->has_places)
		return 4;
	return seen->kind == SEEN_TAKING ? 2 : 1;
}

/* Between the rank of a taking and that of a sleep. */
#define RANK_OF_RELEASE 3

static bool is_same_hold(const struct past_sighting *sighting, const struct tenure *tenure)
{
	return tenure->thread && sighting->seen.thread == tenure->thread;
}

/* Goes through the sightings of a hold from `index` on. Returns the rank of its name. */
static int name_owner(const struct tenure_walk *walk, size_t index, struct tenure *tenure)
{
	struct past_sighting *next = chronicle_at(walk->sightings, index);
	int best = 0;

	for (size_t last = index + MAX_SIGHTINGS;
	     next && next->seen.time <= tenure->to && index < last;
	     next = chronicle_at(walk->sightings, ++index)) {
		if (next->seen.time > tenure->from && !is_same_hold(next, tenure)) {
			tenure->to = next->seen.time;
			tenure->is_open = false;
			tenure->counted = &next->counted;
			break;
		}
		if (next->seen.kind == SEEN_ASLEEP && stacks_are_known(next->seen.stacks))
			tenure->asleep_at = next->seen.stacks;
		if (rank_of(walk, &next->seen) > best) {
			best = rank_of(walk, &next->seen);
			tenure->holder = next->seen.stacks;
		}
	}
	return best;
}

/* NULL unless it lies in the tenure. One from before the wait may be of an earlier hold. */
static const struct past_sighting *sighting_in(const struct tenure_walk *walk,
					       const struct tenure *tenure, size_t index)
{
	const struct past_sighting *sighting = chronicle_at(walk->sightings, index);

	return sighting && sighting->seen.time >= tenure->from ? sighting : NULL;
}

/*
 * Not all releases of a kernel lock are seen. So it is taken to stay with each owner that was seen
 * until the next is. `tenure` reaches from one release to another, or to an end of the wait.
 */
static void narrow_to_owner(const struct tenure_walk *walk, uint64_t time, struct tenure *tenure)
{
	size_t index = chronicle_count(walk->sightings, time),
	       least = index - MIN(index, MAX_SIGHTINGS);
	const struct past_sighting *first = sighting_in(walk, tenure, index - 1), *earlier = NULL;
	uint32_t at_start = tenure->from == walk->wait->start ? walk->wait->owner : 0;
	bool is_reader = first && first->seen.kind == SEEN_READING;
	struct hold *release = walk->release;
	int rank;

	tenure->thread = first ? first->seen.thread : at_start;
	for (index -= !!first; index > least && (earlier = sighting_in(walk, tenure, index - 1)) &&
			       is_same_hold(earlier, tenure);
	     index--)
		first = earlier;
	if (first &&
	    (!at_start || at_start != tenure->thread || sighting_in(walk, tenure, index - 1)))
		tenure->from = first->seen.time;
	tenure->counted = release ? &release->counted : NULL;
	rank = name_owner(walk, index, tenure);
	/* Any others that were reading have let go by then. */
	if (release && tenure->to == release->time &&
	    (!tenure->thread || tenure->thread == release->thread || is_reader)) {
		tenure->thread = release->thread;
		tenure->holder = rank < RANK_OF_RELEASE ? release->stacks : tenure->holder;
	}
	if (!tenure->thread && !stacks_are_known(tenure->holder))
		tenure->counted = NULL;
}

/* Until when the lock was on its way to a thread that had been woken, or 0. */
static uint64_t end_of_wakeup(const struct tenure_walk *walk, const struct start_of_hold *start,
			      const struct tenure *tenure)
{
	const struct hold *previous = start->previous;
	const struct past_sighting *next;
	uint64_t end = 0;

	if (previous && previous->time >= walk->wait->start && previous->resumed <= tenure->to)
		end = previous->resumed;
	if (start->wait && start->wait->release)
		end = MAX(end, MIN(start->wait->end, tenure->to));
	next = chronicle_at(walk->sightings, chronicle_count(walk->sightings, tenure->from));
	return next ? MIN(end, next->seen.time) : end;
}

/* A wait that got its lock did so by the last release, although that was not seen to wake it. */
static bool is_after_last_release(const struct tenure_walk *walk, const struct hold *previous)
{
	return !walk->release && previous && previous->is_sure &&
	       previous->time >= walk->wait->start && walk->until == walk->wait->end &&
	       walk->wait->how_ended == WAIT_ACQUIRED && walk->wait->type != LOCK_USER_SLEEP &&
	       !type_only_spins(walk->wait->type);
}

struct tenure tenure_at(struct tenure_walk *walk, uint64_t time)
{
	struct start_of_hold start;
	struct tenure tenure;
	uint64_t taken;

	if (walk->woken && time >= walk->woken)
		return (struct tenure){ walk->woken, UINT64_MAX, .is_wakeup = true };
	start = seek(walk, time);
	if (time < MAX(start.known_from, walk->sightings->known_from))
		return (struct tenure){ .to = UINT64_MAX };
	tenure = (struct tenure){ .from = MAX(time_of(start.previous), walk->wait->start),
				  .to = walk->release ? walk->release->time : walk->until,
				  .is_open = !walk->release };
	tenure.from = MAX(tenure.from, MAX(start.known_from, walk->sightings->known_from));
	taken = is_after_last_release(walk, start.previous) ? tenure.to :
							      end_of_wakeup(walk, &start, &tenure);
	if (time < taken)
		return (struct tenure){ tenure.from, taken, .is_wakeup = true };
	tenure.from = MAX(tenure.from, taken);
	if (TYPE_BIT(walk->wait->type) & TYPES_QUEUED &&
	    !(walk->release && walk->release->is_sure)) {
		narrow_to_owner(walk, time, &tenure);
		return tenure;
	}
	/* A thread that got the lock without being woken did not have it before that. */
	taken = start.wait && !start.wait->release ? MIN(start.wait->end, tenure.to) : 0;
	if (time < taken)
		return (struct tenure){ tenure.from, .to = taken };
	tenure.from = MAX(tenure.from, taken);
	tenure.thread = walk->release ? walk->release->thread : walk->blocker;
	if (walk->release && (tenure.thread || stacks_are_known(walk->release->stacks))) {
		tenure.holder = walk->release->stacks;
		tenure.counted = &walk->release->counted;
	}
	return tenure;
}
