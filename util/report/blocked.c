#include "util/report/blocked.h"

#include <inttypes.h>

#include "util/base/text.h"

#define OTHERS_TO_PRINT 10

static void print_task(FILE *stream, const char *name, struct maybe_number id)
{
	fputs(name ?: NAME_UNKNOWN, stream);
	if (id.value)
		fprintf(stream, " (%" PRId64 ")", id.value);
}

void blocked_print(FILE *stream, const struct meta *meta)
{
	int64_t heading = -1;
	size_t others = 0;

	vec_for_each(wait, &meta->blocked) {
		if (wait->deadlock.value != heading)
			fputs(wait->deadlock.value ? "\nDeadlock:\n" :
						     "\nStill waiting at the end:\n",
			      stream);
		heading = wait->deadlock.value;
		if (!heading && ++others > OTHERS_TO_PRINT)
			continue;
		fputs("  ", stream);
		print_task(stream, wait->comm, wait->tid);
		fprintf(stream, " has waited %s for %s (%s), held by ",
			text_of_time(wait->wait_ns).text,
			wait->lock	   ?:
				wait->addr ?:
					     NAME_UNKNOWN,
			wait->kind	   ?:
				wait->type ?:
					     NAME_UNKNOWN);
		print_task(stream, wait->owner, wait->owner_tid);
		fputc('\n', stream);
	}
	if (others > OTHERS_TO_PRINT)
		fprintf(stream, "  and %zu more, which --format json lists\n",
			others - OTHERS_TO_PRINT);
}
