/* What the names in brackets mean, such as "[readers]", and what to try for a real name. */
#ifndef UTIL_REPORT_HTML_DATA_GLOSSARY_H
#define UTIL_REPORT_HTML_DATA_GLOSSARY_H

#include "util/json/writer.h"
#include "util/report/report.h"

/* Writes the member `glossary`, with those that the page shows. */
void html_write_glossary(struct json_writer *out, const struct report *report);

#endif
