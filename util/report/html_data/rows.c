#include "util/report/html_data/rows.h"

#include "util/base/numbering.h"
#include "util/base/text.h"
#include "util/explain/findings.h"
#include "util/profile/file.h"
#include "util/profile/plain_name.h"
#include "util/report/columns.h"

/* The text report has perf's titles. The page calls a column what -a calls it. */
static const char *title_of(const struct column *column)
{
	if (column->cell == CELL_NAME)
		return key_name(column->key);
	if (column->cell == CELL_TID)
		return column->key == KEY_OWNER ? "owner tid" : "tid";
	return column->cell == CELL_ADDRESS ? column->title : column->name;
}

static void write_headings(struct json_writer *out, const struct columns *columns)
{
	json_open(out, "headings", '[');
	for (size_t i = 0; i < columns->nr; i++) {
		const struct column *column = &columns->items[i];

		json_open(out, NULL, '{');
		json_write_text(out, "title", title_of(column));
		json_write_text(out, "kind",
				column->width || column->key == KEY_CAUSE ? "word" : "name");
		json_close(out, '}');
	}
	json_close(out, ']');
}

/* A function is shortened as its box in the flame graph is, so that a search for it finds that. */
static char *brief_code(const struct label *label)
{
	const char *plus = strrchr(label->name, '+');
	size_t offset = plus && text_starts_with(plus, "+0x") ? strlen(plus) : 0;
	AUTO_FREE char *name = name_fitted(label->name, LONGEST_FUNCTION_NAME + offset);

	if (!label->dso || label->dso[0] == '[')
		return must_strdup(name);
	return code_text(name, basename(label->dso), label->file ? basename(label->file) : NULL,
			 label->line, false);
}

static char *brief_cell(const struct column *column, const struct entry *entry)
{
	bool is_lock = column->cell == CELL_LOCK || column->cell == CELL_TYPED_LOCK;
	char *cell;

	if (column->cell == CELL_NAME && key_is_code(column->key))
		return brief_code(&entry->labels[column->key]);
	cell = column_cell_within(column, entry, LONGEST_FUNCTION_NAME);
	if (is_lock && entry->object && text_compare(entry->object, entry_lock_name(entry)))
		text_append(&cell, ", ", entry->object);
	return cell;
}

static void write_cells(struct json_writer *out, const struct entry *entry,
			const struct columns *columns)
{
	AUTO_STRINGS whole = { 0 };
	bool differs = false;

	json_open(out, "cells", '[');
	for (size_t i = 0; i < columns->nr; i++) {
		AUTO_FREE char *brief = brief_cell(&columns->items[i], entry);
		char *cell = column_cell(&columns->items[i], entry, LAYOUT_TEXT);

		differs |= strcmp(brief, cell) != 0;
		vec_push(&whole, cell);
		json_write_text(out, NULL, brief);
	}
	json_close(out, ']');
	if (!differs)
		return;
	json_open(out, "whole", '[');
	vec_for_each(cell, &whole)
		json_write_text(out, NULL, *cell);
	json_close(out, ']');
}

static void write_row(struct json_writer *out, const struct meta *meta, const struct entry *entry,
		      const struct columns *columns)
{
	json_open(out, NULL, '{');
	write_cells(out, entry, columns);
	profile_write_figures(out, meta, &entry->figures);
	if (entry->labels[KEY_CAUSE].name)
		json_write_count(out, "cause", cause_of_name(entry->labels[KEY_CAUSE].name));
	if (entry_via_to_show(entry))
		json_write_text(out, "via", entry_via_to_show(entry));
	if (entry->evidence)
		json_write_text(out, "evidence", evidence_names[entry->evidence]);
	json_close(out, '}');
}

/* The first `nr` rows of a profile that is the report's own, or is made from that. */
static void write_table(struct json_writer *out, const struct report *report,
			const struct profile *profile, size_t nr)
{
	struct columns columns = columns_for(profile, LAYOUT_TEXT);

	write_headings(out, &columns);
	json_open(out, "rows", '[');
	for (size_t row = 0; row < nr; row++)
		write_row(out, &report->profile->meta, profile_entry_at(profile, row), &columns);
	json_close(out, ']');
}

static uint64_t number_of(struct numbering *numbers, const struct entry *entry)
{
	uintptr_t address = (uintptr_t)entry;
	uint64_t number;

	numbering_add(numbers, &address, sizeof(address), &number);
	return number;
}

/* The rows that are shown, added up as `-a KEY` would, and the sum that each of them went into. */
static void write_table_by(struct json_writer *out, const struct report *report, enum key key)
{
	struct profile *sums = profile_new(&(struct keys){ { key }, 1 });
	struct entries sum_of_row = { 0 };
	struct numbering places = { 0 };

	for (size_t row = 0; row < report_rows(report); row++) {
		const struct entry *entry = profile_entry_at(report->profile, row);
		struct entry *sum = profile_row_like(sums, entry);

		profile_add(sums, sum, NULL, &entry->figures);
		vec_push(&sum_of_row, sum);
	}
	profile_sort(sums, &report->sort);
	vec_for_each(sum, &sums->entries)
		number_of(&places, *sum);

	json_open(out, NULL, '{');
	json_write_text(out, "key", key_name(key));
	write_table(out, report, sums, sums->entries.nr);
	json_open(out, "sum_of_row", '[');
	vec_for_each(sum, &sum_of_row)
		json_write_count(out, NULL, number_of(&places, *sum));
	json_close(out, ']');
	json_close(out, '}');
	numbering_free(&places);
	vec_free(&sum_of_row);
	profile_free(sums);
}

/* Those that the text report would leave out are hidden until they are asked for. */
static void write_figures(struct json_writer *out, const struct report *report)
{
	struct fields all = report_fields(report, true), usual = report_fields(report, false);
	const struct field *sort =
		report->sort.nr ? report->sort.items[0] : field_of_name("wait_total");

	json_open(out, "figures", '[');
	for (size_t i = 0; i < all.nr; i++) {
		const struct field *field = all.items[i];

		json_open(out, NULL, '{');
		json_write_text(out, "title",
				field == field_of_name("contended") ? "waits" : field->title);
		json_write_text(out, "kind", field->is_time ? "time" : "count");
		json_write_text(out, "figure", field->json_name);
		json_write_bool(out, "is_extra", fields_place(&usual, field) == usual.nr);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_write_text(out, "sorted_by", sort->json_name);
}

size_t html_unsure_rows(const struct report *report)
{
	size_t room = MIN(report->max_rows, UNSURE_ROWS);

	return profile_is_mostly_unsure(report->profile) ? MIN(room, report->profile->unsure.nr) :
							   0;
}

static void write_unsure(struct json_writer *out, const struct report *report)
{
	struct profile view = profile_of_unsure(report->profile);

	json_open(out, "unsure", '{');
	json_write_text(out, "heading", UNSURE_HEADING);
	json_write_text(out, "legend", EVIDENCE_LEGEND);
	json_write_count(out, "all_rows", view.entries.nr);
	write_table(out, report, &view, html_unsure_rows(report));
	json_close(out, '}');
}

void html_write_rows(struct json_writer *out, const struct report *report)
{
	const struct keys *keys = &report->profile->keys;

	write_figures(out, report);
	json_write_count(out, "all_rows", report->profile->entries.nr);
	json_open(out, "tables", '[');
	json_open(out, NULL, '{');
	write_table(out, report, report->profile, report_rows(report));
	json_close(out, '}');
	for (size_t i = 0; keys->nr > 1 && i < keys->nr; i++)
		write_table_by(out, report, keys->items[i]);
	json_close(out, ']');
	write_unsure(out, report);
}
