#include "util/timeline/counts.h"

#include "util/profile/figures.h"

struct count_change {
	uint64_t time;
	struct counter *of_lock;
	bool is_end;
	bool is_shown; /* a wait that the trace ends in has not ended */
};

void counts_add(struct counts *counts, const struct tape *tape, const struct mark *wait,
		bool is_last_tape)
{
	struct drawing *drawing = counts->drawing;
	uint64_t from = MAX(wait->start, drawing->from), to = wait->start + wait->ns;
	bool has_ended = wait->detail < WAIT_UNFINISHED;
	struct counter *counter;

	if (wait->detail == WAIT_ONGOING && !is_last_tape)
		return;
	if (!has_ended)
		to = UINT64_MAX;
	if (from >= to)
		return;
	counter = &tracks_of_lock(&drawing->tracks, &tape->waiters.items[wait->waiter])->waiters;
	vec_push(&counts->pending, (struct count_change){ from, counter, false, true });
	vec_push(&counts->pending, (struct count_change){ to, counter, true, has_ended });
}

static int compare_changes(const void *left, const void *right)
{
	return COMPARE(((const struct count_change *)left)->time,
		       ((const struct count_change *)right)->time);
}

/* The count is what it was after the change, and becomes what it was before. */
static void undo(struct perfetto *trace, struct counter *counter, const struct count_change *change)
{
	if (change->is_shown && counter->written_at != change->time + 1) {
		perfetto_count(trace, counter->track, change->time, counter->count);
		counter->written_at = change->time + 1;
	}
	counter->count += change->is_end ? 1 : UINT64_MAX;
}

void counts_draw_from(struct counts *counts, uint64_t time)
{
	struct drawing *drawing = counts->drawing;

	vec_sort(&counts->pending, compare_changes);
	while (counts->pending.nr && counts->pending.items[counts->pending.nr - 1].time >= time) {
		const struct count_change *change = &counts->pending.items[--counts->pending.nr];

		undo(&drawing->trace, change->of_lock, change);
		undo(&drawing->trace, &drawing->tracks.waiters, change);
	}
}

void counts_close(struct counts *counts)
{
	counts_draw_from(counts, 0);
	vec_free(&counts->pending);
}
