/* Comparing a build that has symbols with one that has lost them. */
#ifndef UTIL_DIFF_MATCH_STRIPPED_H
#define UTIL_DIFF_MATCH_STRIPPED_H

#include "util/diff/diff.h"

/*
 * Where one side has no names for a file's functions or locks, takes away those that only the other
 * side has there, so that all of them are compared as one NAME_UNNAMED. It adds a warning.
 */
void stripped_pool_names(struct diff *diff, enum key key);

#endif
