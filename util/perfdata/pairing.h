/*
 * Pairing a perf.data file's begins and ends into waits, by the rules of bpf/abi/pairing.h. A wait
 * that the file cannot vouch for, because records are missing, is left out and counted.
 */
#ifndef UTIL_PERFDATA_PAIRING_H
#define UTIL_PERFDATA_PAIRING_H

#include "util/perfdata/deferred.h"
#include "util/perfdata/event.h"
#include "util/wait/sinks.h"

struct pairing_rules {
	struct sinks *sinks;
	struct deferred *deferred; /* takes the waits whose user frames are yet to come */
	uint32_t types;		   /* as in struct probe_config */
	uint64_t min_wait;
	bool lacks_cpus; /* so a task that sleeps can wake where nothing records it */
	/* Fills in a new wait's key, whose type is set. Returns whether the wait is wanted. */
	bool (*describe)(void *context, const struct begin_event *begin, struct raw_key *key);
	/* Adds its thread and its lock to a copy of that key. It is called if there is a tape. */
	void (*complete)(void *context, const struct begin_event *begin, struct raw_key *whole);
	void *context;
};

struct pairing;

struct pairing *pairing_new(const struct pairing_rules *rules);
void pairing_free(struct pairing *pairing);

/* Events come in time order, but for a few that are late. */
void pairing_begin(struct pairing *pairing, uint64_t time, const struct begin_event *begin);
void pairing_end(struct pairing *pairing, uint64_t time, const struct end_event *end);
void pairing_loss(struct pairing *pairing, uint64_t time, const struct loss_event *loss);
void pairing_exit(struct pairing *pairing, uint32_t task);
/* Adds the waits that were open at that time as unfinished. Returns how many were left out. */
uint64_t pairing_finish(struct pairing *pairing, uint64_t time);

#endif
