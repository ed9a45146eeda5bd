/* The rows of the text format, with perf's columns, fitted to the terminal. */
#ifndef UTIL_REPORT_TEXT_TABLE_H
#define UTIL_REPORT_TEXT_TABLE_H

#include "util/report/gaps.h"
#include "util/report/report.h"

/* It adds to `gaps` what the rows lack, and returns whether it has shortened any name. */
bool text_print_table(FILE *stream, const struct report *report, struct gaps *gaps);
/* "3 waits, 1.50 ms", and then what the sum has of waits that did not end with the lock. */
void text_print_sum(FILE *stream, const struct figures *figures);
void text_print_marks(FILE *stream, const struct figures *figures);

#endif
