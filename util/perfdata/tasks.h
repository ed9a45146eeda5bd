/*
 * The threads and processes of a perf.data file, as they were at the latest event. The table owns
 * them, and forgets those that have exited.
 */
#ifndef UTIL_PERFDATA_TASKS_H
#define UTIL_PERFDATA_TASKS_H

#include "util/perfdata/user_code.h"

struct recorded_process {
	struct raw_task task;
	const struct raw_task *interned; /* NULL until it is needed under this name */
	uint64_t key;
	size_t nr_threads;
};

struct recorded_thread {
	struct raw_task task;
	const struct raw_task *interned;
	struct recorded_process *process;
	uint64_t key;
	uint64_t exited;    /* when, or 0 */
	uint32_t global_id; /* as its lock events have it; 0 if it has had none */
};

struct tasks {
	struct user_code *code; /* these two are NULL unless mappings are followed, and not owned */
	struct processes *mappings;
	struct set threads;
	struct set processes;
	size_t sweep_at;
	bool in_namespace; /* perf's ids are not those of the initial PID namespace */
};

void tasks_free(struct tasks *tasks);
/* Returns the global id of a thread that has just exited, or 0. */
uint32_t tasks_apply(struct tasks *tasks, uint64_t time, const struct event *event);
/* The thread that a begin or an end was in. */
struct recorded_thread *tasks_thread(struct tasks *tasks, const struct event *event);
/* The key of the process of any other event, or 0 if perf had no id for it. */
uint64_t tasks_process(struct tasks *tasks, const struct event *event);

#endif
