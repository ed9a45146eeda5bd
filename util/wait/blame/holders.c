#include "util/wait/blame/holders.h"

#include "util/wait/blame/taped.h"

/* Of the waits that have timed out, and whose threads are still trying. */
#define MAX_KEPT (1U << 14)

struct holders *holders_new(struct tally *tally, struct blame_detail detail, size_t limit)
{
	struct holders *holders = must_alloc(1, sizeof(*holders));

	journal_open(&holders->journal, limit, &tally->hand_offs);
	holders->splitter = (struct splitter){ &holders->journal, .tally = tally };
	holders->detail = detail;
	return holders;
}

void holders_forget(struct holders *holders)
{
	splitter_clear(&holders->splitter);
	journal_clear(&holders->journal);
}

void holders_free(struct holders *holders)
{
	if (!holders)
		return;
	holders_forget(holders);
	store_free(&holders->journal.store);
	vec_free(&holders->waits);
	free(holders);
}

void holders_add_wait(struct holders *holders, const struct wait *wait)
{
	vec_push(&holders->waits, *wait);
}

bool holders_are_due(const struct holders *holders)
{
	const struct journal *journal = &holders->journal;

	return holders->waits.nr - holders->nr_kept > journal->waits.limit / 8 ||
	       journal->states.nr > journal->states.limit + journal->states.limit / 8;
}

static void add_parts(struct holders *holders, const struct wait *wait)
{
	const struct charges *charges = splitter_split(&holders->splitter, wait, holders->detail);
	const struct charge *main = charges_main(charges);
	struct raw_key key = wait->key;

	vec_for_each(charge, charges) {
		struct figures *figures;

		if (charge != main && !charge->ns)
			continue;
		key.blame = charge->blame;
		figures = tally_figures(holders->splitter.tally, &key);
		if (charge == main)
			figures_add_part(figures, wait->ns, charge->ns, wait->end);
		else
			figures_add_time(figures, charge->ns);
		figures->throttled = saturating_add(figures->throttled, charge->throttled);
	}
}

/* Who held the lock during a wait that timed out shows only when a later try is woken. */
static bool is_still_trying(const struct journal *journal, const struct wait *wait, uint64_t time)
{
	const struct past_wait *past = TYPE_BIT(wait->key.type) & TYPES_USER ?
					       journal_wait(journal, wait->waiter, wait->start) :
					       NULL;

	past = past ? journal_last_try(journal, wait->waiter, past) : NULL;
	return past && !past->release && (!past->end || past->end + RETRY_GAP > time);
}

/* Returns false if it is too early for that. */
static bool settle(struct holders *holders, const struct wait *wait, uint64_t time, bool is_old)
{
	struct raw_long_wait *kept;

	if (time != UINT64_MAX && (wait->start + wait->ns > time ||
				   (!is_old && is_still_trying(&holders->journal, wait, time))))
		return false;
	if (holders_split_waits(holders))
		add_parts(holders, wait);
	if (wait->taped)
		tape_split_wait(&holders->splitter, wait);
	kept = wait->is_long ? longest_find(&holders->splitter.tally->longest, wait) : NULL;
	if (kept)
		kept->key.blame = splitter_blame(&holders->splitter, wait);
	return true;
}

void holders_settle(struct holders *holders, uint64_t time)
{
	size_t old = holders->nr_kept - MIN(holders->nr_kept, MAX_KEPT);

	splitter_refresh(&holders->splitter);
	vec_keep(&holders->waits, wait,
		 !settle(holders, wait, time, wait < holders->waits.items + old));
	holders->nr_kept = holders->waits.nr;
	if (time != UINT64_MAX)
		journal_thin(&holders->journal, time);
}
