#include "util/wait/holders.h"

#include <string.h>

/* A lock with no more holds than this is not where the memory goes. */
#define FEW_HOLDS 16

struct history {
	VEC(struct hold) holds;
	bool sorted;
	uint64_t known_from;  /* what came before has been forgotten */
	uint64_t needed_from; /* the start of its oldest ongoing wait, or 0 */
};

struct share {
	struct stacks holder;
	uint64_t ns;
};

struct holders {
	size_t limit;
	size_t nr_holds;
	uint64_t known_from; /* for a lock that has no history */
	struct set histories;
	VEC(struct wait) waits;
	VEC(struct share) shares; /* of the wait that is being split */
	uint64_t unreported;	  /* where its part starts that no earlier interval has had */
};

struct holders *holders_new(size_t limit)
{
	struct holders *holders = must_alloc(1, sizeof(*holders));

	holders->limit = limit;
	return holders;
}

static void free_history(void *item)
{
	struct history *history = item;

	vec_for_each(hold, &history->holds)
		stacks_unpin(hold->holder);
	vec_free(&history->holds);
	free(history);
}

void holders_free(struct holders *holders)
{
	if (!holders)
		return;
	set_free(&holders->histories, free_history);
	vec_free(&holders->waits);
	vec_free(&holders->shares);
	free(holders);
}

static struct history *find_history(const struct holders *holders, uint64_t lock)
{
	return set_find(&holders->histories, hash_number(0, lock), NULL, NULL);
}

void holders_add_hold(struct holders *holders, uint64_t lock, struct hold hold)
{
	struct history *history;

	if (set_claim(&holders->histories, hash_number(0, lock), history))
		*history = (struct history){ .sorted = true, .known_from = holders->known_from };
	else if (hold.time < history->holds.items[history->holds.nr - 1].time)
		history->sorted = false;
	stacks_pin(hold.holder);
	vec_push(&history->holds, hold);
	holders->nr_holds++;
}

void holders_add_wait(struct holders *holders, const struct wait *wait)
{
	vec_push(&holders->waits, *wait);
}

static int compare_holds(const void *left, const void *right)
{
	return COMPARE(((const struct hold *)left)->time, ((const struct hold *)right)->time);
}

/* The latecomers belong near the end, so only that part is sorted. */
static void sort_history(struct history *history)
{
	struct hold *holds = history->holds.items;
	size_t nr = history->holds.nr, first = 1;
	uint64_t earliest = UINT64_MAX;

	if (history->sorted)
		return;
	while (first < nr && holds[first - 1].time <= holds[first].time)
		first++;
	for (size_t i = first; i < nr; i++)
		earliest = MIN(earliest, holds[i].time);
	while (first && holds[first - 1].time > earliest)
		first--;
	qsort(holds + first, nr - first, sizeof(*holds), compare_holds);
	history->sorted = true;
}

static bool is_known(struct stacks holder)
{
	return holder.kernel_stack || holder.user_stack;
}

/* Charges the time from *from up to `to`, and moves *from there. */
static void charge(struct holders *holders, struct stacks holder, uint64_t *from, uint64_t to)
{
	uint64_t ns = MAX(to, holders->unreported) - MAX(*from, holders->unreported);

	*from = to;
	vec_for_each(share, &holders->shares) {
		if (memcmp(&share->holder, &holder, sizeof(holder)) == 0) {
			share->ns += ns;
			return;
		}
	}
	vec_push(&holders->shares, (struct share){ holder, ns });
}

/* For the part of a wait that no release accounts for. `owner` held the lock at *from, if known. */
static void charge_owners(struct holders *holders, const struct hold *next, const struct hold *last,
			  uint32_t owner, uint64_t *from, uint64_t end)
{
	struct stacks holder = { 0 };

	for (; next < last && next->time < end; next++) {
		bool same_owner = owner && next->owner == owner;

		if (same_owner && !is_known(next->holder))
			continue;
		/* An owner that is first seen running and then asleep is one hold. */
		if (!same_owner || is_known(holder))
			charge(holders, holder, from, next->time);
		holder = next->holder;
		owner = next->owner;
	}
	charge(holders, holder, from, end);
}

static void split(struct holders *holders, struct history *history, const struct wait *wait)
{
	const struct hold *first, *last, *release = NULL;
	uint64_t from = wait->start, end = wait->start + wait->ns;
	uint32_t owner = history->known_from > from ? 0 : wait->owner;

	sort_history(history);
	if (history->known_from > from)
		charge(holders, (struct stacks){ 0 }, &from, MIN(history->known_from, end));
	first = history->holds.items + vec_partition(&history->holds, item, item->time < from);
	last = history->holds.items + history->holds.nr;
	for (const struct hold *next = first; next < last && next->time <= end; next++) {
		if (next->released) {
			charge(holders, next->holder, &from, next->time);
			release = next;
		}
	}
	/* From the release that let it in, a waiter still has to be scheduled. */
	if (release && wait->end == WAIT_ACQUIRED)
		charge(holders, release->holder, &from, end);
	else
		charge_owners(holders, release ? release + 1 : first, last, release ? 0 : owner,
			      &from, end);
}

static void settle_wait(struct holders *holders, struct tally *tally, const struct wait *wait)
{
	struct history *history = find_history(holders, wait->lock);
	struct raw_key key = wait->key;
	const struct share *largest;

	holders->shares.nr = 0;
	holders->unreported = wait->start + wait->reported;
	if (history && wait->end == WAIT_ONGOING)
		history->needed_from = MIN(history->needed_from ?: UINT64_MAX, wait->start);
	if (history)
		split(holders, history, wait);
	else
		vec_push(&holders->shares, (struct share){ .ns = wait->ns - wait->reported });
	largest = holders->shares.items;
	vec_for_each(share, &holders->shares)
		if (share->ns > largest->ns)
			largest = share;
	vec_for_each(share, &holders->shares) {
		key.holder = share->holder;
		if (share == largest)
			figures_add_part(tally_figures(tally, &key), wait->ns, share->ns,
					 wait->end);
		else if (share->ns)
			figures_add_time(tally_figures(tally, &key), share->ns);
	}
}

struct forgetting {
	struct holders *holders;
	uint64_t before;
};

/* Returns whether any are left. If not, the history has been freed. */
static bool forget_first(struct holders *holders, struct history *history, size_t gone)
{
	struct hold *holds = history->holds.items;
	size_t left = history->holds.nr - gone;

	if (!gone)
		return true;
	holders->nr_holds -= gone;
	history->known_from = holds[gone - 1].time;
	if (!left) {
		holders->known_from = MAX(holders->known_from, history->known_from);
		free_history(history);
		return false;
	}
	for (size_t i = 0; i < gone; i++)
		stacks_unpin(holds[i].holder);
	memmove(holds, holds + gone, left * sizeof(*holds));
	history->holds.items = must_resize(holds, left, sizeof(*holds));
	history->holds.nr = history->holds.capacity = left;
	return true;
}

static bool forget_half(void *item, void *context)
{
	const struct forgetting *forgetting = context;
	struct history *history = item;
	size_t nr = history->holds.nr;

	sort_history(history);
	if (history->holds.items[nr - 1].time < forgetting->before)
		return forget_first(forgetting->holders, history, nr);
	return forget_first(forgetting->holders, history, nr > FEW_HOLDS ? nr / 2 : 0);
}

/* A stuck lock is a quiet one, so those go only if thinning the busy ones is not enough. */
static void forget(struct holders *holders, uint64_t now)
{
	struct forgetting forgetting = { .holders = holders };

	if (holders->nr_holds <= holders->limit)
		return;
	do {
		set_filter(&holders->histories, forget_half, &forgetting);
		forgetting.before = MAX(forgetting.before, holders->known_from);
		forgetting.before += (now - MIN(now, forgetting.before)) / 2 + 1;
	} while (holders->nr_holds > holders->limit * 3 / 4 && forgetting.before < now);
}

void holders_settle(struct holders *holders, struct tally *tally, uint64_t time)
{
	vec_for_each(wait, &holders->waits)
		if (wait->start + wait->ns <= time)
			settle_wait(holders, tally, wait);
	vec_keep(&holders->waits, wait, wait->start + wait->ns > time);
	if (time != UINT64_MAX)
		forget(holders, time);
}

static bool trim_history(void *item, void *context)
{
	const struct forgetting *forgetting = context;
	struct history *history = item;
	uint64_t from = MIN(history->needed_from ?: UINT64_MAX, forgetting->before);

	sort_history(history);
	if (!forget_first(forgetting->holders, history,
			  vec_partition(&history->holds, seen, seen->time < from)))
		return false;
	history->needed_from = 0;
	return true;
}

void holders_trim(struct holders *holders, uint64_t time)
{
	set_filter(&holders->histories, trim_history, &(struct forgetting){ holders, time });
}
