/* The HTML report's tables: the rows by all their keys, by each key alone, and the unsure ones. */
#ifndef UTIL_REPORT_HTML_DATA_ROWS_H
#define UTIL_REPORT_HTML_DATA_ROWS_H

#include "util/json/writer.h"
#include "util/report/report.h"

/* Writes the members `figures`, `sorted_by`, `all_rows`, `tables` and `unsure`. */
void html_write_rows(struct json_writer *out, const struct report *report);
/* How many of the unsure rows the page shows. */
size_t html_unsure_rows(const struct report *report);

#endif
