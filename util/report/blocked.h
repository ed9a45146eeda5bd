/* Who blocks whom: the waits that were open at the end of a run by owner. */
#ifndef UTIL_REPORT_BLOCKED_H
#define UTIL_REPORT_BLOCKED_H

#include "util/profile/profile.h"

/* Every deadlock, and the longest of the other waits, a line each. */
void blocked_print(FILE *stream, const struct meta *meta);
/* One of those lines, for the caller to free. */
char *blocked_text(const struct meta_blocked *wait);

#endif
