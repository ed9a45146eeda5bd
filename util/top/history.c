#include "util/top/history.h"

#include "util/base/clock.h"
#include "util/profile/fields.h"

static int compare_points(const void *left, const void *right)
{
	const struct history_point *a = left, *b = right;

	return COMPARE(a->row, b->row);
}

void history_add(struct history *history, const struct profile *interval, const struct keys *keys)
{
	struct history_interval *points = &history->intervals[history->count++ % HISTORY_INTERVALS];
	double seconds = (double)(interval->meta.duration_ns ?: 1) / (double)NS_PER_S;
	struct profile *rows = profile_new(keys);

	/* This runs for every view at every interval, so it leaves the stacks out. */
	vec_for_each(entry, &interval->entries)
		figures_add_time(&profile_row_like(rows, *entry)->figures, (*entry)->figures.total);
	profile_sort(rows, &(struct fields){ 0 });
	points->nr = 0;
	for (size_t i = 0; i < MIN(rows->entries.nr, HISTORY_ROWS); i++) {
		const struct entry *row = rows->entries.items[i];
		double load = MIN((double)row->figures.total / seconds, (double)INT64_MAX);

		vec_push(points,
			 (struct history_point){ profile_row_id(rows, row), (uint64_t)load });
	}
	vec_sort(points, compare_points);
	profile_free(rows);
}

void history_of(const struct history *history, uint64_t row, uint64_t *values, size_t nr)
{
	for (size_t age = 1; age <= nr; age++) {
		const struct history_interval *points;
		size_t at;

		values[nr - age] = 0;
		if (age > MIN(history->count, HISTORY_INTERVALS))
			continue;
		points = &history->intervals[(history->count - age) % HISTORY_INTERVALS];
		at = vec_partition(points, point, point->row < row);
		if (at < points->nr && points->items[at].row == row)
			values[nr - age] = points->items[at].load;
	}
}

void history_copy(struct history *copy, const struct history *history)
{
	*copy = (struct history){ .count = history->count };
	for (size_t i = 0; i < HISTORY_INTERVALS; i++)
		vec_for_each(point, &history->intervals[i])
			vec_push(&copy->intervals[i], *point);
}

void history_free(struct history *history)
{
	array_for_each(points, history->intervals)
		vec_free(points);
}
