/* One page that needs nothing else: the files in html/, around the JSON that they show. */
#ifndef UTIL_REPORT_HTML_H
#define UTIL_REPORT_HTML_H

#include <stdio.h>

/* html_data/ makes the JSON. Write errors stay in the stream. */
void html_print_page(FILE *stream, const char *json);

#endif
