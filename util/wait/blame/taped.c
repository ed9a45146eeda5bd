#include "util/wait/blame/taped.h"

static void add_mark(struct splitter *splitter, const struct wait *wait, struct mark mark,
		     const struct raw_blame *blame)
{
	struct taping *taping = &splitter->tally->taping;

	mark.waiter = wait->taped->number;
	mark.holder = taping_holder(taping, blame, wait->key.type) & 0xffffff;
	spool_add(&taping->spool, mark);
}

static void add_unlock(struct splitter *splitter, const struct wait *wait)
{
	const struct past_wait *past = journal_wait(splitter->journal, wait->waiter, wait->start);
	const struct hold *release = past && wait->end < WAIT_UNFINISHED ? past->release : NULL;
	struct raw_blame waker = { 0 };

	if (!release || !release->thread || release->time > wait->start + wait->ns)
		return;
	waker.task = journal_task(splitter->journal, release->thread);
	waker.holder = release->stacks;
	add_mark(splitter, wait, (struct mark){ release->time, .kind = MARK_UNLOCK },
		 store_blame(&splitter->tally->store, &waker));
}

/* The split has covered only this interval's part of a hold, which may say little of the whole. */
static void add_piece(struct splitter *splitter, const struct wait *wait, const struct piece *piece)
{
	struct time_span span = piece->span;

	add_mark(splitter, wait,
		 (struct mark){ span.from, span.to - span.from, .kind = MARK_HOLD,
				.detail = piece->kind & 0xf },
		 span.from < wait->start + wait->reported ?
			 splitter_blame_hold(splitter, wait, span) :
			 piece->blame);
}

void tape_split_wait(struct splitter *splitter, const struct wait *wait)
{
	struct taping *taping = &splitter->tally->taping;
	const struct raw_blame *main = charges_main(&splitter->charges)->blame;
	struct charges parts = splitter->charges;
	uint32_t holder;

	/* Any further split would overwrite them. */
	if (wait->reported) {
		splitter->charges = (struct charges){ 0 };
		main = splitter_blame(splitter, wait);
	}
	holder = taping_holder(taping, main, wait->key.type);
	if (taping_begin_wait(taping, wait, holder)) {
		vec_for_each(part, &parts)
			add_mark(splitter, wait, (struct mark){ .ns = part->ns, .kind = MARK_PART },
				 part->blame);
		add_unlock(splitter, wait);
		taping_end_wait(taping, wait, holder);
		vec_for_each(piece, &splitter->pieces)
			add_piece(splitter, wait, piece);
	}
	if (wait->reported)
		vec_free(&parts);
}
