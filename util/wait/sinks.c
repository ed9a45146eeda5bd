#include "util/wait/sinks.h"

/* A full journal takes about 20 MB. */
#define JOURNAL_LIMIT (3U << 14)

void sinks_open(struct sinks *sinks, size_t limit, const struct sink_settings *settings)
{
	*sinks = (struct sinks){ *settings, .tally = tally_new(limit) };
	sinks->tally->longest.wanted = settings->longest;
	sinks->tally->longest.by_lock = settings->filters_locks;
	sinks->tally->over_time =
		(struct over_time){ settings->time_step, .by_lock = settings->filters_locks };
	sinks->tally->taping = (struct taping){ settings->tape.room, settings->tape.trigger,
						.spool.directory = settings->tape.directory };
	if (settings->held_types)
		sinks->holders = holders_new(sinks->tally, settings->detail, JOURNAL_LIMIT);
}

void sinks_close(struct sinks *sinks)
{
	holders_free(sinks->holders);
	tally_free(sinks->tally);
}

/* Nothing wakes a nap, so even one that is for a lock has no holder. */
static bool has_holders(const struct sinks *sinks, const struct raw_key *key)
{
	return sinks->settings.held_types & TYPE_BIT(key->type) && key->verdict != SLEPT_OTHERWISE;
}

void sinks_begin_wait(struct sinks *sinks, const struct wait *wait)
{
	if (has_holders(sinks, &wait->key))
		journal_begin_wait(&sinks->holders->journal, wait);
}

void sinks_leave_out(struct sinks *sinks, const struct wait *wait)
{
	if (has_holders(sinks, &wait->key))
		journal_end_wait(&sinks->holders->journal, wait);
}

/* A waiter that has got a kernel lock is its next holder, at the place where it waited. */
static void note_taking(struct journal *journal, const struct wait *wait)
{
	const struct raw_key *key = &wait->key;
	bool reads = key->type == LOCK_RWSEM_READ || key->type == LOCK_RT_READ;

	if (wait->end == WAIT_ACQUIRED && TYPE_BIT(key->type) & TYPES_OWNED)
		journal_add_sighting(journal, wait->lock,
				     (struct sighting){ wait->start + wait->ns,
							{ key->kernel_stack, key->user_stack },
							wait->waiter,
							reads ? SEEN_READING : SEEN_TAKING });
}

/* For a wait that has no holders. That a spinlock's holder was running is known all the same. */
static void tape_alone(struct sinks *sinks, const struct wait *wait)
{
	struct taping *taping = &sinks->tally->taping;
	uint32_t holder = sinks->holders ? taping_holder(taping, NULL, wait->key.type) : 0;

	if (!taping_begin_wait(taping, wait, holder))
		return;
	if (holder)
		spool_add(&taping->spool, (struct mark){ .ns = wait->ns - wait->reported,
							 .holder = holder & 0xffffff,
							 .kind = MARK_PART });
	taping_end_wait(taping, wait, holder);
}

void sinks_add_wait(struct sinks *sinks, struct wait *wait)
{
	const struct raw_key *key = &wait->key;
	struct tally *tally = sinks->tally;
	bool is_held = has_holders(sinks, key);

	/* An end can read the clock just before a cut does, and store its result just after. */
	wait->ns = MAX(wait->ns, wait->reported);
	if (key->user_lock)
		overlaps_add_wait(&tally->overlaps, wait, tally->store.limit);
	if (sinks->settings.lists_blocked && wait->blocked && !wait->blocked->overflow)
		vec_push(&tally->blocked,
			 (struct raw_blocked){ *wait->blocked, wait->ns, wait->asleep, 0 });
	if (sinks->settings.time_step)
		over_time_add(
			&tally->over_time, key,
			(struct time_span){ wait->start + wait->reported, wait->start + wait->ns },
			wait->ns - wait->reported);
	wait->taped = sinks->settings.tape.room ? taping_waiter(&tally->taping, wait->whole) : NULL;
	if (wait->taped && !is_held)
		tape_alone(sinks, wait);
	wait->is_long = wait->whole && longest_wants(&tally->longest, wait);
	if (wait->is_long)
		longest_add(&tally->longest, wait);
	if (is_held) {
		journal_end_wait(&sinks->holders->journal, wait);
		note_taking(&sinks->holders->journal, wait);
	}
	if (is_held && (wait->is_long || holders_split_waits(sinks->holders)))
		holders_add_wait(sinks->holders, wait);
	if (!is_held || !holders_split_waits(sinks->holders)) {
		wait->row = wait->row ?: tally_figures(tally, key);
		figures_add_part(wait->row, wait->ns, wait->ns - wait->reported, wait->end);
	}
}

void sinks_add_sum(struct sinks *sinks, const struct raw_key *key, const struct figures *figures)
{
	struct tally *tally = sinks->tally;

	figures_add(tally_figures(tally, key), figures);
	if (sinks->settings.time_step)
		over_time_add(&tally->over_time, key, sinks->summed, figures->total);
	if (sinks->settings.tape.room)
		taping_add_sum(&tally->taping, key, figures, sinks->summed);
}

void sinks_add_release(struct sinks *sinks, const struct release *release)
{
	if (sinks->settings.joins_locks && release->woken)
		hand_offs_add(&sinks->tally->hand_offs, release);
	if (sinks->holders)
		journal_add_release(&sinks->holders->journal, release);
}

void sinks_settle(struct sinks *sinks, uint64_t time)
{
	if (sinks->holders)
		holders_settle(sinks->holders, time);
	if (time != UINT64_MAX)
		return;
	if (sinks->settings.joins_locks)
		tally_join_locks(sinks->tally);
	spool_finish(&sinks->tally->taping.spool);
}
