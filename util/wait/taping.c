#include "util/wait/taping.h"

#include "util/base/clock.h"

/* They then take about 40 MB, and as much again with their names. */
#define MAX_WAITERS (1U << 18)
/* The last fifth of the room is kept for waits of this length, since those are what is looked for.
 */
#define LONG_WAIT NS_PER_MS

static bool same_waiter(const void *item, const void *key)
{
	return memcmp(&((const struct raw_waiter *)item)->key, key, sizeof(struct raw_key)) == 0;
}

static struct raw_waiter *find_waiter(struct taping *taping, const struct raw_key *key,
				      bool may_add)
{
	uint64_t hash = hash_bytes(0, key, sizeof(*key));
	struct raw_waiter *waiter = set_find(&taping->known_waiters, hash, same_waiter, key);

	if (!waiter && may_add) {
		waiter = must_alloc(1, sizeof(*waiter));
		waiter->key = *key;
		waiter->number = (uint32_t)taping->waiters.nr;
		set_add(&taping->known_waiters, hash, waiter);
		vec_push(&taping->waiters, waiter);
	}
	return waiter;
}

struct raw_waiter *taping_waiter(struct taping *taping, const struct raw_key *key)
{
	struct raw_key own = *key;
	struct raw_waiter *waiter;

	own.owner = NULL;
	own.held_by_readers = false;
	own.numbers = (struct key_numbers){ 0 };
	waiter = find_waiter(taping, &own, taping->waiters.nr < MAX_WAITERS);
	if (waiter)
		return waiter;
	/* Without its thread a wait is not drawn, but its stacks still tell whether it counts. */
	own = raw_key_for_verdict(key, false);
	return find_waiter(taping, &own, true);
}

uint32_t taping_holder(struct taping *taping, const struct raw_blame *blame, enum lock_type type)
{
	uint64_t hash = hash_number(0, (uintptr_t)blame << 8 | type);
	struct raw_holder *holder = set_find(&taping->known_holders, hash, NULL, NULL);

	if (!holder && taping->holders.nr < MAX_TAPE_HOLDERS) {
		holder = must_alloc(1, sizeof(*holder));
		*holder = (struct raw_holder){ blame, type, (uint32_t)taping->holders.nr + 1 };
		set_add(&taping->known_holders, hash, holder);
		vec_push(&taping->holders, holder);
	}
	return holder ? holder->number : 0;
}

static bool has_room(struct taping *taping, uint64_t time, bool is_long)
{
	const struct spool *spool = &taping->spool;

	if (!spool->error && spool_bytes(spool) < (is_long ? taping->room : taping->room / 5 * 4))
		return true;
	taping->full_at = taping->full_at ?: time;
	return false;
}

static void note_stall(const struct taping *taping, struct tape_sums *sums, struct long_stall stall,
		       uint64_t reported)
{
	if (!taping->trigger || stall.ns < taping->trigger)
		return;
	sums->nr_stalls += reported < taping->trigger;
	if (stall.ns > sums->longest_stall.ns)
		sums->longest_stall = stall;
}

bool taping_begin_wait(struct taping *taping, const struct wait *wait, uint32_t holder)
{
	struct tape_sums *sums = &wait->taped->sums;
	bool is_counted = wait->end != WAIT_ONGOING;
	struct time_span span = { wait->start + wait->reported, wait->start + wait->ns };

	note_stall(
		taping, sums,
		(struct long_stall){ wait->start, wait->ns, holder, wait->end >= WAIT_UNFINISHED },
		wait->reported);
	sums->waits += is_counted;
	sums->ns += span.to - span.from;
	if (wait->taped->key.thread && !wait->taped->key.overflow)
		return has_room(taping, span.to, wait->ns >= LONG_WAIT);
	taping->full_at = taping->full_at ?: span.to;
	return false;
}

void taping_end_wait(struct taping *taping, const struct wait *wait, uint32_t holder)
{
	spool_add(&taping->spool,
		  (struct mark){ wait->start, wait->ns, wait->reported, wait->taped->number,
				 holder & 0xffffff, MARK_WAIT, wait->end & 0xf });
}

void taping_add_sum(struct taping *taping, const struct raw_key *key, const struct figures *figures,
		    struct time_span span)
{
	struct raw_waiter *waiter = taping_waiter(taping, key);

	note_stall(taping, &waiter->sums,
		   (struct long_stall){ span.to - MIN(span.to, figures->max), .ns = figures->max },
		   0);
	waiter->sums.waits += figures->contended;
	waiter->sums.ns += figures->total;
	if (!has_room(taping, span.from, false))
		return;
	spool_add(&taping->spool, (struct mark){ .ns = figures->total, .kind = MARK_PART });
	spool_add(&taping->spool, (struct mark){ span.from, span.to - span.from, figures->contended,
						 waiter->number, .kind = MARK_SUM });
}

void taping_add_gap(struct taping *taping, enum gap gap, uint64_t count, struct time_span span)
{
	if (taping->room && count && has_room(taping, span.from, true))
		spool_add(&taping->spool, (struct mark){ span.from, span.to - span.from, count,
							 .kind = MARK_GAP, .detail = gap & 0xf });
}

void taping_clear(struct taping *taping)
{
	spool_clear(&taping->spool);
	vec_free(&taping->waiters);
	vec_free(&taping->holders);
	set_free(&taping->known_waiters, free);
	set_free(&taping->known_holders, free);
	taping->full_at = 0;
}
