/* The kernel's contention tracepoints. */
#include "util/live/sources/source.h"
#include "util/probe/features.h"

static const char *problem(void)
{
	return feature_tracepoints_problem(
		"contention_begin", "contention_end",
		"the kernel has no lock:contention_begin and lock:contention_end tracepoints for BPF: boot Linux 5.19 or later, built with CONFIG_BPF_EVENTS=y");
}

static void want_programs(struct probe *probe)
{
	if (probe->config.holders)
		probe_want(probe, "ls_mmap_release", PROGRAM_FEED);
	if (probe->config.held_types & TYPE_BIT(LOCK_SPINLOCK))
		probe_want(probe, "ls_spin_release", PROGRAM_FEED);
	probe_want(probe, "ls_lock_end", PROGRAM_ENDS_WAITS);
	probe_want(probe, "ls_lock_begin", PROGRAM_BEGINS_WAITS);
}

const struct wait_source contention_source = {
	.check = "tracepoints",
	.works = "lock:contention_begin and lock:contention_end exist",
	.problem = problem,
	.want_programs = want_programs,
};
