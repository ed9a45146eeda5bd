/* Sentences for people, broken between words. */
#ifndef UTIL_REPORT_PROSE_H
#define UTIL_REPORT_PROSE_H

#include <stdio.h>

/* The text follows `lead`, and its later lines are indented as far. `width` is the terminal's, or
 * 0. */
void prose_print(FILE *stream, size_t width, const char *lead, const char *text);

#endif
