/* The report of `lockstat explain`: the few things in a profile that matter, in plain words. */
#ifndef UTIL_EXPLAIN_TEXT_H
#define UTIL_EXPLAIN_TEXT_H

#include "util/report/report.h"

extern const struct format format_explanation;

#endif
