/*
 * Since Linux 7.0 a handler can be preempted, and meanwhile the kernel skips that program for every
 * other task on its CPU. A feed that is skipped loses a process or its code, so each is attached
 * twice, and the second twin stands in when the first was skipped. If the task was preempted
 * between them both do the work, which does no harm.
 */
#ifndef BPF_FEEDS_TWINS_BPF_H
#define BPF_FEEDS_TWINS_BPF_H

#include "bpf/core/maps.bpf.h"

enum feed {
	FEED_NEW_TASK,
	FEED_EXEC,
	FEED_MAPPING,
	NR_FEEDS,
};

/* Leaves a mark on this CPU, or takes it away. Returns whether it was there. */
static __always_inline bool swap_twin_mark(enum feed feed, bool done)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SCHEDULER);
	__u32 mark = bpf_get_current_task_btf()->pid * NR_FEEDS + feed;
	bool was_done = cpu && cpu->twin_done == mark;

	if (cpu)
		cpu->twin_done = done ? mark : 0;
	return was_done;
}

/* Makes two programs, NAME and NAME_twin, that call work() for the events that matter(). */
#define TWINS(name, section, feed, matters, work)              \
	SEC(section) int name(__u64 *ctx)                      \
	{                                                      \
		if (matters) {                                 \
			work(ctx);                             \
			swap_twin_mark(feed, true);            \
		}                                              \
		return 0;                                      \
	}                                                      \
	SEC(section) int name##_twin(__u64 *ctx)               \
	{                                                      \
		if ((matters) && !swap_twin_mark(feed, false)) \
			work(ctx);                             \
		return 0;                                      \
	}

#endif
