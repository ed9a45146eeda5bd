/* The longest single waits, as text for people. */
#ifndef UTIL_REPORT_LONGEST_H
#define UTIL_REPORT_LONGEST_H

#include "util/report/report.h"

/* It prints nothing unless the profile lists them. */
void longest_print(FILE *stream, const struct report *report);

#endif
