#include "util/top/table.h"

#include <stdio.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/fields.h"

#define NAME_GAP	 2
#define NAMES_WIDTH	 40 /* at least, as long as any figure can give way */
#define NAME_BEFORE_TAIL 8  /* at least, or the evidence after it gives way */
#define TREND_WIDTH	 8  /* at least */
#define NOT_A_FIGURE	 2  /* the columns of the mark before a row and the gap before its names */

enum form {
	FORM_RATE,
	FORM_SHARE,
	FORM_TOTAL,
	FORM_LENGTH, /* of single waits, which is not known until one ends */
	FORM_COUNT,
};

/* The higher its rank, the sooner a figure gives way on a narrow screen. */
static const struct figure_column {
	const char *title;
	const char *field;
	enum form form;
	size_t width;
	size_t rank;
} figure_columns[] = {
	{ "waits/s", "contended", FORM_RATE, .width = 8, .rank = 1 },
	{ "share", "wait_total", FORM_SHARE, .width = 7, .rank = 0 },
	{ "total", "wait_total", FORM_TOTAL, .width = 10, .rank = 3 },
	{ "avg", "wait_avg", FORM_LENGTH, .width = 10, .rank = 5 },
	{ "p99", "wait_p99", FORM_LENGTH, .width = 10, .rank = 6 },
	{ "max", "wait_max", FORM_LENGTH, .width = 10, .rank = 4 },
	{ "open", "unfinished", FORM_COUNT, .width = 6, .rank = 7 },
};

#define TREND_RANK 2
#define NR_RANKS   (ARRAY_SIZE(figure_columns) + 1)

const size_t table_nr_sorts = ARRAY_SIZE(figure_columns), table_default_sort = 1;

static void add_row(struct top_table *table, const struct entry *entry, const char *filter)
{
	struct table_row row = { .entry = entry, .id = profile_row_id(table->profile, entry) };
	bool passes = !*filter;

	for (size_t i = 0; i < table->columns.nr; i++) {
		vec_push(&row.names, column_cell(&table->columns.items[i], entry, LAYOUT_TEXT));
		passes |= strcasestr(row.names.items[i], filter) != NULL;
	}
	if (!passes) {
		strings_free(&row.names);
		return;
	}
	for (size_t i = 0; i < row.names.nr; i++)
		table->widths[i] = MAX(table->widths[i], page_columns(row.names.items[i]));
	vec_push(&table->rows, row);
}

struct top_table *table_new(const struct profile *source, const struct keys *keys, size_t sort,
			    const char *filter)
{
	struct top_table *table = must_alloc(1, sizeof(*table));
	struct fields by = { 0 };

	table->profile = profile_new(keys);
	table->duration = source->meta.duration_ns;
	table->sort = sort;
	profile_add_rows(table->profile, source, &(struct filters){ 0 });
	/* The order that needs no field also weighs the evidence of unsure rows. */
	if (sort != table_default_sort) {
		fields_add(&by, field_of_name(figure_columns[sort].field));
		fields_add(&by, field_of_name("wait_total"));
	}
	profile_sort(table->profile, &by);

	table->columns = columns_for(table->profile, LAYOUT_TEXT);
	for (size_t i = 0; i < table->columns.nr; i++)
		table->widths[i] = strlen(table->columns.items[i].name);
	vec_for_each(entry, &table->profile->entries) {
		table->total = saturating_add(table->total, (*entry)->figures.total);
		add_row(table, *entry, filter);
	}
	table->first_unsure = table->rows.nr;
	if (profile_is_mostly_unsure(table->profile))
		vec_for_each(entry, &table->profile->unsure)
			if (table->rows.nr < table->first_unsure + UNSURE_ROWS)
				add_row(table, *entry, filter);
	return table;
}

void table_free(struct top_table *table)
{
	if (!table)
		return;
	vec_for_each(row, &table->rows)
		strings_free(&row->names);
	vec_free(&table->rows);
	profile_free(table->profile);
	free(table);
}

char *table_row_title(const struct table_row *row)
{
	return strings_joined(&row->names, "  ") ?: must_strdup("");
}

struct short_text text_of_rate(uint64_t count, uint64_t duration)
{
	static const char *const prefixes[] = { "", "k", "M", "G" };
	double rate = (double)count * (double)NS_PER_S / (double)duration;
	struct short_text out = { "-" };
	size_t prefix = 0;

	if (!duration)
		return out;
	for (; rate >= 9999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		rate /= 1000;
	if (count && rate < 0.05)
		return (struct short_text){ "<0.1" };
	snprintf(out.text, sizeof(out.text), "%.*f%s", count && rate < 99.95, rate,
		 prefixes[prefix]);
	return out;
}

struct short_text text_of_share(uint64_t part, uint64_t total)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * (double)part / (double)(total ?: 1));
	return out;
}

static struct short_text figure_text(const struct top_table *table,
				     const struct figure_column *column, const struct entry *entry)
{
	const struct figures *figures = &entry->figures;
	uint64_t value = field_of_name(column->field)->value(figures);
	struct short_text out = { "-" };

	if (column->form == FORM_RATE)
		return text_of_rate(value, table->duration);
	if (column->form == FORM_SHARE)
		return entry->unsure ? out : text_of_share(value, table->total);
	if (column->form == FORM_COUNT)
		out = text_of_count(value);
	else if (column->form == FORM_TOTAL || figures->contended)
		out = text_of_time(value);
	return out;
}

struct fitting {
	bool shown[ARRAY_SIZE(figure_columns)];
	size_t trend; /* its width, or 0 */
};

/* Goes by the screen alone, so that columns do not jump as rows come and go. */
static struct fitting fit_columns(const struct top_table *table, size_t width, bool has_history)
{
	size_t trend = MIN(MAX(width / 10, TREND_WIDTH), HISTORY_INTERVALS);
	size_t names = MIN(MAX(width * 2 / 5, NAMES_WIDTH), width / 2);
	size_t used = NOT_A_FIGURE + names + figure_columns[table->sort].width;
	struct fitting fitting = { 0 };

	fitting.shown[table->sort] = true;
	for (size_t rank = 0; rank < NR_RANKS; rank++) {
		if (rank == TREND_RANK && has_history && used + trend + 1 <= width) {
			fitting.trend = trend;
			used += trend + 1;
		}
		for (size_t i = 0; i < ARRAY_SIZE(figure_columns); i++) {
			if (figure_columns[i].rank != rank || fitting.shown[i])
				continue;
			used += figure_columns[i].width;
			fitting.shown[i] = used <= width;
		}
	}
	return fitting;
}

/* `row` is NULL for the heading. A long name leaves some room for those after it. */
static void draw_names(struct page *page, enum style style, const struct top_table *table,
		       const struct table_row *row)
{
	const char *evidence = row ? evidence_names[row->entry->evidence] : NULL;
	AUTO_FREE char *tail = evidence ? must_format(" (%s)", evidence) : must_strdup("");

	for (size_t i = 0; i < table->columns.nr; i++) {
		const struct column *column = &table->columns.items[i];
		bool is_last = i + 1 == table->columns.nr;
		size_t width = table->widths[i];
		AUTO_FREE char *text = NULL;

		page_left(page, style, i ? NAME_GAP : 1, "");
		if (!column->width && !is_last)
			width = MIN(width, page_room(page) * 2 / 3);
		else if (!column->width)
			width = MIN(width,
				    page_room(page) -
					    (page_room(page) > NAME_BEFORE_TAIL + strlen(tail) ?
						     strlen(tail) :
						     0));
		text = row ? column_cell_within(column, row->entry, width) :
			     must_strdup(column->name);
		if (column->width)
			page_right(page, style, width, text);
		else
			page_left(page, style, width, text);
	}
	page_put(page, style, "%s", tail);
	page_fill(page, style);
}

void table_draw_heading(struct page *page, const struct top_table *table,
			const struct history *history)
{
	struct fitting fitting = fit_columns(table, page->width, history);

	page_new_line(page);
	page_left(page, STYLE_HEADING, 1, "");
	for (size_t i = 0; i < ARRAY_SIZE(figure_columns); i++) {
		const struct figure_column *column = &figure_columns[i];
		AUTO_FREE char *title =
			must_format("%s%s", i == table->sort ? "*" : "", column->title);

		if (fitting.shown[i])
			page_right(page, STYLE_HEADING, column->width, title);
	}
	if (fitting.trend)
		page_right(page, STYLE_HEADING, fitting.trend + 1, "trend");
	draw_names(page, STYLE_HEADING, table, NULL);
}

void table_draw_row(struct page *page, const struct top_table *table, const struct history *history,
		    size_t index, bool chosen)
{
	struct fitting fitting = fit_columns(table, page->width, history);
	const struct table_row *row = &table->rows.items[index];
	const struct figures *figures = &row->entry->figures;
	enum style style = chosen ? STYLE_CHOSEN : STYLE_PLAIN;
	uint64_t values[HISTORY_INTERVALS];

	page_new_line(page);
	page_left(page, chosen ? style : STYLE_WARNING, 1, figures->unfinished ? "!" : "");
	for (size_t i = 0; i < ARRAY_SIZE(figure_columns); i++)
		if (fitting.shown[i])
			page_right(page, style, figure_columns[i].width,
				   figure_text(table, &figure_columns[i], row->entry).text);
	if (fitting.trend) {
		history_of(history, row->id, values, fitting.trend);
		page_left(page, style, 1, "");
		/* Reversed, the graph would hang from the top. */
		page_sparkline(page, STYLE_GRAPH, values, fitting.trend);
	}
	draw_names(page, style, table, row);
}
