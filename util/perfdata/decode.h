/* From a perf.data file's records to events in time order. */
#ifndef UTIL_PERFDATA_DECODE_H
#define UTIL_PERFDATA_DECODE_H

#include "util/perfdata/event.h"
#include "util/perfdata/order.h"
#include "util/perfdata/records.h"
#include "util/symbol/cgroups.h"

/* The caller fills in the first part, and owns what that points to. */
struct decoder {
	struct recording *recording;
	struct tally *tally; /* keeps the kernel stacks */
	struct cgroups *cgroups;
	bool kernel_stacks;
	bool user_stacks;
	/* Called before the first sample, by when the file has described itself. */
	enum status (*prepare)(void *context);
	/* Called before any event is delivered, with the address of the first lock event or 0. */
	enum status (*start)(void *context, uint64_t ip);
	order_deliver_fn *deliver; /* gets a struct event */
	void *context;

	uint64_t first_time;
	uint64_t last_time;
	uint64_t complete_until; /* no record before this is missing from the end of the file */
	uint64_t lost_records;
};

enum status decode_all(struct decoder *decoder, struct source *source);

#endif
