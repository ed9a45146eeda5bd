/* The files that code is in. Their paths differ between builds, so they seldom tell rows apart. */
#ifndef UTIL_DIFF_MATCH_LIBRARIES_H
#define UTIL_DIFF_MATCH_LIBRARIES_H

#include "util/diff/diff.h"

/* The names of the files that each side has code in. All zeros is empty. */
struct libraries {
	struct set by_path[NR_SIDES];
	struct set by_name[NR_SIDES];
};

void libraries_find(struct libraries *libraries, const struct diff *diff, enum key key);
/* The name that the file has on both sides, or else NAME_PROGRAM. It lasts as long as they do. */
const char *libraries_shared_name(const struct libraries *libraries, enum side side,
				  const char *path);
void libraries_free(struct libraries *libraries);

/*
 * Gives each entry the name of its file in place of the path, if a function of that name also
 * waited in another file in the same run. The others are left with no file.
 */
void libraries_tell_apart(struct diff *diff, enum key key);

#endif
