#include "util/report/text_table.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/plain_name.h"
#include "util/report/columns.h"

#define BAR_WIDTH     40
#define DETAIL_INDENT "\t\t\t"
/* A row says `via` only where that leaves this many characters for its name. */
#define ROOM_BEFORE_VIA 30
#define LONGEST_VIA	32

struct spacing {
	size_t count, time; /* the widths of those figures */
	size_t gap;	    /* between two columns of names */
};

static const struct spacing as_perf = { 10, 12, 3 }, tight = { 9, 10, 2 };

struct table {
	FILE *stream;
	const struct report *report;
	struct spacing spacing;
	struct fields fields;
	struct columns columns;
	size_t widths[MAX_COLUMNS];
	bool has_shortened;
};

static size_t field_width(const struct table *table, const struct field *field)
{
	return MAX(field->is_time ? table->spacing.time : table->spacing.count,
		   strlen(field->title));
}

static size_t gap_before(const struct table *table, size_t column)
{
	return table->spacing.gap - !column;
}

/* How many characters come before that column, or are in the whole row for the one after the last.
 */
static size_t width_before(const struct table *table, size_t column)
{
	size_t width = column < table->columns.nr ? gap_before(table, column) : 0;

	for (size_t i = 0; i < table->fields.nr; i++)
		width += field_width(table, table->fields.items[i]) + 1;
	for (size_t i = 0; i < column; i++)
		width += gap_before(table, i) + table->widths[i];
	return width;
}

/* `limits` is NULL for whole cells. */
static void measure(struct table *table, const size_t *limits)
{
	const struct column *columns = table->columns.items;

	for (size_t i = 0; i < table->columns.nr; i++) {
		size_t width = MAX((size_t)columns[i].width, strlen(columns[i].title));

		for (size_t row = 0; row < report_rows(table->report); row++) {
			const struct entry *entry = profile_entry_at(table->report->profile, row);
			AUTO_FREE char *cell = column_cell_within(&columns[i], entry,
								  limits ? limits[i] : SIZE_MAX);

			width = MAX(width, text_width(cell));
		}
		table->widths[i] = width;
	}
}

/* Returns the number of columns if none can give way. */
static size_t widest_name(const struct table *table)
{
	size_t widest = table->columns.nr;

	for (size_t i = 0; i < table->columns.nr; i++)
		if (column_can_shrink(&table->columns.items[i]) && table->widths[i] > LEAST_NAME &&
		    (widest == table->columns.nr || table->widths[i] > table->widths[widest]))
			widest = i;
	return widest;
}

static bool has_user_names(const struct report *report)
{
	return meta_has_locks(&report->profile->meta, "user") ||
	       report->profile->meta.user_stacks.given ||
	       keys_have(&report->profile->keys, KEY_UCALLER);
}

/* The spacing gives way first, and then the widest of the names. The kernel's are left as they are.
 */
static void fit(struct table *table)
{
	size_t nr = table->columns.nr, width = table->report->width, limits[MAX_COLUMNS], widest;

	measure(table, NULL);
	if (!width || width_before(table, nr) <= width || !has_user_names(table->report))
		return;
	table->spacing = tight;
	while (width_before(table, nr) > width && (widest = widest_name(table)) < nr)
		table->widths[widest]--;
	memcpy(limits, table->widths, sizeof(limits));
	measure(table, limits);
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
	print_spaces(table->stream, gap_before(table, i));
	if (table->columns.items[i].width) {
		print_right(table->stream, table->widths[i], text);
		return;
	}
	fputs(text, table->stream);
	if (i + 1 < table->columns.nr)
		print_spaces(table->stream, table->widths[i] - text_width(text));
}

static void print_header(const struct table *table)
{
	for (size_t i = 0; i < table->fields.nr; i++)
		fprintf(table->stream, "%*s ", (int)field_width(table, table->fields.items[i]),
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

/* Waits that did not end with the lock are pointed out unless they have a column. The caller frees
 * it. */
static char *marks_on(const struct figures *figures, const struct fields *shown)
{
	static const char *const marked[] = { "unfinished", "aborted" };
	char *marks = must_strdup("");

	if (!figures->unfinished && !figures->aborted)
		return marks;
	array_for_each(name, marked) {
		const struct field *field = field_of_name(*name);
		AUTO_FREE char *mark =
			must_format("  (%" PRIu64 " %s)", field->value(figures), *name);

		if (field->value(figures) && fields_place(shown, field) == shown->nr)
			text_append(&marks, "", mark);
	}
	return marks;
}

void text_print_marks(FILE *stream, const struct figures *figures)
{
	AUTO_FREE char *marks = marks_on(figures, &(struct fields){ 0 });

	fputs(marks, stream);
}

/* What follows a row's names, for the caller to free. Evidence says more than the marks would. */
static char *tail_of(const struct table *table, const struct entry *entry)
{
	bool has_object = entry->object && text_compare(entry->object, entry_lock_name(entry));
	AUTO_FREE char *marks = entry->evidence ?
					must_format("  (%s)", evidence_names[entry->evidence]) :
					marks_on(&entry->figures, &table->fields);

	return must_format("%s%s%s", has_object ? "  " : "", has_object ? entry->object : "",
			   marks);
}

/* For the caller to free. It is empty if there is none, or if `room` is too little. */
static char *via_of(const struct table *table, const struct entry *entry, size_t room,
		    size_t name_width)
{
	const char *via = entry_via_to_show(entry);
	AUTO_FREE char *name =
		via ? name_fitted(via, table->report->width ? LONGEST_VIA : SIZE_MAX) : NULL;
	char *text = name ? must_format("  via %s", name) : must_strdup("");

	if (text_width(text) + MIN(name_width, ROOM_BEFORE_VIA) > room)
		*text = '\0';
	return text;
}

static char *cell_within(struct table *table, size_t column, const struct entry *entry,
			 size_t width)
{
	const struct column *which = &table->columns.items[column];
	AUTO_FREE char *whole =
		table->report->width ? column_cell(which, entry, LAYOUT_TEXT) : NULL;
	char *cell = column_cell_within(which, entry, width);

	table->has_shortened |= whole && strcmp(whole, cell) != 0;
	return cell;
}

static size_t room_needed(const struct column *column, const struct entry *entry)
{
	AUTO_FREE char *least = column_cell_within(column, entry, ROOM_BEFORE_VIA);

	return MAX(MIN(text_width(least), ROOM_BEFORE_VIA), (size_t)column->width);
}

/* The last name shares the rest of the line with what follows it, which goes under it if it must.
 */
static void print_last_name(struct table *table, const struct entry *entry)
{
	size_t last = table->columns.nr - 1, start = width_before(table, last),
	       width = table->report->width;
	size_t line = width && has_user_names(table->report) ? width - MIN(width, start) : SIZE_MAX;
	AUTO_FREE char *tail = tail_of(table, entry);
	size_t needed = line == SIZE_MAX ? 0 : room_needed(&table->columns.items[last], entry);
	bool has_own_line = *tail && needed + text_width(tail) > line;
	size_t room = line - (has_own_line ? 0 : MIN(line, text_width(tail)));
	AUTO_FREE char *via = via_of(table, entry, room, needed);
	AUTO_FREE char *cell =
		cell_within(table, last, entry, MAX(room - text_width(via), LEAST_NAME));

	print_cell(table, last, cell);
	fputs(via, table->stream);
	if (has_own_line) {
		fputc('\n', table->stream);
		print_spaces(table->stream, MIN(start, width - MIN(width, text_width(tail))));
	}
	fprintf(table->stream, "%s\n", tail);
}

static void print_row(struct table *table, const struct entry *entry)
{
	for (size_t i = 0; i < table->fields.nr; i++) {
		const struct field *field = table->fields.items[i];
		uint64_t value = field->value(&entry->figures);

		if (field->is_time)
			print_time(table->stream, field_width(table, field), value);
		else
			print_right(table->stream, field_width(table, field),
				    text_of_count(value).text);
		print_spaces(table->stream, 1);
	}
	for (size_t i = 0; i + 1 < table->columns.nr; i++) {
		AUTO_FREE char *cell = cell_within(table, i, entry, table->widths[i]);

		print_cell(table, i, cell);
	}
	print_last_name(table, entry);
}

void text_print_sum(FILE *stream, const struct figures *figures)
{
	fprintf(stream, "%" PRIu64 " wait%s, %s", figures->contended, plural(figures->contended),
		text_of_time(figures->total).text);
}

static void print_stacks(FILE *stream, const struct entry *entry)
{
	vec_for_each(part, &entry->stacks) {
		AUTO_FREE char *frames = stack_cell((*part)->stack, "\n" DETAIL_INDENT "  ");

		fputs(DETAIL_INDENT, stream);
		text_print_sum(stream, &(*part)->figures);
		text_print_marks(stream, &(*part)->figures);
		if (entry->types & TYPES_USER && stack_via((*part)->stack))
			fprintf(stream, ", via %s", stack_via((*part)->stack));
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
		print_time(stream, as_perf.time, i ? UINT64_C(1) << i : 0);
		fputs(" to ", stream);
		print_time(stream, as_perf.count, UINT64_C(2) << i);
		fprintf(stream, " %*" PRIu64 " |", (int)as_perf.count, count);
		for (int column = 0; column < BAR_WIDTH; column++)
			fputc(column < length ? '#' : ' ', stream);
		fputs("|\n", stream);
	}
}

static bool shows_any(const struct fields *fields, unsigned int needs)
{
	for (size_t i = 0; i < fields->nr; i++)
		if (fields->items[i]->needs & needs)
			return true;
	return false;
}

/* The figures that only some runs measure go under their row, unless they have columns. */
static void print_later_figures(const struct table *table, const struct figures *figures)
{
	const struct profile *profile = table->report->profile;
	AUTO_FREE char *holds = figures->holds && keys_keep_holds_whole(&profile->keys) &&
						!shows_any(&table->fields, NEEDS_HOLDERS) ?
					holds_text(figures) :
					NULL;

	if (holds)
		fprintf(table->stream, "%*s%s\n", (int)table->spacing.count + 3, "", holds);
	if (figures->throttled && keys_have(&profile->keys, KEY_CAUSE) &&
	    !shows_any(&table->fields, NEEDS_CAUSES))
		fprintf(table->stream, "%*sthrottled by a cgroup's CPU limit for %s of this\n",
			(int)table->spacing.count + 3, "", text_of_time(figures->throttled).text);
}

bool text_print_table(FILE *stream, const struct report *report, struct gaps *gaps)
{
	bool details = report->stacks || report->histograms;
	struct table table = {
		.stream = stream,
		.report = report,
		.spacing = as_perf,
		.fields = report_fields(report, false),
		.columns = columns_for(report->profile, LAYOUT_TEXT),
	};
	size_t rows = report_rows(report);

	fit(&table);
	if (rows && !report->quiet)
		print_header(&table);
	for (size_t row = 0; row < rows && !ferror(stream); row++) {
		const struct entry *entry = profile_entry_at(report->profile, row);

		print_row(&table, entry);
		if (!report->quiet) {
			print_later_figures(&table, &entry->figures);
			gaps_add(gaps, entry, report->stacks);
		}
		if (report->histograms)
			print_histogram(stream, &entry->figures);
		if (report->stacks && entry->candidates)
			fprintf(stream, DETAIL_INDENT "candidates: %s\n", entry->candidates);
		if (report->stacks)
			print_stacks(stream, entry);
		if (row + 1 < rows ? details : !report->quiet)
			fputc('\n', stream);
	}
	return table.has_shortened;
}
