/* From a perf.data file's events, in time order, to the waits that were asked for, in a tally. */
#ifndef UTIL_PERFDATA_WAITS_H
#define UTIL_PERFDATA_WAITS_H

#include "util/perfdata/pairing.h"
#include "util/perfdata/tasks.h"
#include "util/request.h"
#include "util/symbol/cgroups.h"

/* The caller fills in the first part, and owns what that points to. */
struct waits {
	const struct request *request;
	struct sinks *sinks;
	const struct cgroups *cgroups;
	const struct ksyms *ksyms;
	struct numbers locks; /* the addresses that -L stands for */
	struct tasks tasks;   /* only its first two members */

	struct scope_test scope;
	struct comm *comms;
	struct pairing *pairing;
	struct deferred deferred;
	bool with_stacks;
	bool by_task;
	bool by_process;
	bool by_lock;
	bool by_cgroup;
};

void waits_start(struct waits *waits, bool lacks_cpus);
void waits_apply(struct waits *waits, uint64_t time, const struct event *event);
/* As pairing_finish(). */
uint64_t waits_finish(struct waits *waits, uint64_t time);
void waits_free(struct waits *waits);

#endif
