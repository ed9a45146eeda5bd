/* Following tasks as they are born, call exec and exit: for the scope, and for their mappings. */
#ifndef BPF_FEEDS_TASKS_BPF_H
#define BPF_FEEDS_TASKS_BPF_H

#include "bpf/feeds/mappings.bpf.h"

/* Not sched_process_fork, which io_uring's threads skip. A reused id must also lose its mark. */
static __always_inline void follow_new_task(const __u64 *ctx)
{
	struct task_struct *child = (struct task_struct *)ctx[0];
	bool is_process = child->pid == child->tgid;

	if (config.task_scope == SCOPE_THREADS)
		mark_task(thread_id(child), false);
	else if (config.task_scope != SCOPE_ALL_TASKS && is_process)
		mark_task(thread_id(child),
			  config.task_scope == SCOPE_DESCENDANTS &&
				  task_is_marked(process_id(bpf_get_current_task_btf())));
	if (is_process && !(child->flags & TASK_HAS_NO_USER_CODE) && mappings_matter(child))
		send_process(child, RECORD_FORK);
}

TWINS(ls_new_task, "tp_btf/task_newtask", FEED_NEW_TASK, true, follow_new_task)

static __always_inline void follow_exec(const __u64 *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	__s32 pid = process_id(task);

	if (control.exec_pid && (__u32)pid == control.exec_pid) {
		control.exec_pid = 0;
		mark_task(pid, true);
	}
	if (mappings_matter(task))
		after_exec();
}

TWINS(ls_exec, "tp_btf/sched_process_exec", FEED_EXEC, true, follow_exec)

#if FULL_PROBE
/* This needs no twin, because lockstat also checks now and then which processes have gone. */
SEC("tp_btf/sched_process_exit")
int ls_exit(void *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!task->signal->live.counter && mappings_matter(task))
		send_process(task, RECORD_EXIT);
	return 0;
}
#endif

#endif
