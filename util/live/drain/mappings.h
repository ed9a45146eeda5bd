/* The probe's records of mappings, execs, forks and exits. */
#ifndef UTIL_LIVE_DRAIN_MAPPINGS_H
#define UTIL_LIVE_DRAIN_MAPPINGS_H

#include "util/probe/probe.h"
#include "util/symbol/processes.h"

static inline struct process_id process_of_record(const struct record *record)
{
	return (struct process_id){ record->process, MAX(record->pid, 0), record->start_stack };
}

#define RECORD_PATH_SIZE (PATH_BYTES + NAME_BYTES + sizeof("..."))

/* A path that did not fit in the record starts with "...". */
void path_of_record(const struct map_record *record, char path[RECORD_PATH_SIZE]);
void mappings_read(struct processes *processes, const struct record *record,
		   const struct probe *probe);

#endif
