/* The sentences on the sleeps that a report's rows leave out, and on how to see them. */
#ifndef UTIL_REPORT_LEFT_OUT_H
#define UTIL_REPORT_LEFT_OUT_H

#include "util/profile/profile.h"

/* The caller frees what these return, which is NULL if nothing was left out. */
char *left_out_as_idle(const struct meta *meta);
char *left_out_as_unsure(const struct profile *profile);

#endif
