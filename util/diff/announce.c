/* What a gate has found, in sentences. */
#include "util/diff/gate/gate.h"

#include "util/diff/gate/permute.h"
#include "util/diff/print.h"

/* The report has the rest. */
#define MAX_ANNOUNCED 10
/* The most that --repeat takes. */
#define MOST_RUNS 1000

/* For the caller to free. */
static char *rise_text(const struct gate *gate, size_t i, const struct change *change)
{
	const struct field *field = gate->fields.items[i];

	return must_format("%s rose from %s to %s (%s, limit %g%%)", field->name,
			   text_of_figure(field, change->median[SIDE_OLD]).text,
			   text_of_figure(field, change->median[SIDE_NEW]).text,
			   text_of_change(change).text, gate->percent[i]);
}

/* The row's figure that the fewest runs would settle, or gate->fields.nr if none is in doubt. */
static size_t doubtful_figure(const struct gate *gate, const struct diff *diff,
			      const struct diff_row *row)
{
	size_t best = gate->fields.nr;
	uint32_t fewest = UINT32_MAX;

	for (size_t i = 0; i < gate->fields.nr && row->verdict == VERDICT_NOISE; i++) {
		uint32_t runs = gate_change(gate, diff, row, i)->runs_needed;

		if (runs && runs <= fewest) {
			best = i;
			fewest = runs;
		}
	}
	return best;
}

static char *doubt_text(const struct gate *gate, const struct diff *diff,
			const struct diff_row *row, size_t i)
{
	const struct change *change = gate_change(gate, diff, row, i);
	AUTO_FREE char *name = diff_row_name(diff, row), *rise = rise_text(gate, i, change);

	return must_format(
		"%s: %s, which chance could have done: %s %u runs of each are needed to tell", name,
		rise, change->runs_needed > MOST_RUNS ? "over" : "about",
		MIN(change->runs_needed, MOST_RUNS));
}

void gate_add_doubts(const struct gate *gate, struct diff *diff)
{
	const struct diff_row *row;
	size_t count = 0;

	diff_for_each_row(row, diff) {
		size_t i = doubtful_figure(gate, diff, row);

		if (i < gate->fields.nr && count++ < MAX_ANNOUNCED)
			vec_push(&diff->warnings, doubt_text(gate, diff, row, i));
	}
	if (count > MAX_ANNOUNCED)
		vec_push(
			&diff->warnings,
			must_format(
				"%zu more rose as much, and may be chance: the report has them as noise",
				count - MAX_ANNOUNCED));
}

static void announce_row(const struct gate *gate, const struct diff *diff,
			 const struct diff_row *row)
{
	AUTO_FREE char *name = diff_row_name(diff, row), *rises = NULL;

	for (size_t i = 0; i < gate->fields.nr; i++) {
		const struct change *change = gate_change(gate, diff, row, i);
		AUTO_FREE char *rise = rise_text(gate, i, change);

		if (change->verdict == row->verdict)
			text_append(&rises, "; ", rise);
	}
	log_line(LOG_ALWAYS,
		 row->verdict == VERDICT_FAILED ? "gate failed: " : "inconclusive: ", "%s: %s",
		 name, rises);
}

enum status gate_announce(const struct gate *gate, const struct diff *diff)
{
	const struct diff_row *row;
	size_t count = 0;

	if (diff->verdict <= VERDICT_NOISE)
		return STATUS_OK;
	if (diff->problems.nr)
		return STATUS_CANNOT;
	diff_for_each_row(row, diff) {
		if (row->verdict == diff->verdict && count++ < MAX_ANNOUNCED)
			announce_row(gate, diff, row);
	}
	if (count > MAX_ANNOUNCED)
		log_line(LOG_ALWAYS, "", "and %zu more: see the report", count - MAX_ANNOUNCED);
	if (diff->verdict == VERDICT_FAILED)
		return STATUS_GATE_FAILED;
	return fail_with(
		STATUS_INCONCLUSIVE,
		"%zu old and %zu new runs are too few to tell a rise from noise: %zu runs of each are needed, and --repeat 10 is better",
		diff->runs[SIDE_OLD], diff->runs[SIDE_NEW], permutation_runs_needed());
}
