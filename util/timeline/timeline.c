#include "util/timeline/timeline.h"

#include "util/timeline/counts.h"
#include "util/timeline/holds.h"
#include "util/timeline/waits.h"

struct writing {
	const struct timeline_job *job;
	struct drawing drawing;
	struct wait_slices waits;
	struct hold_slices holds;
	struct gap_slices gaps;
	struct marks block;
	struct lead_in lead_in;
	struct undrawn unmarked; /* of this tape's waits, so far */
	uint64_t latest_end;
	struct numbers
		ends_before; /* for each block of each tape, the latest end before it, plus one */
};

static bool read_block(struct writing *writing, const struct tape *tape, size_t block)
{
	struct timeline_outcome *outcome = writing->job->outcome;
	int error = spool_read(&tape->spool, block, &writing->block);

	outcome->error = outcome->error ?: error;
	return !error && !ferror(writing->drawing.trace.stream);
}

static enum standing standing_of(const struct tape *tape, const struct mark *mark)
{
	return tape->waiters.items[mark->waiter].standing;
}

static void draw_wait(struct writing *writing, const struct tape *tape, const struct mark *wait,
		      bool is_last_tape)
{
	if (standing_of(tape, wait) == STANDING_LEFT_OUT)
		return;
	wait_slices_add(&writing->waits, tape, wait, &writing->lead_in, is_last_tape);
	if (standing_of(tape, wait) != STANDING_CONTENDED)
		return;
	writing->unmarked.waits -= wait->detail != WAIT_ONGOING;
	writing->unmarked.ns -= wait->ns - wait->number;
	if (wait->detail < WAIT_UNFINISHED)
		writing->latest_end = MAX(writing->latest_end, wait->start + wait->ns);
	else if (is_last_tape)
		writing->latest_end = UINT64_MAX - 1;
}

static void draw_sum(struct writing *writing, const struct tape *tape, const struct mark *sum)
{
	if (standing_of(tape, sum) != STANDING_CONTENDED)
		return;
	gap_slices_add_sum(&writing->gaps, sum, writing->lead_in.ns);
	writing->unmarked.waits -= sum->number;
	writing->unmarked.ns -= writing->lead_in.ns;
}

static void draw_mark(struct writing *writing, const struct tape *tape, const struct mark *mark,
		      bool is_last_tape)
{
	struct lead_in *lead_in = &writing->lead_in;

	switch ((enum mark_kind)mark->kind) {
	case MARK_PART:
		lead_in->ns += mark->ns;
		lead_in->by_cause[tape->holders.items[mark->holder].cause] += mark->ns;
		return;
	case MARK_UNLOCK:
		lead_in->unlock = *mark;
		return;
	case MARK_WAIT:
		draw_wait(writing, tape, mark, is_last_tape);
		break;
	case MARK_HOLD:
		if (standing_of(tape, mark) == STANDING_CONTENDED)
			hold_slices_add(&writing->holds, tape, mark, is_last_tape);
		break;
	case MARK_SUM:
		draw_sum(writing, tape, mark);
		break;
	case MARK_GAP:
		gap_slices_add(&writing->gaps, mark);
	}
	*lead_in = (struct lead_in){ 0 };
}

static void draw_slices(struct writing *writing, const struct profile *profile, bool is_last_tape)
{
	struct timeline_outcome *outcome = writing->job->outcome;
	const struct tape *tape = profile->tape;
	bool is_readable = true;

	outcome->error = outcome->error ?: tape->spool.error;
	writing->lead_in = (struct lead_in){ 0 };
	writing->unmarked = (struct undrawn){ 0 };
	vec_for_each(waiter, &tape->waiters) {
		if (waiter->standing != STANDING_CONTENDED)
			continue;
		writing->unmarked.waits += waiter->sums.waits;
		writing->unmarked.ns += waiter->sums.ns;
	}
	for (size_t block = 0; block < spool_blocks(&tape->spool); block++) {
		vec_push(&writing->ends_before, writing->latest_end + 1);
		is_readable = is_readable && read_block(writing, tape, block);
		for (size_t i = 0; is_readable && i < writing->block.nr; i++)
			draw_mark(writing, tape, &writing->block.items[i], is_last_tape);
	}
	/* A write that fails takes with it the marks of some time before. */
	gap_slices_end_tape(&writing->gaps, profile, writing->unmarked,
			    tape->spool.error || !is_readable ? tape->clocks.from : tape->full_at);
}

static void draw_counts(struct writing *writing)
{
	const struct timeline_job *job = writing->job;
	struct counts counts = { .drawing = &writing->drawing };

	for (size_t i = job->nr; i--;) {
		const struct tape *tape = job->profiles[i]->tape;

		for (size_t block = spool_blocks(&tape->spool); block--;) {
			if (read_block(writing, tape, block))
				vec_for_each(mark, &writing->block)
					if (mark->kind == MARK_WAIT &&
					    standing_of(tape, mark) == STANDING_CONTENDED)
						counts_add(&counts, tape, mark, i + 1 == job->nr);
			counts_draw_from(&counts,
					 writing->ends_before.items[--writing->ends_before.nr]);
		}
	}
	counts_close(&counts);
}

/* It gives the trace its true length, however quiet the start and the end were. */
static void draw_run(struct drawing *drawing, const struct long_stall *stall)
{
	struct perfetto *trace = &drawing->trace;
	uint64_t track = perfetto_track(trace, 0, "lockstat");

	perfetto_put_name(trace, drawing_new_event(drawing), "run", "traced");
	perfetto_begin(trace, track, drawing->from, &drawing->fields);
	if (stall) {
		perfetto_put_name(trace, drawing_new_event(drawing), "stall", "the stall");
		perfetto_begin(trace, track, MAX(stall->start, drawing->from), &drawing->fields);
		perfetto_end(trace, track, MIN(stall->start + stall->ns, drawing->to));
	}
	perfetto_end(trace, track, drawing->to);
}

void timeline_write(FILE *stream, const void *data)
{
	const struct timeline_job *job = data;
	const struct tape_clocks *first = &job->profiles[0]->tape->clocks;
	struct writing writing = {
		job,
		.drawing = { .tracks.trace = &writing.drawing.trace,
			     .from = first->from,
			     .to = job->profiles[job->nr - 1]->tape->clocks.to },
		.waits.drawing = &writing.drawing,
		.holds.drawing = &writing.drawing,
		.gaps.drawing = &writing.drawing,
	};
	struct drawing *drawing = &writing.drawing;

	*job->outcome = (struct timeline_outcome){ 0 };
	perfetto_open(&drawing->trace, stream, first);
	draw_run(drawing, job->stall);
	for (size_t i = 0; i < job->nr; i++)
		tracks_survey(&drawing->tracks, job->profiles[i]->tape);
	tracks_settle(&drawing->tracks);
	wait_slices_open(&writing.waits);
	for (size_t i = 0; i < job->nr; i++)
		draw_slices(&writing, job->profiles[i], i + 1 == job->nr);
	wait_slices_close(&writing.waits);
	hold_slices_close(&writing.holds);
	gap_slices_close(&writing.gaps);
	draw_counts(&writing);
	job->outcome->undrawn = writing.gaps.all;

	perfetto_close(&drawing->trace);
	tracks_free(&drawing->tracks);
	details_free(drawing);
	vec_free(&writing.block);
	vec_free(&writing.ends_before);
}

bool timeline_has_kernel_addresses(const struct timeline_job *job)
{
	return meta_has_locks(&job->profiles[0]->meta, "kernel");
}
