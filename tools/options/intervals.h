/* -I: tracing with a report for each interval. */
#ifndef TOOLS_OPTIONS_INTERVALS_H
#define TOOLS_OPTIONS_INTERVALS_H

#include "tools/options/report_options.h"
#include "util/request.h"

/*
 * Reports on each interval as it ends. If `whole` is not NULL, it also adds them up into a profile
 * for the caller to free, which is NULL if tracing never began.
 */
enum status intervals_trace(const struct request *request, struct reporting *reporting,
			    struct profile **whole);

#endif
