/* One page that needs nothing else: the files in html/, and the report as JSON for them. */
#include <string.h>

#include "util/base/embed.h"
#include "util/base/numbering.h"
#include "util/profile/file.h"
#include "util/report/columns.h"
#include "util/report/paths.h"

#define PART(name) FILE_BYTES("util/report/html/" name)

EMBED(html_page, PART("page.html"));
EMBED(html_style, PART("style.css"));
EMBED(html_script, PART("common.js") PART("summary.js") PART("histogram.js") PART("table.js")
			   PART("unsure.js") PART("tree.js") PART("flame.js") PART("main.js"));

/* The flame graph's data. Stacks refer to boxes by number, which keeps the page small. */
struct graph {
	struct json_writer *out;
	struct numbering numbers;
	json_t *boxes;
};

static void write_box(struct graph *graph, const char *kind, const char *name, const char *dso)
{
	/* Escaped text has no newlines. */
	AUTO_FREE char *key = must_format("%s\n%s\n%s", kind, name, dso ?: "");
	uint64_t number;

	if (numbering_add(&graph->numbers, key, strlen(key), &number)) {
		json_t *box = must(json_object());

		json_put(box, "kind", json_text(kind));
		json_put(box, "name", json_text(name));
		json_put(box, "dso", json_text(dso));
		json_push(graph->boxes, box);
	}
	json_write_count(graph->out, NULL, number);
}

static const char *frame_kind(const struct frame *frame)
{
	if (frame->kernel)
		return "kernel";
	return frame->dso ? "user" : "other";
}

static void write_stack(const struct path *path, void *context)
{
	struct graph *graph = context;
	struct json_writer *out = graph->out;

	json_open(out, NULL, '{');
	json_write_count(out, "row", path->row);
	json_write_count(out, "ns", path->figures->total);
	json_write_count(out, "waits", path->figures->contended);
	json_open(out, "boxes", '[');
	if (path_task(path))
		write_box(graph, "task", path_task(path), NULL);
	for (size_t i = path->frames.nr; i--;) {
		const struct frame *frame = path->frames.items[i];
		AUTO_FREE char *name = path_frame_name(frame);

		write_box(graph, frame_kind(frame), name, frame->dso);
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void write_graph(struct json_writer *out, const struct report *report)
{
	struct graph graph = { .out = out, .boxes = must(json_array()) };

	json_open(out, "stacks", '[');
	paths_visit(report, write_stack, &graph);
	json_close(out, ']');
	json_write(out, "boxes", graph.boxes);
	numbering_free(&graph.numbers);
}

static void write_heading(struct json_writer *out, const char *title, const char *kind,
			  const char *figure)
{
	json_open(out, NULL, '{');
	json_write_text(out, "title", title);
	json_write_text(out, "kind", kind);
	json_write_text(out, "figure", figure);
	json_close(out, '}');
}

static void write_row(struct json_writer *out, const struct profile *profile,
		      const struct entry *entry, const struct columns *columns)
{
	json_open(out, NULL, '{');
	json_open(out, "cells", '[');
	for (size_t i = 0; i < columns->nr; i++) {
		AUTO_FREE char *cell = column_cell(&columns->items[i], entry, LAYOUT_TEXT);

		json_write_text(out, NULL, cell);
	}
	json_close(out, ']');
	profile_write_figures(out, &profile->meta, &entry->figures);
	json_write_text(out, "name", entry_name(profile, entry));
	json_write_text(out, "via", entry_via_to_show(entry));
	json_write_text(out, "evidence", evidence_names[entry->evidence]);
	json_close(out, '}');
}

static void write_table(struct json_writer *out, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct columns columns = columns_for(profile, LAYOUT_TEXT);
	struct fields fields = report_fields(report, true);
	const struct field *sort =
		report->sort.nr ? report->sort.items[0] : field_of_name("wait_total");

	json_open(out, "headings", '[');
	for (size_t i = 0; i < columns.nr; i++)
		write_heading(out, columns.items[i].title, "name", NULL);
	for (size_t i = 0; i < fields.nr; i++) {
		const struct field *field = fields.items[i];

		write_heading(out, field->title, field->is_time ? "time" : "count",
			      field->json_name);
	}
	json_close(out, ']');
	json_write_text(out, "sorted_by", sort->json_name);
	json_open(out, "rows", '[');
	for (size_t row = 0; row < report_rows(report); row++)
		write_row(out, profile, profile_entry_at(profile, row), &columns);
	json_close(out, ']');
	json_write_count(out, "all_rows", profile->entries.nr);
}

static void write_unsure(struct json_writer *out, const struct report *report)
{
	struct profile view = profile_of_unsure(report->profile);
	struct columns columns = columns_for(&view, LAYOUT_TEXT);
	size_t nr =
		profile_is_mostly_unsure(report->profile) ? MIN(report->max_rows, UNSURE_ROWS) : 0;

	json_open(out, "unsure", '{');
	json_write_text(out, "heading", UNSURE_HEADING);
	json_write_text(out, "legend", EVIDENCE_LEGEND);
	json_write_count(out, "all_rows", view.entries.nr);
	json_open(out, "rows", '[');
	for (size_t row = 0; row < MIN(nr, view.entries.nr); row++)
		write_row(out, &view, view.entries.items[row], &columns);
	json_close(out, ']');
	json_close(out, '}');
}

/* Only a '<' can end a script element or open a comment in it, and JSON has one only in strings. */
static void print_data(FILE *stream, const struct report *report)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct json_writer out = { .stream = must(open_memstream(&text, &size)), .compact = true };

	json_open(&out, NULL, '{');
	profile_write_summary(&out, report->profile, false);
	write_table(&out, report);
	write_unsure(&out, report);
	write_graph(&out, report);
	json_close(&out, '}');
	must_close_memory(out.stream);
	for (const char *c = text; *c; c++) {
		if (*c == '<')
			fputs("\\u003c", stream);
		else
			putc_unlocked(*c, stream);
	}
}

/* Prints the page up to a mark, and returns what follows the mark. */
static const char *print_until(FILE *stream, const char *page, const char *mark)
{
	const char *at = strstr(page, mark);

	fwrite(page, 1, at ? (size_t)(at - page) : strlen(page), stream);
	return at ? at + strlen(mark) : "";
}

static void print_html(FILE *stream, const struct report *report)
{
	const char *rest = print_until(stream, html_page, "@STYLE@");

	fputs(html_style, stream);
	rest = print_until(stream, rest, "@DATA@");
	print_data(stream, report);
	rest = print_until(stream, rest, "@SCRIPT@");
	fputs(html_script, stream);
	fputs(rest, stream);
}

const struct format format_html = {
	.name = "html",
	.print = print_html,
	.wants_stacks = true,
	.has_histograms = true,
};
