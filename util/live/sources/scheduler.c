/* The two sources that time waits in the scheduler: the kernel's other locks, and user locks. */
#include "util/arch/ports.h"
#include "util/live/sources/source.h"
#include "util/probe/features.h"

static const char *scheduler_problem(void)
{
	return feature_tracepoints_problem(
		"sched_switch", "sched_waking",
		"the kernel has no sched:sched_switch and sched:sched_waking tracepoints for BPF: boot one that is built with CONFIG_BPF_EVENTS=y");
}

static const char *user_problem(void)
{
	if (!arch_native()->name)
		return arch_lacks("it cannot trace user locks", NULL);
	return feature_tracepoints_problem(
		"sched_switch", "mmap_lock_released",
		"the kernel lacks the sched:sched_switch or the mmap_lock:mmap_lock_released tracepoint, which -u needs: boot one that is built with CONFIG_BPF_EVENTS=y");
}

static void want_programs(struct probe *probe)
{
	probe_want(probe, "ls_find_symbol", PROGRAM_QUERY);
	probe_want(probe, "ls_waking", PROGRAM_FEED);
	probe_want(probe, "ls_switch", PROGRAM_ENDS_WAITS);
}

const struct wait_source sleeps_source = {
	.check = "scheduler",
	.works = "sleeps can be timed, for socket, folio, bit and VMA locks",
	.problem = scheduler_problem,
	.want_programs = want_programs,
};

const struct wait_source user_source = {
	.check = "user-locks",
	.works = "futexes, file locks and System V semaphores can be traced, with -u",
	.problem = user_problem,
	.want_programs = want_programs,
};
