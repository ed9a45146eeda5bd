#include "util/report/blocked.h"

#include "util/base/text.h"
#include "util/report/columns.h"

#define OTHERS_TO_PRINT 10

char *blocked_text(const struct meta_blocked *wait)
{
	AUTO_FREE char *waiter = thread_text(wait->comm, wait->tid.value);
	AUTO_FREE char *owner = thread_text(wait->owner, wait->owner_tid.value);
	const char *lock = wait->lock ?: wait->addr, *kind = wait->kind ?: wait->type;

	return must_format("%s has waited %s for %s (%s), held by %s", waiter,
			   text_of_time(wait->wait_ns).text, lock ?: NAME_UNKNOWN,
			   kind ?: NAME_UNKNOWN, owner);
}

static void print_wait(FILE *stream, const struct meta_blocked *wait)
{
	AUTO_FREE char *text = blocked_text(wait);

	fprintf(stream, "  %s\n", text);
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
		if (heading || ++others <= OTHERS_TO_PRINT)
			print_wait(stream, wait);
	}
	if (others > OTHERS_TO_PRINT)
		fprintf(stream, "  and %zu more, which --format json lists\n",
			others - OTHERS_TO_PRINT);
}
