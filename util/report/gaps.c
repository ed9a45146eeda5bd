#include "util/report/gaps.h"

#include <string.h>

#include "util/base/text.h"
#include "util/runtime/user_stack.h"

/* The file is interned, and `lacks_name` is false if only a line is missing. */
static void add(struct gaps *gaps, enum missing reason, const char *name, const char *file,
		bool lacks_name)
{
	uint64_t in_file = hash_number(reason, (uintptr_t)file);
	size_t before = gaps->seen.nr, files = gaps->files.nr;

	if (!reason)
		return;
	gaps->has_names |= lacks_name;
	gaps->has_lines |= !lacks_name;
	set_add_once(&gaps->seen, hash_string(in_file, name), gaps);
	gaps->by_reason[reason].names += gaps->seen.nr - before;
	if (!file)
		return;
	set_add_once(&gaps->files, in_file, gaps);
	gaps->by_reason[reason].files += gaps->files.nr - files;
	gaps->by_reason[reason].first_file = gaps->by_reason[reason].first_file ?: file;
}

static void add_stack(struct gaps *gaps, const struct stack *stack)
{
	char name[FRAME_NAME_MAX];

	for (size_t i = 0; i < stack->nr; i++) {
		const struct frame *frame = stack->frames[i];

		if (!frame->missing)
			continue;
		frame_format_name(name, sizeof(name), frame);
		add(gaps, frame->missing, name, frame->dso, !frame->function);
	}
	/* Nothing is to be done about a C library's, and only its start of a thread is lost. */
	if (stack->nr && !user_frame_is_c_library(stack->frames[stack->nr - 1]))
		add(gaps, stack->missing, "", stack->frames[stack->nr - 1]->dso, true);
}

void gaps_add(struct gaps *gaps, const struct entry *entry, bool with_stacks)
{
	const struct frame *place = entry->lock_place;

	array_for_each(label, entry->labels)
		if (label->missing)
			add(gaps, label->missing, label->name, label->dso,
			    name_is_address(label->name) || label->name[0] == '[');
	if (place)
		add(gaps, place->missing,
		    entry->labels[KEY_ADDR].name ?: entry->labels[KEY_LOCK].name, place->dso, true);
	if (with_stacks)
		vec_for_each(part, &entry->stacks)
			add_stack(gaps, (*part)->stack);
}

static char *reason_text(const struct gaps *gaps, enum missing reason)
{
	size_t files = gaps->by_reason[reason].files;
	AUTO_FREE char *first =
		files ? must_format(", in %s", basename(gaps->by_reason[reason].first_file)) : NULL;
	AUTO_FREE char *others =
		files > 1 ? must_format(" and %zu other file%s", files - 1, plural(files - 1)) :
			    NULL;

	return must_format("%zu %s%s%s (%s)", gaps->by_reason[reason].names,
			   all_missing[reason].text, first ?: "", others ?: "",
			   all_missing[reason].advice);
}

char *gaps_finish(struct gaps *gaps)
{
	const char *what = !gaps->has_lines ? "names" :
			   gaps->has_names  ? "names and lines" :
					      "lines";
	AUTO_FREE char *list = NULL;

	for (enum missing reason = 0; reason < NR_MISSING; reason++) {
		AUTO_FREE char *item =
			gaps->by_reason[reason].names ? reason_text(gaps, reason) : NULL;

		if (item)
			text_append(&list, "; ", item);
	}
	set_free(&gaps->seen, NULL);
	set_free(&gaps->files, NULL);
	return list ? must_format("Missing %s: %s", what, list) : NULL;
}
