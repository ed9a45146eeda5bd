/* What each traced process has mapped, kept up to date from the probe's records. */
#ifndef UTIL_LIVE_PROCESSES_H
#define UTIL_LIVE_PROCESSES_H

#include "bpf/user_data.h"
#include "util/symbol/address_space.h"

struct processes;

struct process {
	struct address_space *space;
	uint64_t serial; /* new after each exec, so that with an address it identifies private
			    memory */
};

struct processes *processes_new(void);
/* Frees the DSOs too. */
void processes_free(struct processes *processes);

/* Reads a running process's mappings now, in case it is gone by the time that it is met. */
void processes_expect(struct processes *processes, int pid);
/* The process that made a record. One that was there before lockstat is read from procfs. */
const struct process *processes_of(struct processes *processes, const struct record *record);
/* Takes in a record of a mapping, an exec, a fork or an exit. */
void processes_apply(struct processes *processes, const struct record *record);
/* After records were dropped: each process is read from procfs again when it is next met. */
void processes_distrust(struct processes *processes);
/*
 * Call this after each batch of records, and at least a few times a second. It gets hold of the
 * files that are newly mapped, and lets go of those that no longer are.
 */
void processes_settle(struct processes *processes, const struct dso_wants *wants);

#endif
