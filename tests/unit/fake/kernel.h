/*
 * A fake kernel, in which the probes' own source runs as ordinary code. A test fires its
 * tracepoints one at a time, at times that it chooses, so nothing needs privileges or depends on
 * luck.
 */
#ifndef TESTS_UNIT_FAKE_KERNEL_H
#define TESTS_UNIT_FAKE_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/abi/records.h"

#define FAKE_CPUS  2
#define FAKE_TASKS 40
/* A task is known by its number from 1, and is named "task N". No real one is likely to have its
 * id. */
#define FAKE_ID(task) (4000000 + (task))

/* Where and when a tracepoint fires. */
struct event_at {
	uint64_t time;
	int task;
	uint64_t lock;
	uint64_t caller; /* the last frame of its kernel stack, or 0 for no stack */
	unsigned int cpu;
	unsigned int depth; /* how many calls further down the stack it is */
	bool in_interrupt;
};

/* Starts anew, and keeps the settings. Every kernel stack has those frames before its caller. */
void fake_boot(const struct probe_config *settings, uint64_t in_tracer, uint64_t in_lock);
/* The memory of the probe's map of that name, which lasts until fake_halt(). */
void *fake_map(const char *name, size_t elements, size_t element_size);
void fake_halt(void);

/* The address of one of a few mutexes, which that task now owns, or nobody for 0. */
uint64_t fake_mutex(size_t number, int owner);
void fake_begin(struct event_at at, uint32_t flags);
void fake_end(struct event_at at, int result);

enum fake_state {
	FAKE_INTERRUPTIBLE,
	FAKE_UNINTERRUPTIBLE,
	FAKE_IN_IO,
};

/* The task leaves its CPU in a system call, whose first argument is `lock`, and later gets one. */
void fake_sleep(struct event_at at, enum fake_state state, uint64_t call);
void fake_futex_sleep(struct event_at at);
void fake_preempt(struct event_at at, bool throttled);
void fake_resume(struct event_at at);
void fake_resume_unseen(struct event_at at); /* with no handler run */
/* One task wakes another, in a futex call or in some other way. */
void fake_wake(struct event_at at, int sleeper, bool by_futex);
/* Says where a task's user code is, and gives its stack of four words. */
uint64_t *fake_user_stack(int task, uint64_t ip);

/* A task forks another, and only those twins of the feed run that the kernel has not skipped. */
void fake_fork(struct event_at at, int child, bool first_runs, bool second_runs);

/* What lockstat asks of the kernel. */
int fake_query(const char *name, uint64_t first, uint64_t second);
/* Returns a descriptor of what the iterator has written. */
int fake_iterate(const char *name);

#endif
