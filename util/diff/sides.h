/* Whether two profiles can be compared, and what makes the comparison less than fair. */
#ifndef UTIL_DIFF_SIDES_H
#define UTIL_DIFF_SIDES_H

#include "util/diff/diff.h"

/* Refuses a trimmed profile, and a key that either lacks. Fills in `keys` if there are none. */
enum status sides_check(struct diff_side *const sides[NR_SIDES], struct keys *keys);
/* Appends a sentence for each side that is not of a whole run that went well. */
void sides_problems(struct diff_side *const sides[NR_SIDES], struct strings *problems);
/* Appends a sentence for each difference in how they were recorded. */
void sides_differences(const struct profile *old, const struct profile *new,
		       struct strings *warnings);
/* Leaves out the types of wait that only one side could see, and adds a line if it had any. */
void sides_level(struct diff_side *const sides[NR_SIDES], struct strings *warnings);

#endif
