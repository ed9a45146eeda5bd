/*
 * The load that the self-test traces: mutex waits that time themselves, and a moment of spinlock
 * contention. It is made of processes, since lockstat starts no threads, and needs no privileges.
 */
#ifndef UTIL_DOCTOR_KNOWN_LOAD_H
#define UTIL_DOCTOR_KNOWN_LOAD_H

#include <stdint.h>

#include "util/base/status.h"

/* The doctor's option, left out of its help, that runs the load. Its value is a descriptor. */
#define KNOWN_LOAD_OPTION "run-known-load"

#define KNOWN_WAITER   "known-waiter" /* the name of the task that waits for the mutex */
#define KNOWN_FUNCTION "pipe_ioctl"
#define KNOWN_SPINNER  "known-spinner"

struct known_load {
	uint64_t waits;
	uint64_t wait_total; /* as timed around the system calls */
	uint64_t spinners;   /* each on a CPU of its own */
};

/*
 * Runs the load. The descriptor is a file with a uint64_t in it: for how many nanoseconds to
 * contend for the spinlock. A struct known_load is written in its place.
 */
enum status known_load_run(int fd);

#endif
