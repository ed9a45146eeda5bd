/* Making a diff from its sides, and putting its rows in order. */
#include "util/diff/match/match.h"
#include "util/diff/match/pair.h"
#include "util/diff/sides.h"

static void empty_row(struct diff_row *row)
{
	free(row->changes);
	vec_free(&row->entries[SIDE_OLD]);
	vec_free(&row->entries[SIDE_NEW]);
}

/* Frees a row that it does not keep. */
static bool keep_row(struct diff_row *row)
{
	if (!diff_row_is_empty(row))
		return true;
	empty_row(row);
	free(row);
	return false;
}

static void make_rows(struct diff *diff)
{
	struct diff_row *row;

	match_rows(diff);
	diff_for_each_row(row, diff)
		diff_row_measure(diff, row);
	pair_lambdas(diff);
	pair_types(diff);
	pair_renames(diff);
	vec_keep(&diff->rows, each, keep_row(*each));
}

static struct diff *diff_of(struct diff_side *const sides[NR_SIDES], const struct keys *keys,
			    const struct fields *fields)
{
	struct diff *diff = must_alloc(1, sizeof(*diff));

	diff->keys = *keys;
	fields_add(&diff->fields, field_of_name("wait_total"));
	fields_add(&diff->fields, field_of_name("wait_avg"));
	for (size_t i = 0; i < fields->nr; i++)
		fields_add(&diff->fields, fields->items[i]);
	for (enum side side = 0; side < NR_SIDES; side++) {
		diff->sides[side] = sides[side];
		diff->runs[side] = profile_run_count(sides[side]->head);
		vec_push(&diff->totals.entries[side], &sides[side]->totals);
	}
	diff->loaded = must_alloc(diff_all_runs(diff), sizeof(*diff->loaded));
	diff->series = must_alloc(diff_all_runs(diff), sizeof(*diff->series));
	return diff;
}

static uint64_t weight_of(const struct diff_row *row)
{
	uint64_t weight = 0;

	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &row->entries[side])
			weight = saturating_add(weight, (*entry)->weight);
	return weight;
}

static int compare_unsure(const void *left, const void *right, void *keys)
{
	const struct diff_row *a = *(struct diff_row *const *)left;
	const struct diff_row *b = *(struct diff_row *const *)right;

	return COMPARE(weight_of(b), weight_of(a)) ?: match_compare(keys, a, b);
}

/* These go by their evidence, since an idle pool's time rises whenever a run takes longer. */
static struct diff *diff_of_unsure(const struct diff *diff)
{
	struct diff_side *const sides[] = { diff->sides[SIDE_OLD]->unsure,
					    diff->sides[SIDE_NEW]->unsure };
	struct diff *unsure = diff_of(sides, &diff->keys, &diff->fields);

	make_rows(unsure);
	if (unsure->rows.nr)
		qsort_r(unsure->rows.items, unsure->rows.nr, sizeof(void *), compare_unsure,
			&unsure->keys);
	return unsure;
}

enum status diff_new(struct diff_side *const sides[NR_SIDES], const struct keys *keys,
		     const struct fields *fields, struct diff **result)
{
	struct keys chosen = *keys;
	enum status status = sides_check(sides, &chosen);
	struct diff *diff;

	for (enum side side = 0; side < NR_SIDES; side++)
		status =
			status ?: fields_check(fields, &sides[side]->head->meta, sides[side]->name);
	if (status)
		return status;
	diff = diff_of(sides, &chosen, fields);
	sides_problems(sides, &diff->problems);
	sides_level(sides, &diff->warnings);
	sides_differences(sides[SIDE_OLD]->head, sides[SIDE_NEW]->head, &diff->warnings);
	make_rows(diff);
	if (sides[SIDE_OLD]->is_mostly_unsure || sides[SIDE_NEW]->is_mostly_unsure)
		diff->unsure = diff_of_unsure(diff);
	*result = diff;
	return STATUS_OK;
}

static void free_own(struct diff *diff)
{
	vec_for_each(row, &diff->rows) {
		empty_row(*row);
		free(*row);
	}
	vec_free(&diff->rows);
	empty_row(&diff->totals);
	strings_free(&diff->problems);
	strings_free(&diff->warnings);
	pool_free(&diff->pool);
	for (size_t run = 0; run < diff_all_runs(diff); run++)
		figures_free(&diff->loaded[run]);
	free(diff->loaded);
	free(diff->series);
	free(diff);
}

void diff_free(struct diff *diff)
{
	if (diff && diff->unsure)
		free_own(diff->unsure);
	if (diff)
		free_own(diff);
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

static int compare_rows(const void *left, const void *right, void *keys)
{
	const struct diff_row *a = *(struct diff_row *const *)left;
	const struct diff_row *b = *(struct diff_row *const *)right;
	int order = COMPARE(MAX(b->verdict, VERDICT_NOISE), MAX(a->verdict, VERDICT_NOISE));

	order = order ?: COMPARE(is_mostly_absent(a), is_mostly_absent(b));
	order = order ?: COMPARE(rise_of(b), rise_of(a));
	return order				 ?:
		       match_compare(keys, a, b) ?:
		       COMPARE(a->entries[SIDE_NEW].nr, b->entries[SIDE_NEW].nr);
}

void diff_sort(struct diff *diff)
{
	if (diff->rows.nr)
		qsort_r(diff->rows.items, diff->rows.nr, sizeof(void *), compare_rows, &diff->keys);
}
