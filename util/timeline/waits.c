#include "util/timeline/waits.h"

#include "util/profile/figures.h"

/* The part of a wait that the tapes so far have had. */
struct so_far {
	uint64_t from;
	uint64_t by_cause[NR_CAUSES];
};

void wait_slices_open(struct wait_slices *slices)
{
	struct perfetto *trace = &slices->drawing->trace;

	for (enum cause cause = 0; cause < NR_CAUSES; cause++) {
		AUTO_FREE char *name = must_format("%s_ns", cause ? cause_name(cause) : "unknown");

		slices->cause_arguments[cause] = perfetto_argument(trace, name);
	}
	perfetto_put_name(trace, &slices->woken, "woken", "woken");
}

static void put_details(struct wait_slices *slices, struct message *fields, const struct tape *tape,
			const struct mark *wait, const struct so_far *whole)
{
	struct drawing *drawing = slices->drawing;

	message_put_fields(fields, details_of_waiter(drawing, &tape->waiters.items[wait->waiter],
						     DETAIL_OF_WAIT));
	if (wait->holder)
		message_put_fields(fields,
				   details_of_holder(drawing, &tape->holders.items[wait->holder],
						     DETAIL_OF_BLAME));
	for (enum cause cause = 0; cause < NR_CAUSES; cause++)
		if (whole->by_cause[cause])
			perfetto_put_value(fields, slices->cause_arguments[cause],
					   whole->by_cause[cause]);
	if (whole->from > wait->start)
		perfetto_put_number(&drawing->trace, fields, "earlier_ns",
				    whole->from - wait->start);
	if (wait->detail != WAIT_ACQUIRED)
		perfetto_put_text(&drawing->trace, fields, "end",
				  wait->detail == WAIT_ABORTED ? "aborted" : "unfinished");
}

static void draw_arrow(struct wait_slices *slices, const struct tape *tape,
		       const struct mark *unlock, struct arrow_end woken)
{
	const struct tape_holder *holder = &tape->holders.items[unlock->holder];
	struct drawing *drawing = slices->drawing;
	struct message *fields = drawing_new_event(drawing);

	if (!holder->thread.id)
		return;
	message_put_fields(fields, details_of_holder(drawing, holder, DETAIL_OF_UNLOCK));
	message_put_fields(fields, details_of_waiter(drawing, &tape->waiters.items[unlock->waiter],
						     DETAIL_OF_LOCK));
	perfetto_arrow(&drawing->trace,
		       (struct arrow_end){ tracks_of_thread(&drawing->tracks, &holder->thread),
					   unlock->start, fields },
		       woken);
}

void wait_slices_add(struct wait_slices *slices, const struct tape *tape, const struct mark *wait,
		     const struct lead_in *lead_in, bool is_last_tape)
{
	const struct tape_thread *thread = &tape->waiters.items[wait->waiter].thread;
	struct so_far alone = { .from = wait->start + wait->number }, *whole = NULL;
	bool goes_on = wait->detail == WAIT_ONGOING && !is_last_tape;
	uint64_t end = wait->start + wait->ns, track;
	struct drawing *drawing = slices->drawing;
	struct message *fields = drawing_new_event(drawing);

	if (wait->number || goes_on)
		whole = set_intern(&slices->carried, hash_number(thread->id, wait->start), NULL,
				   &alone, sizeof(alone));
	whole = whole ?: &alone;
	for (enum cause cause = 0; cause < NR_CAUSES; cause++)
		whole->by_cause[cause] += lead_in->by_cause[cause];
	if (goes_on)
		return;
	track = tracks_of_thread(&drawing->tracks, thread);
	put_details(slices, fields, tape, wait, whole);
	perfetto_begin(&drawing->trace, track, whole->from, fields);
	draw_arrow(slices, tape, &lead_in->unlock,
		   (struct arrow_end){ track, end, &slices->woken });
	perfetto_end(&drawing->trace, track, end);
}

void wait_slices_close(struct wait_slices *slices)
{
	set_free(&slices->carried, free);
	vec_free(&slices->woken);
}
