/* A diff as a table for people: plain text, or Markdown for a pull request. */
#include "util/diff/print.h"

#include <math.h>
#include <string.h>

#include "util/diff/gate/permute.h"

#define FIGURE_WIDTH 10
#define CHANGE_WIDTH 8
#define NOTE_WIDTH   8
/* Beyond this a percentage is harder to read than a factor. */
#define LARGEST_PERCENT 1000

struct short_text text_of_figure(const struct field *field, uint64_t value)
{
	return field->is_time ? text_of_time(value) : text_of_count(value);
}

struct short_text text_of_change(const struct change *change)
{
	double percent = change_percent(change);
	struct short_text out = { "from 0" };

	if (percent < LARGEST_PERCENT)
		snprintf(out.text, sizeof(out.text), "%+.1f%%", percent);
	else if (isfinite(percent))
		snprintf(out.text, sizeof(out.text), "x%.0f", percent / 100 + 1);
	return out;
}

/* What stands out about a row, for the caller to free. */
static char *note_on(const struct diff *diff, const struct diff_row *row)
{
	const char *presence = diff_row_presence(diff, row);
	bool has_fewer_waits = false;
	char *note = NULL;

	if (row->verdict)
		text_append(&note, ", ",
			    row->verdict == VERDICT_FAILED ? "FAILED" : verdict_name(row->verdict));
	if (strcmp(presence, "both") != 0)
		text_append(&note, ", ", presence);
	for (size_t i = 0; i < diff->fields.nr; i++)
		has_fewer_waits |= row->changes[i].has_fewer_waits;
	if (has_fewer_waits)
		text_append(&note, ", ", "fewer waits");
	return note ?: must_strdup("");
}

static size_t shown_rows(const struct diff_report *report)
{
	return MIN(report->max_rows, report->diff->rows.nr);
}

static void print_summary(FILE *stream, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	const struct gate *gate = report->gate;

	fprintf(stream, "\nMedians of %zu old and %zu new run%s.", diff->runs[SIDE_OLD],
		diff->runs[SIDE_NEW], plural(diff->runs[SIDE_NEW]));
	if (shown_rows(report) < diff->rows.nr)
		fprintf(stream, " The first %zu of %zu rows.", shown_rows(report), diff->rows.nr);
	fputc('\n', stream);
	if (!diff->verdict)
		return;
	if (diff->problems.nr) {
		fputs("Gate failed: these runs cannot be judged.\n", stream);
		return;
	}
	fprintf(stream, "Gate %s: limits", verdict_name(diff->verdict));
	for (size_t i = 0; i < gate->fields.nr; i++)
		fprintf(stream, "%s %s +%g%%", i ? "," : "", gate->fields.items[i]->name,
			gate->percent[i]);
	fprintf(stream, "; rows under %s ignored", text_of_time(gate->floor).text);
	if (!permutation_can_tell(diff->runs[SIDE_OLD], diff->runs[SIDE_NEW]))
		fprintf(stream, "; %zu runs of each are needed to fail", permutation_runs_needed());
	fputs(".\n", stream);
}

static void print_text_row(FILE *stream, const struct diff *diff, const struct diff_row *row,
			   int note_width)
{
	AUTO_FREE char *name = diff_row_name(diff, row), *note = note_on(diff, row);

	for (size_t i = 0; i < diff->fields.nr; i++) {
		const struct change *change = &row->changes[i];

		for (enum side side = 0; side < NR_SIDES; side++)
			fprintf(stream, "%*s ", FIGURE_WIDTH,
				text_of_figure(diff->fields.items[i], change->median[side]).text);
		fprintf(stream, "%*s  ", CHANGE_WIDTH, text_of_change(change).text);
	}
	fprintf(stream, "%-*s  %s\n", note_width, note, name);
}

/* Prints the heading of the unsure rows, if they are to be shown, and returns how many are. */
static size_t begin_unsure(FILE *stream, const struct diff_report *report)
{
	const struct diff *unsure = report->diff->unsure;
	size_t nr = unsure ? MIN(MIN(report->max_rows, UNSURE_ROWS), unsure->rows.nr) : 0;

	if (!nr)
		return 0;
	fputs("\n" UNSURE_HEADING "\nNo gate judges them.", stream);
	if (nr < unsure->rows.nr)
		fprintf(stream, " These are the likeliest %zu of %zu.", nr, unsure->rows.nr);
	fputs("\n\n", stream);
	return nr;
}

void diff_print_text(FILE *stream, const void *data)
{
	const struct diff_report *report = data;
	const struct diff *diff = report->diff;
	AUTO_FREE char *keys = keys_text(&diff->keys), *last = note_on(diff, &diff->totals);
	int note_width = MAX(NOTE_WIDTH, (int)strlen(last));

	for (size_t i = 0; i < shown_rows(report); i++) {
		AUTO_FREE char *note = note_on(diff, diff->rows.items[i]);

		note_width = MAX(note_width, (int)strlen(note));
	}
	for (size_t i = 0; i < diff->fields.nr; i++)
		fprintf(stream, "%s%*s", i ? "  " : "", 2 * (FIGURE_WIDTH + 1) + CHANGE_WIDTH,
			diff->fields.items[i]->title);
	fputc('\n', stream);
	for (size_t i = 0; i < diff->fields.nr; i++)
		fprintf(stream, "%*s %*s %*s  ", FIGURE_WIDTH, "old", FIGURE_WIDTH, "new",
			CHANGE_WIDTH, "change");
	fprintf(stream, "%-*s  %s\n\n", note_width, diff->verdict ? "verdict" : "", keys);
	for (size_t i = 0; i < shown_rows(report); i++)
		print_text_row(stream, diff, diff->rows.items[i], note_width);
	print_text_row(stream, diff, &diff->totals, note_width);
	print_summary(stream, report);
	vec_for_each(problem, &diff->problems) {
		AUTO_FREE char *escaped = text_escaped(*problem);

		fprintf(stream, "Problem: %s.\n", escaped);
	}
	for (size_t i = 0, nr = begin_unsure(stream, report); i < nr; i++)
		print_text_row(stream, diff->unsure, diff->unsure->rows.items[i], note_width);
}

/* In a code span nothing is a link, a mention or HTML. Only these two could end it, or its cell. */
static void print_code(FILE *stream, const char *text)
{
	fputc('`', stream);
	for (const char *c = *text ? text : " "; *c; c++) {
		if (*c == '`' || *c == '|')
			fprintf(stream, "\\x%02x", *c);
		else
			fputc(*c, stream);
	}
	fputc('`', stream);
}

static void print_markdown_row(FILE *stream, const struct diff *diff, const struct diff_row *row)
{
	AUTO_FREE char *name = diff_row_name(diff, row), *note = note_on(diff, row);
	const char *bold = row->verdict == VERDICT_FAILED ? "**" : "";

	fputs("| ", stream);
	print_code(stream, name);
	for (size_t i = 0; i < diff->fields.nr; i++) {
		const struct change *change = &row->changes[i];

		for (enum side side = 0; side < NR_SIDES; side++)
			fprintf(stream, " | %s",
				text_of_figure(diff->fields.items[i], change->median[side]).text);
		fprintf(stream, " | %s", text_of_change(change).text);
	}
	fprintf(stream, " | %s%s%s |\n", bold, note, bold);
}

static void print_remarks(FILE *stream, const char *label, const struct strings *remarks)
{
	vec_for_each(remark, remarks) {
		AUTO_FREE char *escaped = text_escaped(*remark);

		fprintf(stream, "\n%s: ", label);
		print_code(stream, escaped);
		fputc('\n', stream);
	}
}

static void print_markdown_heading(FILE *stream, const struct diff *diff)
{
	AUTO_FREE char *keys = keys_text(&diff->keys);

	fprintf(stream, "| %s", keys);
	for (size_t i = 0; i < diff->fields.nr; i++)
		fprintf(stream, " | old %s | new | change", diff->fields.items[i]->title);
	fputs(" | verdict |\n|---", stream);
	for (size_t i = 0; i < diff->fields.nr; i++)
		fputs("|--:|--:|--:", stream);
	fputs("|---|\n", stream);
}

void diff_print_markdown(FILE *stream, const void *data)
{
	const struct diff_report *report = data;
	const struct diff *diff = report->diff;

	print_markdown_heading(stream, diff);
	for (size_t i = 0; i < shown_rows(report); i++)
		print_markdown_row(stream, diff, diff->rows.items[i]);
	print_markdown_row(stream, diff, &diff->totals);
	print_summary(stream, report);
	print_remarks(stream, "**Problem**", &diff->problems);
	print_remarks(stream, "Warning", &diff->warnings);
	for (size_t i = 0, nr = begin_unsure(stream, report); i < nr; i++) {
		if (!i)
			print_markdown_heading(stream, diff->unsure);
		print_markdown_row(stream, diff->unsure, diff->unsure->rows.items[i]);
	}
}
