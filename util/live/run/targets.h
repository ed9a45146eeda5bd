/* The processes or threads that the user named, watched so that a run can end when they do. */
#ifndef UTIL_LIVE_RUN_TARGETS_H
#define UTIL_LIVE_RUN_TARGETS_H

#include "util/request.h"

struct target {
	int id;
	int fd; /* a pidfd, or -1 for a thread, which has none before Linux 6.9 */
};

/* All zeros is none. */
struct targets {
	VEC(struct target) alive;
	bool any;
};

/* Warns of those that do not exist, and fails if that is all of them. */
enum status targets_open(struct targets *targets, const struct scope *scope);
/* False if none was named. */
bool targets_have_ended(struct targets *targets);
void targets_close(struct targets *targets);

#endif
