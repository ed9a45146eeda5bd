/* The footer's line on the names that a report lacks: how many, why, and what to do. */
#ifndef UTIL_REPORT_GAPS_H
#define UTIL_REPORT_GAPS_H

#include "util/base/vec.h"
#include "util/profile/profile.h"

/* All zeros has none. */
struct gaps {
	struct set seen;
	struct set files;
	struct {
		size_t names;
		size_t files;
		const char *first_file;
	} by_reason[NR_MISSING];
	bool has_names, has_lines;
};

/* Counts what is missing from a row that is shown, each name once. */
void gaps_add(struct gaps *gaps, const struct entry *entry, bool with_stacks);
/* Empties the counts, and returns the line for the caller to free, or NULL if nothing is missing.
 */
char *gaps_finish(struct gaps *gaps);

#endif
