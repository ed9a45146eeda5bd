#include "util/profile/single/tape.h"

void tape_free(struct tape *tape)
{
	if (!tape)
		return;
	spool_clear(&tape->spool);
	vec_free(&tape->waiters);
	vec_free(&tape->holders);
	free(tape);
}
