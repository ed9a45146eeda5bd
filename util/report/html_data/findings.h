/* What `lockstat explain` says of the profile, for the top of the HTML report. */
#ifndef UTIL_REPORT_HTML_DATA_FINDINGS_H
#define UTIL_REPORT_HTML_DATA_FINDINGS_H

#include "util/json/writer.h"
#include "util/report/report.h"

/* Writes the members `explanation` and `causes`. */
void html_write_findings(struct json_writer *out, const struct report *report);

#endif
