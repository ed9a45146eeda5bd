/*
 * Gathering the waits of a loaded probe's sources into a tally, one interval at a time. It needs no
 * privileges of its own, so the unit tests run it on a fake probe.
 */
#ifndef UTIL_LIVE_COLLECTOR_H
#define UTIL_LIVE_COLLECTOR_H

#include "util/live/drain/drain.h"

struct collector;

/* It keeps its arguments. `cgroups` is needed only for rows by cgroup. */
struct collector *collector_new(const struct request *request, struct probe *probe,
				const struct ksyms *ksyms, struct cgroups *cgroups);
void collector_free(struct collector *collector);
/* Brings a running process into the scope. This suits family_find(). */
void collector_adopt(int pid, void *collector);

/* Forgets all that an earlier run has left in the idle probe, its open waits too. */
void collector_forget(struct collector *collector);
/* Enables the probe, and finds the waits that are open already. The caller disables it. */
enum status collector_start(struct collector *collector, uint64_t now);
/* Keeps the tables from filling. Returns whether to come back soon. */
bool collector_tend(struct collector *collector, uint64_t now);
/*
 * Completes the tally up to that moment, the open waits included. `end` is WAIT_ONGOING at the end
 * of an interval, and WAIT_UNFINISHED at that of the run. The tally lasts until one of the other
 * calls.
 */
enum status collector_cut(struct collector *collector, uint64_t now, enum wait_end end,
			  const struct tally **tally);
/* Once that tally is named: says how its waits were gathered, and lets go of the files read. */
void collector_describe(struct collector *collector, struct meta *meta);
/* Starts the next interval, from the moment of the last cut. */
void collector_next_interval(struct collector *collector, uint64_t now);

#endif
