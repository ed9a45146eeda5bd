/* A line a stack, outermost frame first and then its wait time, for flame-graph programs. */
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/report/report.h"

struct line {
	char *frames;
	uint64_t ns;
};

struct lines {
	struct set index;
	VEC(struct line *) in_order;
};

/* Takes over the name. */
static void add_name(char **frames, char *name)
{
	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	text_append(frames, ";", name);
	free(name);
}

/* Without offsets, so that a function is one box wherever it makes its calls. */
static char *frame_name(const struct frame *frame)
{
	char name[FRAME_NAME_MAX];
	struct frame whole = *frame;

	if (whole.function)
		whole.offset = 0;
	frame_format_name(name, sizeof(name), &whole);
	if (frame->kernel)
		return must_format("%s_[k]", name);
	return frame->dso ? must_format("%s (%s)", name, frame->dso) : must_strdup(name);
}

static bool same_line(const void *item, const void *frames)
{
	return strcmp(((const struct line *)item)->frames, frames) == 0;
}

static void add_line(struct lines *lines, const struct entry *entry, const struct stack *stack,
		     uint64_t ns)
{
	const char *comm = entry->labels[KEY_TASK].name ?: entry->labels[KEY_PROCESS].name;
	char *frames = NULL;
	struct line *line;

	add_name(&frames, must_strdup(comm ?: "all"));
	if (stack && stack->truncated)
		add_name(&frames, must_strdup("[truncated]"));
	for (size_t i = stack ? stack->nr : 0; i--;)
		add_name(&frames, frame_name(stack->frames[i]));
	if (!stack || !stack->nr)
		add_name(&frames, must_strdup(NAME_NO_STACK));

	line = set_find(&lines->index, hash_string(0, frames), same_line, frames);
	if (line) {
		line->ns = saturating_add(line->ns, ns);
		free(frames);
		return;
	}
	line = must_copy(&(struct line){ frames, ns }, sizeof(*line));
	set_add(&lines->index, hash_string(0, frames), line);
	vec_push(&lines->in_order, line);
}

static void print_folded(FILE *stream, const struct report *report)
{
	struct lines lines = { 0 };

	for (size_t row = 0; row < report_rows(report); row++) {
		const struct entry *entry = report->profile->entries.items[row];

		if (!entry->stacks.nr)
			add_line(&lines, entry, NULL, entry->figures.total);
		vec_for_each(part, &entry->stacks)
			add_line(&lines, entry, (*part)->stack, (*part)->figures.total);
	}
	vec_for_each(line, &lines.in_order) {
		fprintf(stream, "%s %" PRIu64 "\n", (*line)->frames, (*line)->ns);
		free((*line)->frames);
	}
	vec_free(&lines.in_order);
	set_free(&lines.index, free);
}

const struct format format_folded = { .name = "folded", .print = print_folded };
