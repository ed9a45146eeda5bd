/* Which rows of two profiles have the same name, across reboots, rebuilds and kernel versions. */
#ifndef UTIL_DIFF_MATCH_MATCH_H
#define UTIL_DIFF_MATCH_MATCH_H

#include "util/diff/diff.h"

/* Makes the diff's rows, with their keys and entries, from its sides and keys. */
void match_rows(struct diff *diff);
/* Orders rows by their keys. */
int match_compare(const struct keys *keys, const struct diff_row *a, const struct diff_row *b);

#endif
