#include "util/diff/diff.h"

#include <math.h>

#include "util/base/text.h"

void diff_load_runs(struct diff *diff, const struct diff_row *row)
{
	for (size_t run = 0; run < diff_all_runs(diff); run++)
		figures_clear(&diff->loaded[run]);
	for (enum side side = 0; side < NR_SIDES; side++)
		vec_for_each(entry, &row->entries[side])
			run_log_add_to(&(*entry)->runs, diff->loaded + diff_first_run(diff, side));
}

uint64_t *diff_series(struct diff *diff, const struct field *field)
{
	for (size_t run = 0; run < diff_all_runs(diff); run++)
		diff->series[run] = field->value(&diff->loaded[run]);
	return diff->series;
}

struct change diff_sorted_change(const struct diff *diff)
{
	struct change change = { 0 };

	for (enum side side = 0; side < NR_SIDES; side++) {
		const uint64_t *values = diff->series + diff_first_run(diff, side);
		uint64_t low = values[(diff->runs[side] - 1) / 2];

		change.median[side] = low + (values[diff->runs[side] / 2] - low) / 2;
	}
	return change;
}

struct change diff_series_change(struct diff *diff)
{
	for (enum side side = 0; side < NR_SIDES; side++)
		sort_numbers(diff->series + diff_first_run(diff, side), diff->runs[side]);
	return diff_sorted_change(diff);
}

void diff_row_measure(struct diff *diff, struct diff_row *row)
{
	row->changes = row->changes ?: must_alloc(diff->fields.nr, sizeof(*row->changes));
	diff_load_runs(diff, row);
	for (size_t i = 0; i < diff->fields.nr; i++) {
		diff_series(diff, diff->fields.items[i]);
		row->changes[i] = diff_series_change(diff);
	}
}

void diff_row_absorb(struct diff *diff, struct diff_row *row, struct diff_row *other)
{
	for (enum side side = 0; side < NR_SIDES; side++) {
		vec_for_each(entry, &other->entries[side])
			vec_push(&row->entries[side], *entry);
		vec_free(&other->entries[side]);
	}
	diff_row_measure(diff, row);
}

/* For the caller to free. */
static char *key_text(const struct keys *keys, const struct diff_key *key, const char *kind)
{
	char *text = NULL;

	for (size_t i = 0; i < keys->nr; i++) {
		text_append(&text, ", ",
			    keys->items[i] == KEY_TYPE && kind ?
				    kind :
				    diff_key_name(key, keys->items[i]));
		if (key->like->dsos[keys->items[i]])
			text_append(&text, " in ", key->like->dsos[keys->items[i]]);
	}
	if (key->type && !keys_have(keys, KEY_TYPE)) {
		AUTO_FREE char *names = text;

		return must_format("%s (%s)", names, kind ?: key->type);
	}
	return text;
}

const char *diff_row_kind(const struct diff_row *row)
{
	const struct diff_entries *entries =
		&row->entries[row->entries[SIDE_NEW].nr ? SIDE_NEW : SIDE_OLD];

	vec_for_each(entry, entries)
		if (text_compare((*entry)->kind, entries->items[0]->kind))
			return NULL;
	return entries->nr ? entries->items[0]->kind : NULL;
}

char *diff_row_name(const struct diff *diff, const struct diff_row *row)
{
	char *name = row == &diff->totals ? must_strdup("[total]") :
					    key_text(&diff->keys, &row->key, diff_row_kind(row));
	AUTO_FREE char *was = row->was.like ? key_text(&diff->keys, &row->was, NULL) : NULL;

	if (was)
		text_append(&name, ", was ", was);
	return name;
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
