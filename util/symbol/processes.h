/* What each process has mapped, through forks and execs, whether it is live or in perf.data. */
#ifndef UTIL_SYMBOL_PROCESSES_H
#define UTIL_SYMBOL_PROCESSES_H

#include "util/base/vec.h"
#include "util/symbol/address_space.h"

struct processes;

struct process_id {
	uint64_t id;	      /* any number that tells it from the others */
	int pid;	      /* as in lockstat's /proc, or 0 if it is not there */
	uint64_t start_stack; /* as for address_space_read_proc() */
};

struct process {
	struct address_space *space;
	uint64_t serial; /* new after each exec: with an address, it identifies private memory */
};

/* It keeps the search, which may be NULL. */
struct processes *processes_new(struct search *search);
/* Frees the DSOs too. */
void processes_free(struct processes *processes);
struct dsos *processes_dsos(const struct processes *processes);

/* Reads a running process's mappings now, in case it is gone by the time that it is met. */
void processes_expect(struct processes *processes, int pid);
/* One that has not been seen to start is read from procfs. */
const struct process *processes_of(struct processes *processes, struct process_id id);
/* It copies the path. Without one, the range no longer holds a file's code. */
void processes_map(struct processes *processes, struct process_id id,
		   const struct mapped_file *file, uint64_t offset);
/* As address_space_cover(). */
void processes_cover(struct processes *processes, struct process_id id, uint64_t start,
		     uint64_t end);
/* `vdso_start` may be 0. */
void processes_exec(struct processes *processes, struct process_id id, uint64_t vdso_start);
void processes_fork(struct processes *processes, struct process_id id, uint64_t parent_id);
void processes_exit(struct processes *processes, struct process_id id);
/* After records were dropped: each process is read from procfs again when it is next met, or forks.
 */
void processes_distrust(struct processes *processes);
/*
 * Call this after each batch of records, and at least a few times a second. It gets hold of the
 * files that are newly mapped, and lets go of those that no longer are.
 */
void processes_settle(struct processes *processes, const struct dso_wants *wants);

#endif
