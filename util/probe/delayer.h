/* The BPF object of -J: see bpf/delay.bpf.c. Nothing but that option leads here. */
#ifndef UTIL_PROBE_DELAYER_H
#define UTIL_PROBE_DELAYER_H

#include "bpf/abi/delays.h"
#include "util/probe/probe.h"

struct delayer {
	struct bpf_object *object;
	struct bpf_link *link;
	struct delay_table *table; /* mapped; the handler adds to its counts at any time */
};

/* For a tracer that is attached. Delays are made only while that is enabled. */
enum status delayer_start(struct delayer *delayer, const struct probe *tracer,
			  const struct delay_table *table);
/* One that is all zeros, or has failed to start, may be stopped too. */
void delayer_stop(struct delayer *delayer);

#endif
