#include "util/explain/text.h"

#include "util/explain/explanation.h"
#include "util/report/prose.h"

/* The command stays on one line, so that it can be pasted. */
static void print_offer(FILE *stream, const struct offer *offer)
{
	fprintf(stream, "%s: %s\n", offer->purpose, offer->command);
}

static void print_deadlock(FILE *stream, size_t width, const struct explanation *explanation)
{
	prose_print(stream, width, "", explanation->deadlock);
	vec_for_each(line, &explanation->deadlocked)
		fprintf(stream, "  %s\n", *line);
	print_offer(stream, &explanation->on_deadlock);
	fputc('\n', stream);
}

static void print_lock(FILE *stream, size_t width, const struct lock_text *lock, size_t number)
{
	AUTO_FREE char *lead = must_format("%zu. ", number);
	AUTO_FREE char *heading = must_format("%s: %s", lock->name, lock->summary);

	fputc('\n', stream);
	prose_print(stream, width, lead, heading);
	vec_for_each(line, &lock->lines) {
		AUTO_FREE char *title = must_format("   %-9s", line->title);

		prose_print(stream, width, title, line->text);
	}
	fprintf(stream, "   %-9s%s\n", "more", lock->command);
}

static void print_explanation(FILE *stream, const struct report *report)
{
	struct explanation explanation = explanation_of(report);

	if (explanation.deadlock)
		print_deadlock(stream, report->width, &explanation);
	prose_print(stream, report->width, "", explanation.headline);
	for (size_t i = 0; i < explanation.locks.nr; i++)
		print_lock(stream, report->width, &explanation.locks.items[i], i + 1);
	if (explanation.other_time.nr)
		fputs("\n" OTHER_TIME_HEADING "\n", stream);
	vec_for_each(time, &explanation.other_time)
		fprintf(stream, "%12s  %s\n", text_of_time(time->ns).text, time->text);
	if (explanation.on_all.command) {
		fputc('\n', stream);
		print_offer(stream, &explanation.on_all);
	}
	vec_for_each(note, &report->profile->meta.notes) {
		fputc('\n', stream);
		prose_print(stream, report->width, "", *note);
	}
	if (explanation.limit) {
		fprintf(stream, "\n%s\n", explanation.limit);
		print_offer(stream, &explanation.on_limit);
	}
	if (explanation.gaps)
		fprintf(stream, "%s\n", explanation.gaps);
	explanation_free(&explanation);
}

const struct format format_explanation = {
	.name = "text",
	.print = print_explanation,
	.has_longest = true,
	.is_for_people = true,
	.explains_emptiness = true,
};
