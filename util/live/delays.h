/* The delays that -J asks for: finding their locks, and saying what they did. */
#ifndef UTIL_LIVE_DELAYS_H
#define UTIL_LIVE_DELAYS_H

#include "util/probe/delayer.h"
#include "util/request.h"

struct delays {
	struct delay_table table; /* its counts are those that have been reported */
	struct delayer delayer;
};

/* Fills in one that is all zeros. With no -J, it and the others do nothing. */
enum status delays_find(struct delays *delays, const struct request *request,
			const struct ksyms *ksyms);
enum status delays_start(struct delays *delays, const struct request *request,
			 const struct probe *tracer);
/* Adds the delays since the last call to a profile's meta. */
void delays_describe(struct delays *delays, const struct request *request, struct meta *meta);

#endif
