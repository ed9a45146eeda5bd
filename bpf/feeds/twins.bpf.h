/*
 * Since Linux 7.0 a handler can be preempted, and meanwhile the kernel skips that program for every
 * other task on its CPU. A feed that is skipped loses a process or its code, so each is attached
 * twice, and the second twin stands in when the first was skipped. If the task was preempted
 * between them both do the work, which does no harm.
 *
 * The kernel counts each program's skips, but not which events they were for. So the second twin
 * counts the times that it stood in, even for events that do not matter.
 */
#ifndef BPF_FEEDS_TWINS_BPF_H
#define BPF_FEEDS_TWINS_BPF_H

#include "bpf/core/ring.bpf.h"

static __always_inline __u32 twin_mark(enum feed feed)
{
	return bpf_get_current_task_btf()->pid * NR_FEEDS + feed + 1;
}

static __always_inline void set_twin_mark(__u32 mark)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SCHEDULER);

	if (cpu)
		cpu->twin_done = mark;
}

/* Another task's mark is left for that task, which may have been preempted between the twins. */
static __always_inline bool stands_in(enum feed feed)
{
	struct cpu_state *cpu = this_cpu(HANDLERS_OF_SCHEDULER);

	if (cpu && cpu->twin_done == twin_mark(feed)) {
		cpu->twin_done = 0;
		return false;
	}
	__sync_fetch_and_add(&ring_control.stand_ins[feed], 1);
	return true;
}

/*
 * Makes two programs, NAME and NAME_twin, that call work() for the events that matter(). The first
 * begins by taking away any mark that a skipped twin has left behind.
 */
#define TWINS(name, section, feed, matters, work) \
	SEC(section) int name(__u64 *ctx)         \
	{                                         \
		set_twin_mark(0);                 \
		if (matters)                      \
			work(ctx);                \
		set_twin_mark(twin_mark(feed));   \
		return 0;                         \
	}                                         \
	SEC(section) int name##_twin(__u64 *ctx)  \
	{                                         \
		if (stands_in(feed) && (matters)) \
			work(ctx);                \
		return 0;                         \
	}

#endif
