/* The probe's records of mappings, execs, forks and exits. */
#ifndef UTIL_LIVE_DRAIN_MAPPINGS_H
#define UTIL_LIVE_DRAIN_MAPPINGS_H

#include "bpf/abi/records.h"
#include "util/symbol/processes.h"

static inline struct process_id process_of_record(const struct record *record)
{
	return (struct process_id){ record->process, MAX(record->pid, 0), record->start_stack };
}

void mappings_read(struct processes *processes, const struct record *record);

#endif
