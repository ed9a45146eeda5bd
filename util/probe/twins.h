/* Working out whether a feed has lost events: see bpf/feeds/twins.bpf.h. */
#ifndef UTIL_PROBE_TWINS_H
#define UTIL_PROBE_TWINS_H

#include <stdint.h>

/* Each counts from the start of the run. */
struct twin_counts {
	uint64_t first_skips;
	uint64_t second_skips;
	uint64_t stand_ins; /* events that the second saw and the first did not */
};

/* It starts as zeros. */
struct twins {
	struct twin_counts seen;    /* at the last look */
	struct twin_counts settled; /* the part of that which has been accounted for */
};

/* Returns how many more events both twins were skipped for. */
uint64_t twins_lost(struct twins *twins, struct twin_counts now);

#endif
