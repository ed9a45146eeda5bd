#include "util/profile/series.h"

#include "util/profile/figures.h"

static void double_step(struct series *series)
{
	uint64_t *items = series->items;

	for (size_t i = 0; i < series->nr; i += 2)
		items[i / 2] = saturating_add(items[i], i + 1 < series->nr ? items[i + 1] : 0);
	series->nr = (series->nr + 1) / 2;
	series->step *= 2;
}

/* Returns the index of the step that has that time. */
static size_t reach(struct series *series, uint64_t time)
{
	while (time / series->step >= MAX_STEPS)
		double_step(series);
	while (series->nr <= time / series->step)
		vec_push(series, 0);
	return time / series->step;
}

void series_add_span(struct series *series, uint64_t from, uint64_t to, uint64_t ns)
{
	size_t last = reach(series, to > from ? to - 1 : from);

	for (size_t i = from / series->step; i < last; i++) {
		uint64_t end = (i + 1) * series->step;
		uint64_t part = (uint64_t)((__uint128_t)ns * (end - from) / (to - from));

		series->items[i] = saturating_add(series->items[i], part);
		ns -= part;
		from = end;
	}
	series->items[last] = saturating_add(series->items[last], ns);
}

void series_add(struct series *sum, const struct series *part, uint64_t offset)
{
	sum->step = sum->step ?: part->step;
	while (sum->step < part->step)
		double_step(sum);
	for (size_t i = 0; i < part->nr; i++, offset += part->step)
		if (part->items[i])
			series_add_span(sum, offset, offset + part->step, part->items[i]);
}

void series_end_at(struct series *series, uint64_t time)
{
	size_t last;

	if (!series->step)
		return;
	last = reach(series, time - MIN(time, 1));
	while (series->nr > last + 1)
		series->items[last] =
			saturating_add(series->items[last], series->items[--series->nr]);
}

void series_copy(struct series *copy, const struct series *series)
{
	copy->step = series->step;
	copy->nr = 0;
	vec_for_each(ns, series)
		vec_push(copy, *ns);
}
