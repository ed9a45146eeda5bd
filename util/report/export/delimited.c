/*
 * The two formats with a line a row and a separator between fields: RFC 4180 CSV, and perf's -x.
 * With stacks, each of a row's stacks gets a line, with its own figures.
 */
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/report/columns.h"
#include "util/report/report.h"

struct dialect {
	enum layout layout;
	const char *separator;
	const char *frame_separator;
	const char *line_end;
	void (*print_text)(FILE *stream, const char *text, const struct report *report);
};

/* A spreadsheet would run such a field as a formula, some even after spaces. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text);
}

static void print_csv_text(FILE *stream, const char *text, const struct report *report UNUSED)
{
	/* Some locales' spreadsheets split at semicolons. */
	const char *quote = strpbrk(text, ",\";") ? "\"" : "";

	fprintf(stream, "%s%s", quote, looks_like_formula(text) ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', stream);
		fputc(*text, stream);
	}
	fputs(quote, stream);
}

/* This format has no quoting, so whatever could split or quote a field is written as \xNN. */
static void print_separated_text(FILE *stream, const char *text, const struct report *report)
{
	if (looks_like_formula(text))
		fputc('\'', stream);
	for (; *text; text++) {
		if (*text == '"' || strchr(report->separator, *text))
			fprintf(stream, "\\x%02x", (unsigned char)*text);
		else
			fputc(*text, stream);
	}
}

struct table {
	FILE *stream;
	const struct report *report;
	const struct dialect *dialect;
	struct fields fields, last_fields;
	struct columns columns, last_columns;
};

static void print_header(const struct table *table)
{
	const char *separator = table->dialect->separator;
	bool csv = table->dialect->layout == LAYOUT_CSV;

	if (!csv)
		fputs("# output: ", table->stream);
	if (table->report->nr_intervals)
		fprintf(table->stream, "time%sduration_ns%s", separator, separator);
	for (size_t i = 0; i < table->fields.nr; i++) {
		const struct field *field = table->fields.items[i];

		fprintf(table->stream, "%s%s", i ? separator : "",
			csv ? field->json_name : field->title);
	}
	for (size_t i = 0; i < table->columns.nr; i++) {
		const struct column *column = &table->columns.items[i];

		fprintf(table->stream, "%s%s", separator, csv ? column->name : column->title);
	}
	if (table->report->stacks)
		fprintf(table->stream, "%s%s", separator, csv ? "stack" : "stacktrace");
	for (size_t i = 0; i < table->last_columns.nr; i++)
		fprintf(table->stream, "%s%s", separator, table->last_columns.items[i].name);
	for (size_t i = 0; i < table->last_fields.nr; i++)
		fprintf(table->stream, "%s%s", separator, table->last_fields.items[i]->json_name);
	fputs(table->dialect->line_end, table->stream);
}

/* Frees the text. */
static void print_cell(const struct table *table, char *text)
{
	fputs(table->dialect->separator, table->stream);
	table->dialect->print_text(table->stream, text, table->report);
	free(text);
}

static void print_line(const struct table *table, const struct entry *entry,
		       const struct entry_stack *part)
{
	const struct dialect *dialect = table->dialect;
	const struct profile *profile = table->report->profile;
	const struct figures *figures = part ? &part->figures : &entry->figures;

	if (table->report->nr_intervals) {
		dialect->print_text(table->stream, profile->meta.interval.end, table->report);
		fprintf(table->stream, "%s%" PRIu64 "%s", dialect->separator,
			profile->meta.duration_ns, dialect->separator);
	}
	for (size_t i = 0; i < table->fields.nr; i++) {
		if (i)
			fputs(dialect->separator, table->stream);
		fputs(text_of_count(table->fields.items[i]->value(figures)).text, table->stream);
	}
	for (size_t i = 0; i < table->columns.nr; i++)
		print_cell(table, column_cell(&table->columns.items[i], entry, dialect->layout));
	if (table->report->stacks)
		print_cell(table, part ? stack_cell(part->stack, dialect->frame_separator) :
					 must_strdup(""));
	for (size_t i = 0; i < table->last_columns.nr; i++)
		print_cell(table,
			   column_cell(&table->last_columns.items[i], entry, dialect->layout));
	for (size_t i = 0; i < table->last_fields.nr; i++)
		fprintf(table->stream, "%s%" PRIu64, dialect->separator,
			table->last_fields.items[i]->value(figures));
	fputs(dialect->line_end, table->stream);
}

static void print_table(FILE *stream, const struct report *report, const struct dialect *dialect)
{
	bool csv = dialect->layout == LAYOUT_CSV;
	struct table table = {
		.stream = stream,
		.report = report,
		.dialect = dialect,
		.fields = csv ? report_first_fields(report) : report_fields(report, false),
		.last_fields = csv ? report_later_fields(report) : (struct fields){ .nr = 0 },
		.columns = columns_for(report->profile, dialect->layout),
		.last_columns = columns_after_stacks(report->profile, dialect->layout),
	};

	/* CSV without its header cannot be read by name, so that one is not noise. */
	if ((!report->quiet || csv) && report->nr_intervals <= 1)
		print_header(&table);
	for (size_t row = 0; row < report_rows(report) && !ferror(stream); row++) {
		const struct entry *entry = profile_entry_at(report->profile, row);

		if (report->stacks && entry->stacks.nr)
			vec_for_each(part, &entry->stacks)
				print_line(&table, entry, *part);
		else
			print_line(&table, entry, NULL);
	}
}

static void print_csv(FILE *stream, const struct report *report)
{
	print_table(stream, report,
		    &(struct dialect){ LAYOUT_CSV, ",", ";", "\r\n", print_csv_text });
}

static void print_separated(FILE *stream, const struct report *report)
{
	AUTO_FREE char *separator = must_format("%s ", report->separator);

	print_table(
		stream, report,
		&(struct dialect){ LAYOUT_SEPARATED, separator, ": ", "\n", print_separated_text });
}

const struct format format_csv = {
	.name = "csv", .print = print_csv, .streams = true, .is_table = true
};
const struct format format_separated = {
	.name = "separated", .is_table = true, .print = print_separated, .streams = true
};
