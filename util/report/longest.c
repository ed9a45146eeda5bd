#include "util/report/longest.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/report/columns.h"

#define INDENT	       "              "
#define FRAMES_TO_SHOW 6

static void print_stack(FILE *stream, const struct report *report, const char *whose,
			const struct stack *stack)
{
	AUTO_FREE char *frames = report->stacks ? stack_cell(stack, "\n" INDENT "        ") :
						  stack_outline(stack, FRAMES_TO_SHOW);

	if (stack->nr)
		fprintf(stream, INDENT "%s  %s\n", whose, frames);
}

static void print_wait(FILE *stream, const struct report *report, const struct long_wait *wait)
{
	AUTO_FREE char *waiter = thread_text(wait->comm, wait->tid);
	AUTO_FREE char *holder = thread_text(wait->holder_comm, wait->holder_tid);
	AUTO_FREE char *address = must_format("0x%" PRIx64, wait->addr);
	AUTO_FREE char *place = stack_outline(wait->holder_stack, 1);
	bool has_thread = wait->holder_comm;

	fprintf(stream, "%12s  %s  %s in %s, for %s (%s); held by %s%s%s; %s%s%s%s\n",
		text_of_time(wait->ns).text, wait->time, waiter, wait->caller,
		wait->lock ?: address, wait->kind ?: wait->type, has_thread ? holder : "",
		has_thread ? " in " : "", wait->holder, wait->cause,
		wait->holder_stack->nr ? " in " : "", wait->holder_stack->nr ? place : "",
		wait->unfinished ? "  (unfinished)" :
		wait->aborted	 ? "  (aborted)" :
				   "");
	if (report->quiet && !report->stacks)
		return;
	print_stack(stream, report, "waiter", wait->stack);
	print_stack(stream, report, "holder", wait->holder_stack);
}

void longest_print(FILE *stream, const struct report *report)
{
	const struct long_waits *list = &report->profile->longest;

	if (!list->nr || !report->lists_longest)
		return;
	if (!report->quiet)
		fputs("The longest waits, and when each began:\n\n", stream);
	vec_for_each(wait, list)
		print_wait(stream, report, wait);
	if (!report->quiet)
		fputc('\n', stream);
}
