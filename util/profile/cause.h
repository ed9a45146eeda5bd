/* What stood between a waiter and its lock at one moment. blame.md describes each cause. */
#ifndef UTIL_PROFILE_CAUSE_H
#define UTIL_PROFILE_CAUSE_H

#include <string.h>

enum cause {
	CAUSE_UNKNOWN,
	CAUSE_RUNNING,
	CAUSE_PREEMPTED,
	CAUSE_IO,
	CAUSE_LOCK,
	CAUSE_ASLEEP,
	CAUSE_WAKEUP,
	NR_CAUSES,
};

static inline const char *cause_name(enum cause cause)
{
	static const char *const names[NR_CAUSES] = { "[unknown]", "running", "preempted", "io",
						      "lock",	   "asleep",  "wakeup" };

	return names[cause];
}

/* Any other name, or NULL, gives CAUSE_UNKNOWN. */
static inline enum cause cause_of_name(const char *name)
{
	enum cause cause = NR_CAUSES - 1;

	while (cause && (!name || strcmp(name, cause_name(cause)) != 0))
		cause--;
	return cause;
}

#endif
