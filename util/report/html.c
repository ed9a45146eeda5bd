/* One page that needs nothing else: the files in html/, with the report as JSON for them to draw.
 */
#include <string.h>

#include "util/base/numbering.h"
#include "util/profile/file.h"
#include "util/profile/json_value.h"
#include "util/report/columns.h"
#include "util/report/paths.h"

/* The assembler reads these files from the top of the tree. The Makefile lists the dependency. */
#define FILE_BYTES(name) ".incbin \"util/report/html/" name "\"\n"
#define EMBED(symbol, bytes)                                                     \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" bytes \
		".byte 0\n.popsection\n");                                       \
	extern const char(symbol)[]

EMBED(html_page, FILE_BYTES("page.html"));
EMBED(html_style, FILE_BYTES("style.css"));
EMBED(html_script, FILE_BYTES("common.js") FILE_BYTES("summary.js") FILE_BYTES("histogram.js")
			   FILE_BYTES("table.js") FILE_BYTES("tree.js") FILE_BYTES("flame.js")
				   FILE_BYTES("main.js"));

/* The flame graph's data. Stacks refer to boxes by number, which keeps the page small. */
struct graph {
	struct numbering numbers;
	json_t *boxes;
	json_t *stacks;
};

static json_t *box_number(struct graph *graph, const char *kind, const char *name, const char *dso)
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
	return json_count(number);
}

static const char *frame_kind(const struct frame *frame)
{
	if (frame->kernel)
		return "kernel";
	return frame->dso ? "user" : "other";
}

static void add_stack(const struct path *path, void *context)
{
	json_t *stack = must(json_object()), *boxes = must(json_array());
	struct graph *graph = context;

	if (path_task(path))
		json_push(boxes, box_number(graph, "task", path_task(path), NULL));
	for (size_t i = path->frames.nr; i--;) {
		const struct frame *frame = path->frames.items[i];
		AUTO_FREE char *name = path_frame_name(frame);

		json_push(boxes, box_number(graph, frame_kind(frame), name, frame->dso));
	}
	json_put(stack, "row", json_count(path->row));
	json_put(stack, "ns", json_count(path->figures->total));
	json_put(stack, "waits", json_count(path->figures->contended));
	json_put(stack, "boxes", boxes);
	json_push(graph->stacks, stack);
}

static void put_graph(json_t *data, const struct report *report)
{
	struct graph graph = { .boxes = must(json_array()), .stacks = must(json_array()) };

	paths_visit(report, add_stack, &graph);
	json_put(data, "boxes", graph.boxes);
	json_put(data, "stacks", graph.stacks);
	numbering_free(&graph.numbers);
}

static json_t *heading_json(const char *title, const char *kind, const char *figure)
{
	json_t *heading = must(json_object());

	json_put(heading, "title", json_text(title));
	json_put(heading, "kind", json_text(kind));
	json_put(heading, "figure", json_text(figure));
	return heading;
}

static json_t *row_json(const struct entry *entry, const struct columns *columns)
{
	json_t *row = must(json_object()), *cells = must(json_array());

	for (size_t i = 0; i < columns->nr; i++) {
		AUTO_FREE char *cell = columns->items[i]->cell(entry, LAYOUT_TEXT);

		json_push(cells, json_text(cell));
	}
	json_put(row, "cells", cells);
	profile_put_figures(row, &entry->figures);
	return row;
}

static void put_table(json_t *data, const struct report *report)
{
	struct columns columns = columns_for(report->profile, LAYOUT_TEXT);
	struct fields fields = report_fields(report, true);
	json_t *headings = must(json_array()), *rows = must(json_array());
	const struct field *sort =
		report->sort.nr ? report->sort.items[0] : field_of_name("wait_total");

	for (size_t i = 0; i < columns.nr; i++)
		json_push(headings, heading_json(columns.items[i]->title, "name", NULL));
	for (size_t i = 0; i < fields.nr; i++) {
		const struct field *field = fields.items[i];

		json_push(headings, heading_json(field->title, field->is_time ? "time" : "count",
						 field->json_name));
	}
	for (size_t row = 0; row < report_rows(report); row++) {
		const struct entry *entry = report->profile->entries.items[row];
		json_t *object = row_json(entry, &columns);

		json_put(object, "name", json_text(entry_name(report->profile, entry)));
		json_push(rows, object);
	}
	json_put(data, "headings", headings);
	json_put(data, "sorted_by", json_text(sort->json_name));
	json_put(data, "rows", rows);
	json_put(data, "all_rows", json_count(report->profile->entries.nr));
}

/* Only a '<' can end a script element or open a comment in it, and JSON has one only in strings. */
static void print_data(FILE *stream, const struct report *report)
{
	json_t *data = profile_summary_json(report->profile);
	AUTO_FREE char *text = NULL;

	put_table(data, report);
	put_graph(data, report);
	text = must(json_dumps(data, JSON_COMPACT));
	json_decref(data);
	for (const char *c = text; *c; c++) {
		if (*c == '<')
			fputs("\\u003c", stream);
		else
			fputc(*c, stream);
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
