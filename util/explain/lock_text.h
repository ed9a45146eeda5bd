/* One finding, in words. */
#ifndef UTIL_EXPLAIN_LOCK_TEXT_H
#define UTIL_EXPLAIN_LOCK_TEXT_H

#include "util/base/text.h"
#include "util/explain/findings.h"
#include "util/report/gaps.h"
#include "util/report/report.h"

/* It adds the names that it shows, and that are missing, to `gaps`. */
void finding_print(FILE *stream, const struct report *report, const struct findings *findings,
		   size_t index, struct gaps *gaps);
/* "48%", and never 0 or 100 for a part that is neither nothing nor all. */
struct short_text text_of_percentage(uint64_t part, uint64_t whole);

#endif
