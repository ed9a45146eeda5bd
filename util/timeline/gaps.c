#include "util/timeline/gaps.h"

#include <inttypes.h>

#include "util/base/text.h"

static const char *const gap_names[NR_GAPS] = {
	[GAP_WAITS] = "waits lost",
	[GAP_HOLDS] = "records of holders lost",
	[GAP_STATES] = "records of causes lost",
	[GAP_INPUT] = "perf lost records",
};

static void draw_gap(struct gap_slices *slices, uint64_t from, uint64_t to)
{
	struct drawing *drawing = slices->drawing;

	slices->lanes.name = "Gaps";
	from = MAX(from, drawing->from);
	lanes_add(&slices->lanes, &drawing->trace, from, MAX(from, to), &drawing->fields);
}

static void draw_undrawn(struct gap_slices *slices, struct undrawn undrawn, uint64_t from,
			 uint64_t to)
{
	struct perfetto *trace = &slices->drawing->trace;
	struct message *fields = drawing_new_event(slices->drawing);

	if (!undrawn.waits && !undrawn.ns)
		return;
	perfetto_put_name(trace, fields, "undrawn", "waits not drawn");
	perfetto_put_number(trace, fields, "waits", undrawn.waits);
	perfetto_put_number(trace, fields, "wait_ns", undrawn.ns);
	draw_gap(slices, from, to);
	slices->all.waits += undrawn.waits;
	slices->all.ns += undrawn.ns;
}

static void draw_summed(struct gap_slices *slices)
{
	draw_undrawn(slices, slices->summed, slices->from, slices->to);
	slices->summed = (struct undrawn){ 0 };
}

void gap_slices_add_sum(struct gap_slices *slices, const struct mark *sum, uint64_t ns)
{
	if (sum->start != slices->from)
		draw_summed(slices);
	slices->from = sum->start;
	slices->to = sum->start + sum->ns;
	slices->summed.waits += sum->number;
	slices->summed.ns += ns;
}

void gap_slices_add(struct gap_slices *slices, const struct mark *gap)
{
	struct perfetto *trace = &slices->drawing->trace;
	struct message *fields = drawing_new_event(slices->drawing);

	perfetto_put_name(trace, fields, "lost", gap_names[gap->detail]);
	if (gap->detail != GAP_INPUT)
		perfetto_put_number(trace, fields, "count", gap->number);
	draw_gap(slices, gap->start, gap->start + gap->ns);
}

void gap_slices_end_tape(struct gap_slices *slices, const struct profile *profile,
			 struct undrawn unmarked, uint64_t from)
{
	const struct tape_clocks *clocks = &profile->tape->clocks;
	struct perfetto *trace = &slices->drawing->trace;
	struct message *fields;

	draw_summed(slices);
	draw_undrawn(slices, unmarked, from, clocks->to);
	if (!profile_lost_total(profile) && !profile->lost[LOST_MISSED_EVENTS])
		return;
	fields = drawing_new_event(slices->drawing);
	perfetto_put_name(trace, fields, "losses", "the report's losses");
	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		if (profile->lost[loss])
			perfetto_put_number(trace, fields, loss_name(loss), profile->lost[loss]);
	draw_gap(slices, clocks->from, clocks->to);
}

void gap_slices_close(struct gap_slices *slices)
{
	vec_free(&slices->lanes.all);
}
