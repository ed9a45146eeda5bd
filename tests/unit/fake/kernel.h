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
/* `lock` is the futex's address. */
void fake_futex_sleep(struct event_at at);
void fake_futex_return(struct event_at at, long result);
void fake_futex_wake(struct event_at at);

/* What lockstat asks of the kernel. */
int fake_query(const char *name, uint64_t first, uint64_t second);
void fake_iterate(uint64_t time);

#endif
