/* Which rows of two profiles are the same, across reboots, rebuilds and kernel versions. */
#ifndef UTIL_DIFF_MATCH_H
#define UTIL_DIFF_MATCH_H

#include "util/diff/diff.h"

#define NAME_PROGRAM "[program]" /* a program whose name is different on each side */

/* Makes the diff's rows, with their keys and entries, from its profiles and keys. */
void match_rows(struct diff *diff);
/* Orders rows by their keys. */
int match_compare(const struct diff_row *a, const struct diff_row *b);
/* A function's name without its offset or a compiler's suffixes, for the caller to free. */
char *match_function(const char *name);

#endif
