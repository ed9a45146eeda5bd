/* The table for people, with perf's columns. */
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/report/blocked.h"
#include "util/report/columns.h"
#include "util/report/gaps.h"
#include "util/report/report.h"

#define COUNT_WIDTH    10
#define TIME_WIDTH     12
#define BAR_WIDTH      40
#define UNSURE_ROWS    5
#define CALLS_TO_PRINT 3
#define DETAIL_INDENT  "\t\t\t"

struct table {
	FILE *stream;
	struct fields fields;
	struct columns columns;
	size_t widths[MAX_COLUMNS];
	struct strings cells; /* row by row */
};

static void make_cells(struct table *table, const struct report *report)
{
	const struct column *columns = table->columns.items;

	for (size_t i = 0; i < table->columns.nr; i++)
		table->widths[i] = MAX((size_t)columns[i].width, strlen(columns[i].title));
	for (size_t row = 0; row < report_rows(report); row++) {
		const struct entry *entry = profile_entry_at(report->profile, row);

		for (size_t i = 0; i < table->columns.nr; i++) {
			char *cell = column_cell(&columns[i], entry, LAYOUT_TEXT);
			size_t width = text_width(cell);

			table->widths[i] = MAX(table->widths[i], width);
			vec_push(&table->cells, cell);
		}
	}
}

static void print_spaces(FILE *stream, size_t count)
{
	while (count--)
		putc_unlocked(' ', stream);
}

static void print_right(FILE *stream, size_t width, const char *text)
{
	size_t used = text_width(text);

	print_spaces(stream, width - MIN(width, used));
	fputs(text, stream);
}

static void print_cell(const struct table *table, size_t i, const char *text)
{
	print_spaces(table->stream, i ? 3 : 2);
	if (table->columns.items[i].width) {
		print_right(table->stream, table->widths[i], text);
		return;
	}
	fputs(text, table->stream);
	if (i + 1 < table->columns.nr)
		print_spaces(table->stream, table->widths[i] - text_width(text));
}

static int field_width(const struct field *field)
{
	return field->is_time ? TIME_WIDTH : COUNT_WIDTH;
}

static void print_header(const struct table *table)
{
	for (size_t i = 0; i < table->fields.nr; i++)
		fprintf(table->stream, "%*s ", field_width(table->fields.items[i]),
			table->fields.items[i]->title);
	for (size_t i = 0; i < table->columns.nr; i++)
		print_cell(table, i, table->columns.items[i].title);
	fputs("\n\n", table->stream);
}

/* Pads one-letter units, so that the decimal points line up. */
static void print_time(FILE *stream, size_t width, uint64_t ns)
{
	struct short_text time = text_of_time(ns);
	size_t short_unit = time.text[strlen(time.text) - 2] == ' ';

	print_right(stream, width - short_unit, time.text);
	print_spaces(stream, short_unit);
}

/* Waits that did not end with the lock are pointed out unless they have a column. */
static void print_marks(FILE *stream, const struct fields *shown, const struct figures *figures)
{
	static const char *const marked[] = { "unfinished", "aborted" };

	if (!figures->unfinished && !figures->aborted)
		return;
	array_for_each(name, marked) {
		const struct field *field = field_of_name(*name);

		if (field->value(figures) && fields_place(shown, field) == shown->nr)
			fprintf(stream, "  (%" PRIu64 " %s)", field->value(figures), *name);
	}
}

static void print_row(const struct table *table, size_t row, const struct entry *entry)
{
	size_t first = row * table->columns.nr;

	for (size_t i = 0; i < table->fields.nr; i++) {
		const struct field *field = table->fields.items[i];
		uint64_t value = field->value(&entry->figures);

		if (field->is_time)
			print_time(table->stream, TIME_WIDTH, value);
		else
			print_right(table->stream, COUNT_WIDTH, text_of_count(value).text);
		print_spaces(table->stream, 1);
	}
	for (size_t i = 0; i < table->columns.nr && first + i < table->cells.nr; i++)
		print_cell(table, i, table->cells.items[first + i]);
	if (entry->object && text_compare(entry->object, entry_lock_name(entry)))
		fprintf(table->stream, "  %s", entry->object);
	print_marks(table->stream, &table->fields, &entry->figures);
	fputc('\n', table->stream);
}

static void print_sum(FILE *stream, const struct figures *figures)
{
	fprintf(stream, "%" PRIu64 " wait%s, %s", figures->contended, plural(figures->contended),
		text_of_time(figures->total).text);
}

static void print_stacks(FILE *stream, const struct entry *entry)
{
	vec_for_each(part, &entry->stacks) {
		AUTO_FREE char *frames = stack_cell((*part)->stack, "\n" DETAIL_INDENT "  ");

		fputs(DETAIL_INDENT, stream);
		print_sum(stream, &(*part)->figures);
		print_marks(stream, &(struct fields){ 0 }, &(*part)->figures);
		fprintf(stream, "\n" DETAIL_INDENT "  %s\n", frames);
	}
}

/* A bar for each doubling, from the shortest wait to the longest. */
static void print_histogram(FILE *stream, const struct figures *figures)
{
	struct doublings doublings = figures_doublings(figures);

	for (int i = doublings.first; i <= doublings.last; i++) {
		uint64_t count = doublings.counts[i];
		int length =
			(int)((double)count / (double)doublings.highest * BAR_WIDTH) ?: !!count;

		fputc('\t', stream);
		print_time(stream, TIME_WIDTH, i ? UINT64_C(1) << i : 0);
		fputs(" to ", stream);
		print_time(stream, COUNT_WIDTH, UINT64_C(2) << i);
		fprintf(stream, " %*" PRIu64 " |", COUNT_WIDTH, count);
		for (int column = 0; column < BAR_WIDTH; column++)
			fputc(column < length ? '#' : ' ', stream);
		fputs("|\n", stream);
	}
}

static void print_idle(FILE *stream, const struct profile *profile)
{
	struct figures figures = { .contended = profile->meta.idle.contended,
				   .total = profile->meta.idle.total };

	if (figures_are_empty(&figures))
		return;
	fputs("Left out as idle: ", stream);
	print_sum(stream, &figures);
	fputs(" (-Y condvar,sem,barrier,join shows them)\n", stream);
}

/* Where the time went, if it was not into locks. */
static void print_sleeps(FILE *stream, const struct meta *meta)
{
	for (size_t i = 0; i < MIN(meta->sleeps.nr, CALLS_TO_PRINT); i++)
		fprintf(stream, "%s%s in %s",
			i ? ", " : "Other sleep: ", text_of_time(meta->sleeps.items[i].total).text,
			meta->sleeps.items[i].call ?: NAME_UNKNOWN);
	if (meta->sleeps.nr)
		fputc('\n', stream);
}

static void print_footer(FILE *stream, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct figures totals = profile_totals(profile);
	struct short_text duration = text_of_time(profile->meta.duration_ns);

	if (!figures_are_empty(&totals)) {
		print_sum(stream, &totals);
		fprintf(stream, " in all, over %s", duration.text);
		print_marks(stream, &(struct fields){ 0 }, &totals);
	} else {
		fprintf(stream, "No %slock contention seen in %s",
			profile->unsure.nr ? "certain " : "", duration.text);
	}
	if (report_rows(report) < profile->entries.nr)
		fprintf(stream, "; showing %zu of %zu rows", report_rows(report),
			profile->entries.nr);
	fputc('\n', stream);
	print_idle(stream, profile);
	if (profile_has_little(profile))
		print_sleeps(stream, &profile->meta);
	figures_free(&totals);
}

static void print_table(FILE *stream, const struct report *report, struct gaps *gaps)
{
	bool details = report->stacks || report->histograms;
	struct table table = {
		.stream = stream,
		.fields = report_fields(report, false),
		.columns = columns_for(report->profile, LAYOUT_TEXT),
	};
	size_t rows = report_rows(report);

	make_cells(&table, report);
	if (rows && !report->quiet)
		print_header(&table);
	for (size_t row = 0; row < rows && !ferror(stream); row++) {
		const struct entry *entry = profile_entry_at(report->profile, row);

		print_row(&table, row, entry);
		if (!report->quiet)
			gaps_add(gaps, entry, report->stacks);
		if (report->histograms)
			print_histogram(stream, &entry->figures);
		if (report->stacks && entry->candidates)
			fprintf(stream, DETAIL_INDENT "candidates: %s\n", entry->candidates);
		if (report->stacks)
			print_stacks(stream, entry);
		if (row + 1 < rows ? details : !report->quiet)
			fputc('\n', stream);
	}
	strings_free(&table.cells);
}

/* They are shown only when they outweigh the waits that are surely for locks. */
static void print_unsure(FILE *stream, const struct report *report, struct gaps *gaps)
{
	struct profile view = profile_of_unsure(report->profile);
	struct figures totals = profile_totals(&view), sure = profile_totals(report->profile);
	struct report unsure = *report;

	unsure.profile = &view;
	unsure.max_rows = MIN(report->max_rows, UNSURE_ROWS);
	if (totals.total > sure.total) {
		fputs("\nUnsure: these sleeps may be contention, or may be waits for work to be done.\n\n",
		      stream);
		print_table(stream, &unsure, gaps);
		print_sum(stream, &totals);
		fputs(" in all", stream);
		if (report_rows(&unsure) < view.entries.nr)
			fprintf(stream, "; showing %zu of %zu rows (-Y with their type shows all)",
				report_rows(&unsure), view.entries.nr);
		fputc('\n', stream);
	}
	figures_free(&totals);
	figures_free(&sure);
}

static void print_text(FILE *stream, const struct report *report)
{
	struct gaps gaps = { 0 };

	if (report->nr_intervals)
		fprintf(stream, "%s%s\n", report->nr_intervals > 1 && !report->quiet ? "\n" : "",
			report->profile->meta.interval.end);
	print_table(stream, report, &gaps);
	if (report->quiet)
		return;
	print_footer(stream, report);
	print_unsure(stream, report, &gaps);
	gaps_print(stream, &gaps);
	blocked_print(stream, &report->profile->meta);
}

const struct format format_text = {
	.name = "text",
	.print = print_text,
	.has_histograms = true,
	.streams = true,
};
