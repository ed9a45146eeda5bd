#include "util/diff/diff.h"

#include <math.h>
#include <string.h>

#include "util/base/text.h"
#include "util/diff/match.h"
#include "util/diff/sides.h"

static uint64_t median_of(const uint64_t *values, size_t nr)
{
	AUTO_FREE uint64_t *sorted = must_copy(values, nr * sizeof(*values));
	uint64_t low;

	qsort(sorted, nr, sizeof(*sorted), compare_numbers);
	low = sorted[(nr - 1) / 2];
	return low + (sorted[nr / 2] - low) / 2;
}

static void measure_run(const struct diff *diff, struct diff_row *row, enum side side, size_t run)
{
	size_t position = side == SIDE_NEW ? diff->runs[SIDE_OLD] + run : run;
	struct figures sum = { 0 };

	vec_for_each(entry, &row->entries[side])
		figures_add(&sum, entry_run(diff->profiles[side], *entry, run));
	for (size_t i = 0; i < diff->fields.nr; i++)
		row->changes[i].values[position] = diff->fields.items[i]->value(&sum);
	figures_free(&sum);
}

static void measure(const struct diff *diff, struct diff_row *row)
{
	size_t old = diff->runs[SIDE_OLD], new = diff->runs[SIDE_NEW];

	row->changes = must_alloc(diff->fields.nr, sizeof(*row->changes));
	for (size_t i = 0; i < diff->fields.nr; i++)
		row->changes[i].values = must_alloc(old + new, sizeof(uint64_t));
	for (enum side side = 0; side < NR_SIDES; side++)
		for (size_t run = 0; run < diff->runs[side]; run++)
			measure_run(diff, row, side, run);
	for (size_t i = 0; i < diff->fields.nr; i++) {
		struct change *change = &row->changes[i];

		change->median[SIDE_OLD] = median_of(change->values, old);
		change->median[SIDE_NEW] = median_of(change->values + old, new);
	}
}

enum status diff_new(struct profile *const profiles[NR_SIDES], const char *const names[NR_SIDES],
		     const struct keys *keys, const struct fields *fields, struct diff **result)
{
	struct keys chosen = *keys;
	enum status status = sides_check(profiles, names, &chosen);
	struct diff *diff;

	if (status)
		return status;
	diff = must_alloc(1, sizeof(*diff));
	diff->keys = chosen;
	fields_add(&diff->fields, field_of_name("wait_total"));
	fields_add(&diff->fields, field_of_name("wait_avg"));
	for (size_t i = 0; i < fields->nr; i++)
		fields_add(&diff->fields, fields->items[i]);
	for (enum side side = 0; side < NR_SIDES; side++) {
		diff->profiles[side] = profiles[side];
		diff->runs[side] = profile_run_count(profiles[side]);
		vec_for_each(entry, &profiles[side]->entries)
			vec_push(&diff->totals.entries[side], *entry);
	}
	sides_differences(profiles[SIDE_OLD], profiles[SIDE_NEW], &diff->warnings);
	match_rows(diff);
	vec_for_each(row, &diff->rows)
		measure(diff, *row);
	measure(diff, &diff->totals);
	*result = diff;
	return STATUS_OK;
}

static void empty_row(const struct diff *diff, struct diff_row *row)
{
	for (size_t i = 0; i < diff->keys.nr; i++)
		free(row->key[i]);
	for (size_t i = 0; i < diff->fields.nr; i++)
		free(row->changes[i].values);
	free(row->changes);
	vec_free(&row->entries[SIDE_OLD]);
	vec_free(&row->entries[SIDE_NEW]);
}

void diff_free(struct diff *diff)
{
	if (!diff)
		return;
	vec_for_each(row, &diff->rows) {
		empty_row(diff, *row);
		free(*row);
	}
	vec_free(&diff->rows);
	empty_row(diff, &diff->totals);
	strings_free(&diff->warnings);
	free(diff);
}

/* Figures stop at INT64_MAX, so this cannot overflow. */
static int64_t rise_of(const struct diff_row *row)
{
	const struct change *total = &row->changes[CHANGE_OF_TOTAL];

	return (int64_t)total->median[SIDE_NEW] - (int64_t)total->median[SIDE_OLD];
}

/* A row that had waits in only a few runs. */
static bool is_mostly_absent(const struct diff_row *row)
{
	const struct change *total = &row->changes[CHANGE_OF_TOTAL];

	return !total->median[SIDE_OLD] && !total->median[SIDE_NEW];
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = *(struct diff_row *const *)left;
	const struct diff_row *b = *(struct diff_row *const *)right;
	int order = COMPARE(MAX(b->verdict, VERDICT_NOISE), MAX(a->verdict, VERDICT_NOISE));

	order = order ?: COMPARE(is_mostly_absent(a), is_mostly_absent(b));
	order = order ?: COMPARE(rise_of(b), rise_of(a));
	return order ?: match_compare(a, b);
}

void diff_sort(struct diff *diff)
{
	vec_sort(&diff->rows, compare_rows);
}

char *diff_row_name(const struct diff *diff, const struct diff_row *row)
{
	AUTO_FREE char *name = NULL;

	if (row == &diff->totals)
		return must_strdup("[total]");
	for (size_t i = 0; i < diff->keys.nr; i++)
		text_append(&name, ", ", row->key[i]);
	if (row->type && !keys_have(&diff->keys, KEY_TYPE))
		return must_format("%s (%s)", name, row->type);
	return must_strdup(name);
}

const char *diff_row_presence(const struct diff *diff, const struct diff_row *row)
{
	if (row == &diff->totals || (row->entries[SIDE_OLD].nr && row->entries[SIDE_NEW].nr))
		return "both";
	return row->entries[SIDE_NEW].nr ? "new" : "vanished";
}

double change_percent(const struct change *change)
{
	double old = (double)change->median[SIDE_OLD], new = (double)change->median[SIDE_NEW];

	if (!change->median[SIDE_OLD])
		return change->median[SIDE_NEW] ? INFINITY : 0;
	return (new - old) * 100 / old;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_NONE] = NULL,
		[VERDICT_IGNORED] = "ignored",
		[VERDICT_PASSED] = "passed",
		[VERDICT_NOISE] = "noise",
		[VERDICT_INCONCLUSIVE] = "inconclusive",
		[VERDICT_FAILED] = "failed",
	};

	return names[verdict];
}
