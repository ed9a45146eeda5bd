/* The HTML report's stacks: those of the flame graph, and those of the longest waits. */
#ifndef UTIL_REPORT_HTML_DATA_STACKS_H
#define UTIL_REPORT_HTML_DATA_STACKS_H

#include "util/json/writer.h"
#include "util/report/report.h"

/* Writes the members `stacks`, `longest` and `boxes`. */
void html_write_stacks(struct json_writer *out, const struct report *report);

#endif
