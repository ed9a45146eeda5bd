#include "util/report/html_data/stacks.h"

#include <inttypes.h>

#include "util/base/numbering.h"
#include "util/explain/findings.h"
#include "util/profile/plain_name.h"
#include "util/report/columns.h"
#include "util/report/paths.h"

/* Stacks refer to boxes by number, which keeps the page small. */
struct graph {
	struct json_writer *out;
	struct numbering numbers;
	json_t *boxes;
	bool of_holders; /* the stacks that are being written */
};

static json_t *new_box(const char *kind, const char *name, const char *dso)
{
	AUTO_FREE char *brief = name_fitted(name, LONGEST_FUNCTION_NAME);
	json_t *box = must(json_object());

	json_put(box, "kind", json_text(kind));
	json_put(box, "name", json_text(name));
	json_put(box, "dso", json_text(dso));
	if (strcmp(brief, name) != 0)
		json_put(box, "brief", json_text(brief));
	return box;
}

static void write_box(struct graph *graph, const char *kind, const char *name, const char *dso)
{
	/* Escaped text has no newlines. */
	AUTO_FREE char *key = must_format("%s\n%s\n%s", kind, name, dso ?: "");
	uint64_t number;

	if (numbering_add(&graph->numbers, key, strlen(key), &number))
		json_push(graph->boxes, new_box(kind, name, dso));
	json_write_count(graph->out, NULL, number);
}

static void write_frame(struct graph *graph, const struct frame *frame)
{
	AUTO_FREE char *name = path_frame_name(frame);
	const char *kind = frame->dso ? "user" : "other";

	write_box(graph, frame->kernel ? "kernel" : kind, name, frame->dso);
}

static void write_path(const struct path *path, void *context)
{
	struct graph *graph = context;
	struct json_writer *out = graph->out;
	const char *cause = path->entry->labels[KEY_CAUSE].name;

	json_open(out, NULL, '{');
	json_write_count(out, "row", path->row);
	json_write_count(out, "ns", path->figures->total);
	json_write_count(out, "waits", path->figures->contended);
	json_open(out, "boxes", '[');
	/* The task is the waiter, so it would be misread at the root of a holder's stack. */
	if (!graph->of_holders && path_task(path))
		write_box(graph, "task", path_task(path), NULL);
	if (graph->of_holders && cause)
		write_box(graph, "cause", cause, NULL);
	for (size_t i = path->frames.nr; i--;)
		write_frame(graph, path->frames.items[i]);
	json_close(out, ']');
	json_close(out, '}');
}

static void write_paths(struct graph *graph, const struct report *report)
{
	json_open(graph->out, "stacks", '{');
	graph->of_holders = report->profile->meta.stacks_of;
	json_open(graph->out, graph->of_holders ? "holders" : "waiters", '[');
	paths_visit(report, write_path, graph);
	json_close(graph->out, ']');
	if (paths_have_holders(report)) {
		graph->of_holders = true;
		json_open(graph->out, "holders", '[');
		paths_visit_holders(report, write_path, graph);
		json_close(graph->out, ']');
	}
	json_close(graph->out, '}');
}

/* One side of a long wait. Its frames run from the innermost outwards. */
static void write_side(struct graph *graph, const char *side, const char *thread, const char *code,
		       const struct stack *stack)
{
	AUTO_FREE char *brief = name_fitted(code, LONGEST_FUNCTION_NAME);
	struct json_writer *out = graph->out;

	json_open(out, side, '{');
	json_write_text(out, "thread", thread);
	json_write_text(out, "code", brief);
	json_open(out, "boxes", '[');
	if (stack->nr && !stack->frames[0]->kernel && stack_via(stack))
		write_box(graph, "other", stack_via(stack), NULL);
	for (size_t i = 0; i < stack->nr; i++)
		write_frame(graph, stack->frames[i]);
	if (stack->truncated)
		write_box(graph, "other", NAME_TRUNCATED, NULL);
	json_close(out, ']');
	json_close(out, '}');
}

static void write_long_wait(struct graph *graph, const struct long_wait *wait)
{
	AUTO_FREE char *waiter = thread_text(wait->comm, wait->tid);
	AUTO_FREE char *holder = thread_text(wait->holder_comm, wait->holder_tid);
	AUTO_FREE char *address = must_format("0x%" PRIx64, wait->addr);
	AUTO_FREE char *lock = name_fitted(wait->lock ?: address, LONGEST_FUNCTION_NAME);
	struct json_writer *out = graph->out;

	json_open(out, NULL, '{');
	json_write_count(out, "ns", wait->ns);
	json_write_text(out, "time", wait->time);
	json_write_text(out, "lock", lock);
	json_write_text(out, "type", wait->kind ?: wait->type);
	json_write_text(out, "cause", wait->cause);
	json_write_bool(out, "unfinished", wait->unfinished);
	json_write_bool(out, "aborted", wait->aborted);
	write_side(graph, "waiter", waiter, wait->caller, wait->stack);
	write_side(graph, "holder", wait->holder_comm ? holder : NULL, wait->holder,
		   wait->holder_stack);
	json_close(out, '}');
}

void html_write_stacks(struct json_writer *out, const struct report *report)
{
	struct graph graph = { .out = out, .boxes = must(json_array()) };

	write_paths(&graph, report);
	json_open(out, "longest", '[');
	vec_for_each(wait, &report->profile->longest)
		write_long_wait(&graph, wait);
	json_close(out, ']');
	json_write(out, "boxes", graph.boxes);
	numbering_free(&graph.numbers);
}
