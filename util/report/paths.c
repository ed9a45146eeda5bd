#include "util/report/paths.h"

static const struct frame no_stack = { .function = NAME_NO_STACK };
static const struct frame truncated = { .function = NAME_TRUNCATED };

static void follow(struct path *path, const struct stack *stack, const struct figures *figures)
{
	path->figures = figures;
	path->frames.nr = 0;
	for (size_t i = 0; stack && i < stack->nr; i++)
		vec_push(&path->frames, stack->frames[i]);
	if (!path->frames.nr)
		vec_push(&path->frames, &no_stack);
	if (stack && stack->truncated)
		vec_push(&path->frames, &truncated);
}

void paths_visit(const struct report *report, void (*visit)(const struct path *path, void *context),
		 void *context)
{
	struct path path = { 0 };

	for (; path.row < report_rows(report); path.row++) {
		const struct entry *entry = report->profile->entries.items[path.row];

		path.entry = entry;
		if (!entry->stacks.nr) {
			follow(&path, NULL, &entry->figures);
			visit(&path, context);
		}
		vec_for_each(part, &entry->stacks) {
			follow(&path, (*part)->stack, &(*part)->figures);
			visit(&path, context);
		}
	}
	vec_free(&path.frames);
}

bool paths_have_holders(const struct report *report)
{
	for (size_t row = 0; row < report_rows(report) && !report->profile->meta.stacks_of; row++)
		vec_for_each(part, &report->profile->entries.items[row]->stacks)
			if ((*part)->holders.nr)
				return true;
	return false;
}

void paths_visit_holders(const struct report *report,
			 void (*visit)(const struct path *path, void *context), void *context)
{
	struct path path = { 0 };

	for (; path.row < report_rows(report); path.row++) {
		path.entry = report->profile->entries.items[path.row];
		if (!path.entry->stacks.nr) {
			follow(&path, NULL, &path.entry->figures);
			visit(&path, context);
		}
		vec_for_each(part, &path.entry->stacks) {
			if (!(*part)->holders.nr) {
				follow(&path, NULL, &(*part)->figures);
				visit(&path, context);
			}
			vec_for_each(holder, &(*part)->holders) {
				follow(&path, (*holder)->stack, &(*holder)->figures);
				visit(&path, context);
			}
		}
	}
	vec_free(&path.frames);
}

const char *path_task(const struct path *path)
{
	return path->entry->labels[KEY_TASK].name ?: path->entry->labels[KEY_PROCESS].name;
}

char *path_frame_name(const struct frame *frame)
{
	char name[FRAME_NAME_MAX];
	struct frame whole = *frame;

	if (whole.function)
		whole.offset = 0;
	frame_format_name(name, sizeof(name), &whole);
	return must_strdup(name);
}
