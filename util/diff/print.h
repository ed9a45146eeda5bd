/* The formats of a diff that has been judged and sorted. Write errors stay in the stream. */
#ifndef UTIL_DIFF_PRINT_H
#define UTIL_DIFF_PRINT_H

#include <stdio.h>

#include "util/base/text.h"
#include "util/diff/gate/gate.h"

struct diff_report {
	const struct diff *diff;
	const struct gate *gate;
	size_t max_rows;
};

/* These have the signature that output_write() wants, and take a diff_report. */
void diff_print_text(FILE *stream, const void *data);
void diff_print_markdown(FILE *stream, const void *data);
void diff_print_json(FILE *stream, const void *data);

struct short_text text_of_figure(const struct field *field, uint64_t value);
/* "+12.5%", or "from 0". */
struct short_text text_of_change(const struct change *change);

#endif
