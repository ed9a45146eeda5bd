/*
 * Rows whose names do not match, and that are the same waits all the same. Each step below works on
 * measured rows, and leaves with no entries those that it has put into others.
 */
#ifndef UTIL_DIFF_MATCH_PAIR_H
#define UTIL_DIFF_MATCH_PAIR_H

#include "util/diff/diff.h"

struct grouped_row {
	uint64_t group;
	struct diff_row *row;
};

/*
 * Calls visit() with each set of two or more rows that group_of() gives the same number, in the
 * order of their keys. A row that it gives 0 is in none.
 */
void pair_groups(struct diff *diff, uint64_t (*group_of)(const struct diff_row *),
		 void (*visit)(struct diff *diff, const struct grouped_row *rows, size_t nr));

/* A compiler numbers a function's lambdas in order, so a new one changes the later ones' names. */
void pair_lambdas(struct diff *diff);
/* A lock of another type has taken over a row's waits. */
void pair_types(struct diff *diff);
/* A function or a lock has a new name. */
void pair_renames(struct diff *diff);

#endif
