/* Workloads whose kernel lock waits are known. They report in JSON, an object a line, on stdout. */
#ifndef TESTS_WORKLOADS_WORKLOAD_H
#define TESTS_WORKLOADS_WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/clock.h"

struct settings {
	int waiters;
	int rounds;
	int hold_ms;
	int cpu;	   /* the waiters', or -1 */
	const char *name;  /* the waiters' */
	const char *pause; /* the events at which to wait for a line on stdin */
	bool processes;	   /* waiters are processes, not threads */
	bool kill;	   /* kill those processes while they wait */
	double seconds;
	long operations; /* for each thread of a storm; 0 to go by seconds */
};

int run_mutex(const struct settings *settings);
int run_rwsem_read(const struct settings *settings);
int run_rwsem_write(const struct settings *settings);
int run_spinlock(const struct settings *settings);
int run_mutex_storm(const struct settings *settings);
int run_spinlock_storm(const struct settings *settings);
int run_crowd(const struct settings *settings);
int run_churn(const struct settings *settings);

/* Exit with a message if the call failed: by returning -1, or an error number as pthreads do. */
long checked(long result, const char *call);
void checked_error(int error, const char *call);
#define CHECK(call)	    checked((long)(call), #call)
#define CHECK_PTHREAD(call) checked_error(call, #call)

/* Prints an event, and waits if the settings say so. `details` is more JSON members, or "". */
void announce(const struct settings *settings, const char *event, const char *details);
void name_thread(const char *name);
/* Pins the calling thread to the nth of the CPUs that the process started with, wrapping round. */
void pin_to_nth_cpu(int nth);
int available_cpus(void);
void *shared_memory(size_t size);

#endif
