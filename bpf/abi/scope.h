/*
 * The part of the scope that is judged at the moment when a wait begins: the CPU, and the names of
 * the thread and its process. The probes and the reader of perf.data share this test.
 */
#ifndef BPF_ABI_SCOPE_H
#define BPF_ABI_SCOPE_H

#include "bpf/abi/types.h"

#define COMM_LEN	 16
#define MAX_CPUS	 8192 /* the largest NR_CPUS, which also stands for a CPU that is not known */
#define MAX_COMM_FILTERS 16   /* for the probes, whose loops need a bound */

/* The kernel pads a task's name with zeros, so names compare as words. */
struct comm {
	__u64 words[COMM_LEN / 8];
};

struct scope_test {
	__u32 filter_cpus;
	__u32 nr_comms;
	__u64 cpus[MAX_CPUS / 64];
};

SHARED_RULE bool comm_is_listed(const volatile struct scope_test *test,
				const volatile struct comm *list, const struct comm *comm)
{
#ifdef __bpf__
	UNROLLED
	for (__u32 i = 0; i < MAX_COMM_FILTERS && i < test->nr_comms; i++)
#else
	for (__u32 i = 0; i < test->nr_comms; i++)
#endif
		if (comm->words[0] == list[i].words[0] && comm->words[1] == list[i].words[1])
			return true;
	return false;
}

/* The two names are looked at only if the test has any `comms`. */
SHARED_RULE bool scope_includes(const volatile struct scope_test *test,
				const volatile struct comm *comms, __u32 cpu,
				const struct comm *thread, const struct comm *process)
{
	if (test->filter_cpus &&
	    (cpu >= MAX_CPUS || !(test->cpus[cpu % MAX_CPUS / 64] >> cpu % 64 & 1)))
		return false;
	return !test->nr_comms || comm_is_listed(test, comms, thread) ||
	       comm_is_listed(test, comms, process);
}

#endif
