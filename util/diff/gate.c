#include "util/diff/gate.h"

#include "util/diff/permute.h"
#include "util/diff/print.h"

/* The report has the rest. */
#define MAX_ANNOUNCED 10

/* Returns fields->nr if it is not there. */
static size_t place_of(const struct fields *fields, const struct field *field)
{
	size_t i = 0;

	while (i < fields->nr && fields->items[i] != field)
		i++;
	return i;
}

void gate_watch(struct gate *gate, const struct field *field, double percent)
{
	fields_add(&gate->fields, field);
	gate->percent[place_of(&gate->fields, field)] = percent;
}

/* The totals are judged as one more row, after the others. */
#define for_each_row(row, diff)                                                           \
	for (size_t nth = 0;                                                              \
	     nth <= (diff)->rows.nr &&                                                    \
	     ((row) = nth < (diff)->rows.nr ? (diff)->rows.items[nth] : &(diff)->totals); \
	     nth++)

static struct change *watched(const struct gate *gate, const struct diff *diff,
			      const struct diff_row *row, size_t i)
{
	return &row->changes[place_of(&diff->fields, gate->fields.items[i])];
}

/* Returns whether any figure is over its threshold, which leaves it inconclusive for now. */
static bool apply_thresholds(const struct gate *gate, const struct diff *diff, struct diff_row *row)
{
	const uint64_t *total = row->changes[CHANGE_OF_TOTAL].median;
	bool any = false;

	for (size_t i = 0; i < gate->fields.nr; i++) {
		struct change *change = watched(gate, diff, row, i);

		if (MAX(total[SIDE_OLD], total[SIDE_NEW]) < gate->floor)
			change->verdict = VERDICT_IGNORED;
		else if (change_percent(change) > gate->percent[i])
			change->verdict = VERDICT_INCONCLUSIVE;
		else
			change->verdict = VERDICT_PASSED;
		any |= change->verdict == VERDICT_INCONCLUSIVE;
	}
	return any;
}

/*
 * Whether the row could be over the floor in some arrangement of the runs. Testing only those that
 * are over it in the real one would favour that, and raise false alarms from rows near the floor.
 */
static bool could_matter(const struct gate *gate, const struct diff *diff,
			 const struct diff_row *row)
{
	size_t old = diff->runs[SIDE_OLD], new = diff->runs[SIDE_NEW], over = 0;

	for (size_t run = 0; run < old + new; run++)
		over += row->changes[CHANGE_OF_TOTAL].values[run] >= gate->floor;
	return 2 * over >= MIN(old, new);
}

static void test_rises(const struct gate *gate, struct diff *diff)
{
	struct permutation_test *test = permutation_new(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);
	struct diff_row *row;

	for_each_row(row, diff)
	{
		if (!could_matter(gate, diff, row))
			continue;
		for (size_t i = 0; i < gate->fields.nr; i++)
			permutation_add(test, watched(gate, diff, row, i)->values);
	}
	for_each_row(row, diff)
	{
		for (size_t i = 0; i < gate->fields.nr; i++) {
			struct change *change = watched(gate, diff, row, i);

			if (change->verdict == VERDICT_INCONCLUSIVE)
				change->verdict = permutation_is_significant(test, change->values) ?
							  VERDICT_FAILED :
							  VERDICT_NOISE;
		}
	}
	permutation_free(test);
}

void gate_judge(const struct gate *gate, struct diff *diff)
{
	struct diff_row *row;
	bool any = false;

	for_each_row(row, diff)
	{
		any |= apply_thresholds(gate, diff, row);
	}
	if (any && permutation_can_tell(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]))
		test_rises(gate, diff);
	diff->verdict = gate->fields.nr ? VERDICT_PASSED : VERDICT_NONE;
	for_each_row(row, diff)
	{
		for (size_t i = 0; i < diff->fields.nr; i++)
			row->verdict = MAX(row->verdict, row->changes[i].verdict);
		if (row->verdict > VERDICT_NOISE)
			diff->verdict = row->verdict;
	}
}

static void announce_row(const struct gate *gate, const struct diff *diff,
			 const struct diff_row *row)
{
	AUTO_FREE char *name = diff_row_name(diff, row), *rises = NULL;

	for (size_t i = 0; i < gate->fields.nr; i++) {
		const struct field *field = gate->fields.items[i];
		const struct change *change = watched(gate, diff, row, i);
		AUTO_FREE char *rise =
			must_format("%s rose from %s to %s (%s, limit %g%%)", field->name,
				    text_of_figure(field, change->median[SIDE_OLD]).text,
				    text_of_figure(field, change->median[SIDE_NEW]).text,
				    text_of_change(change).text, gate->percent[i]);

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
	for_each_row(row, diff)
	{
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
