/* One finding, in words. */
#ifndef UTIL_EXPLAIN_LOCK_TEXT_H
#define UTIL_EXPLAIN_LOCK_TEXT_H

#include "util/base/text.h"
#include "util/explain/findings.h"
#include "util/report/gaps.h"
#include "util/report/report.h"

struct lock_line {
	const char *title; /* "" on any line but the first of a list */
	char *text;
	enum cause cause; /* that the line is about, or NR_CAUSES */
};

/* It owns its text. */
struct lock_text {
	const struct finding *finding;
	char *name;    /* "table_lock (mutex)" */
	char *summary; /* how much waiting there was for it */
	VEC(struct lock_line) lines;
	char *command; /* that shows more */
};

/* It adds the names that it shows, and that are missing, to `gaps`. */
struct lock_text lock_text_of(const struct report *report, const struct findings *findings,
			      const struct finding *finding, struct gaps *gaps);
void lock_text_free(struct lock_text *text);
/* "the holder was on a CPU", and the like. */
const char *cause_meaning(enum cause cause);
/* "48%", and never 0 or 100 for a part that is neither nothing nor all. */
struct short_text text_of_percentage(uint64_t part, uint64_t whole);

#endif
