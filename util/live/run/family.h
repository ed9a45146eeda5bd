/* The processes that are running now, and which of them descend from which. */
#ifndef UTIL_LIVE_RUN_FAMILY_H
#define UTIL_LIVE_RUN_FAMILY_H

#include "util/base/vec.h"

/* All zeros for a task that has gone. */
struct task_standing {
	char state; /* the letter that ps shows */
	uint64_t parent;
};

struct task_standing family_standing_of(int id);
/* Adds the id of every process in procfs. */
void family_list_all(struct numbers *pids);
/*
 * Calls adopt() once for each descendant of those processes. It looks again until it finds no
 * process whose parent was adopted in the last look, so a fork in between is not missed.
 */
void family_find(const struct numbers *ancestors, void (*adopt)(int pid, void *context),
		 void *context);

#endif
