/* A line a stack, outermost frame first and then its wait time, for flame-graph programs. */
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/report/paths.h"

struct line {
	char *frames; /* first, for set_same_name() */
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

static char *frame_name(const struct frame *frame)
{
	AUTO_FREE char *name = path_frame_name(frame);

	if (frame->kernel)
		return must_format("%s_[k]", name);
	return frame->dso ? must_format("%s (%s)", name, frame->dso) : must_strdup(name);
}

static void add_line(const struct path *path, void *context)
{
	struct lines *lines = context;
	uint64_t ns = path->figures->total;
	char *frames = NULL;
	struct line *line;

	add_name(&frames, must_strdup(path_task(path) ?: "all"));
	if (path->entry->labels[KEY_CAUSE].name)
		add_name(&frames, must_strdup(path->entry->labels[KEY_CAUSE].name));
	for (size_t i = path->frames.nr; i--;)
		add_name(&frames, frame_name(path->frames.items[i]));

	line = set_find(&lines->index, hash_string(0, frames), set_same_name, frames);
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

	paths_visit(report, add_line, &lines);
	vec_for_each(line, &lines.in_order) {
		fprintf(stream, "%s %" PRIu64 "\n", (*line)->frames, (*line)->ns);
		free((*line)->frames);
	}
	vec_free(&lines.in_order);
	set_free(&lines.index, free);
}

const struct format format_folded = {
	.name = "folded",
	.print = print_folded,
	.wants_stacks = true,
	.wants_task = true,
};
