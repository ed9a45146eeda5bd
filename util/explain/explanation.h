/*
 * All that `lockstat explain` says of a profile, as words that have no layout yet. The text and the
 * HTML report both show it. It owns its text, and its findings point into the profile.
 */
#ifndef UTIL_EXPLAIN_EXPLANATION_H
#define UTIL_EXPLAIN_EXPLANATION_H

#include "util/explain/lock_text.h"

#define OTHER_TIME_HEADING "Where the time went, added up over all threads:"

/* A command, and what it is for. Both are NULL if there is none to offer. */
struct offer {
	const char *purpose;
	char *command;
};

struct other_time {
	uint64_t ns;
	char *text;
};

struct explanation {
	struct findings findings;
	char *deadlock;		   /* or NULL */
	struct strings deadlocked; /* a sentence for each thread in it */
	struct offer on_deadlock;
	char *headline;
	VEC(struct lock_text) locks;	   /* the findings that are worth showing */
	VEC(struct other_time) other_time; /* only if there are none of those */
	struct offer on_all;
	const char *limit; /* what the profile cannot say, or NULL */
	struct offer on_limit;
	char *gaps; /* the line on missing names, or NULL */
};

struct explanation explanation_of(const struct report *report);
void explanation_free(struct explanation *explanation);

#endif
