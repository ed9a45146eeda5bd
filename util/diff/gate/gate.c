#include "util/diff/gate/gate.h"

#include "util/base/text.h"
#include "util/diff/gate/permute.h"

/* A rise of this much that is only noise earns a warning. */
#define LARGE_PERCENT 50

struct judging {
	const struct gate *gate;
	struct diff *diff;
	struct permutation_test *test; /* NULL while there is nothing to test, or too few runs */
	bool has_new_type;
};

void gate_watch(struct gate *gate, const struct field *field, double percent)
{
	fields_add(&gate->fields, field);
	gate->percent[fields_place(&gate->fields, field)] = percent;
}

struct change *gate_change(const struct gate *gate, const struct diff *diff,
			   const struct diff_row *row, size_t i)
{
	return &row->changes[fields_place(&diff->fields, gate->fields.items[i])];
}

/* Returns whether any figure is over its threshold, which leaves it inconclusive for now. */
static bool apply_thresholds(const struct gate *gate, const struct diff *diff, struct diff_row *row)
{
	const uint64_t *total = row->changes[CHANGE_OF_TOTAL].median;
	bool any = false;

	for (size_t i = 0; i < gate->fields.nr; i++) {
		struct change *change = gate_change(gate, diff, row, i);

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
 * A series takes part in the test if it could be over the floor and its threshold in any
 * arrangement of the runs. Testing only those that are in the real one would favour that, and raise
 * false alarms.
 */
static bool could_pass_floor(const struct judging *judging)
{
	const struct diff *diff = judging->diff;
	size_t over = 0;

	for (size_t run = 0; run < diff_all_runs(diff); run++)
		over += diff->loaded[run].total >= judging->gate->floor;
	return 2 * over >= MIN(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);
}

static bool could_pass_threshold(const struct judging *judging, size_t i)
{
	struct diff *diff = judging->diff;
	struct change widest;

	/* This deals the lowest values to the old side. */
	sort_numbers(diff_series(diff, judging->gate->fields.items[i]), diff_all_runs(diff));
	widest = diff_sorted_change(diff);
	return change_percent(&widest) > judging->gate->percent[i];
}

static void set_up_test(struct judging *judging)
{
	const struct fields *fields = &judging->gate->fields;
	struct diff *diff = judging->diff;
	const struct diff_row *row;

	judging->test = permutation_new(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]);
	diff_for_each_row(row, diff) {
		diff_load_runs(diff, row);
		for (size_t i = 0; i < fields->nr && could_pass_floor(judging); i++)
			if (could_pass_threshold(judging, i))
				permutation_add(judging->test, diff_series(diff, fields->items[i]));
	}
}

/* The verdict on diff->series. */
static struct change judge_series(const struct judging *judging, size_t i)
{
	struct diff *diff = judging->diff;
	bool significant = judging->test && permutation_is_significant(judging->test, diff->series);
	struct change change = diff_series_change(diff);

	if (change_percent(&change) <= judging->gate->percent[i])
		change.verdict = VERDICT_PASSED;
	else if (!judging->test)
		change.verdict = VERDICT_INCONCLUSIVE;
	else
		change.verdict = significant ? VERDICT_FAILED : VERDICT_NOISE;
	return change;
}

/*
 * Taking short waits away raises the average of the rest. So where there are fewer waits, the
 * longest of them are also held against as many of the old side's longest, which only longer waits
 * can raise.
 */
static enum verdict judge_longest(const struct judging *judging, size_t i, uint64_t waits)
{
	const uint64_t counts[] = { waits, (waits + 3) / 4 };
	const struct field *field = judging->gate->fields.items[i];
	enum verdict verdict = VERDICT_PASSED;
	struct diff *diff = judging->diff;
	struct figures longest = { 0 };

	array_for_each(count, counts) {
		enum verdict own;

		for (size_t run = 0; run < diff_all_runs(diff); run++) {
			figures_take_longest(&longest, &diff->loaded[run], *count);
			diff->series[run] = field->value(&longest);
		}
		own = judge_series(judging, i).verdict;
		verdict = MAX(verdict, own);
	}
	figures_free(&longest);
	return verdict;
}

static bool has_new_type(const struct diff_row *row)
{
	return row->was.like && text_compare(row->was.type, row->key.type) != 0 &&
	       diff_row_total(row, SIDE_NEW) <= diff_row_total(row, SIDE_OLD);
}

/* The worst that the rise of a typical wait can be, given what else happened to the row. */
static enum verdict judge_typical(const struct judging *judging, const struct diff_row *row,
				  size_t i)
{
	struct diff *diff = judging->diff;
	struct change waits;

	/* One type's waits are not like another's: an rwlock's are few, and mostly its writers'. */
	if (row == &diff->totals ? judging->has_new_type && diff_row_total(row, SIDE_NEW) <=
								    diff_row_total(row, SIDE_OLD) :
				   has_new_type(row))
		return VERDICT_PASSED;
	diff_series(diff, field_of_name("contended"));
	waits = diff_series_change(diff);
	if (waits.median[SIDE_NEW] >= waits.median[SIDE_OLD])
		return VERDICT_FAILED;
	return judge_longest(judging, i, waits.median[SIDE_NEW] ?: 1);
}

static void judge_rise(const struct judging *judging, const struct diff_row *row, size_t i)
{
	const struct field *field = judging->gate->fields.items[i];
	struct change *change = gate_change(judging->gate, judging->diff, row, i);
	enum verdict worst;

	diff_load_runs(judging->diff, row);
	worst = field->is_typical ? judge_typical(judging, row, i) : VERDICT_FAILED;
	diff_series(judging->diff, field);
	*change = judge_series(judging, i);
	change->verdict = MIN(change->verdict, worst);
	change->has_fewer_waits = change->verdict == VERDICT_PASSED;
	if (change->verdict == VERDICT_NOISE && change_percent(change) >= LARGE_PERCENT)
		change->runs_needed =
			(uint32_t)permutation_runs_to_tell(judging->test, judging->diff->series);
}

void gate_judge(const struct gate *gate, struct diff *diff)
{
	struct judging judging = { .gate = gate, .diff = diff };
	struct diff_row *row;
	bool any = false;

	if (!gate->fields.nr)
		return;
	/* A run that ended early waits less, so none of its rows can be said to have passed. */
	diff->verdict = diff->problems.nr ? VERDICT_FAILED : VERDICT_PASSED;
	if (diff->problems.nr)
		return;
	diff_for_each_row(row, diff) {
		any |= apply_thresholds(gate, diff, row);
		judging.has_new_type |= has_new_type(row);
	}
	if (any && permutation_can_tell(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]))
		set_up_test(&judging);
	diff_for_each_row(row, diff) {
		for (size_t i = 0; i < gate->fields.nr; i++) {
			const struct change *change = gate_change(gate, diff, row, i);

			if (change->verdict == VERDICT_INCONCLUSIVE)
				judge_rise(&judging, row, i);
			row->verdict = MAX(row->verdict, change->verdict);
		}
		if (row->verdict > VERDICT_NOISE)
			diff->verdict = row->verdict;
	}
	permutation_free(judging.test);
}
