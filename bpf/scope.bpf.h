/* Which tasks are traced, and how they are identified. */
#ifndef BPF_SCOPE_BPF_H
#define BPF_SCOPE_BPF_H

#include "bpf/maps.bpf.h"

static __always_inline long read_upid(struct pid *pid, __u32 level, __s32 *nr, __u64 *ns)
{
	const char *upid = (const char *)pid + bpf_core_field_offset(pid->numbers) +
			   (__u64)level * bpf_core_type_size(struct upid);

	return bpf_probe_read_kernel(nr, sizeof(*nr), upid + bpf_core_field_offset(struct upid, nr)) ?:
		       bpf_probe_read_kernel(ns, sizeof(*ns),
					     upid + bpf_core_field_offset(struct upid, ns));
}

/*
 * A task's id in lockstat's PID namespace, or -1. The kernel's helper for this fails for tasks in
 * namespaces below that one.
 */
static __always_inline __s32 id_in_namespace(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 ns;
	__s32 nr;

	if (BPF_CORE_READ(pid, level) < control.ns_level ||
	    read_upid(pid, control.ns_level, &nr, &ns))
		return -1;
	return ns == control.ns ? nr : -1;
}

static __always_inline __s32 thread_id(struct task_struct *task)
{
	return control.ns_level ? id_in_namespace(task) : task->pid;
}

static __always_inline __s32 process_id(struct task_struct *task)
{
	return control.ns_level ? id_in_namespace(task->group_leader) : task->tgid;
}

/* The task bitmap has a bit for every possible id, so following a workload cannot overflow it. */
static __always_inline bool task_is_marked(__s32 id)
{
	return bitmap_has(&ls_tasks, id);
}

static __always_inline void mark_task(__s32 id, bool marked)
{
	bitmap_put(&ls_tasks, id, marked);
}

/* The part of the scope that cannot change in the middle of a wait. */
static __always_inline bool task_in_scope(struct task_struct *task)
{
	if (config.task_scope == SCOPE_ALL_TASKS)
		return true;
	return task_is_marked(config.task_scope == SCOPE_THREADS ? thread_id(task) :
								   process_id(task));
}

/* The kernel pads a name with zeros, so names compare as words. */
static __always_inline void read_comm(struct task_struct *task, __u64 *comm)
{
	comm[0] = ((const __u64 *)task->comm)[0];
	comm[1] = ((const __u64 *)task->comm)[1];
}

static __always_inline bool comm_in_scope(struct task_struct *task)
{
	__u64 comm[COMM_LEN / 8];

	read_comm(task, comm);
	UNROLLED
	for (__u32 i = 0; i < MAX_COMM_FILTERS && i < config.nr_comms; i++)
		if (comm[0] == config.comms[i][0] && comm[1] == config.comms[i][1])
			return true;
	return false;
}

static __always_inline bool name_in_scope(struct task_struct *task)
{
	return !config.nr_comms || comm_in_scope(task) || comm_in_scope(task->group_leader);
}

static __always_inline bool cgroup_in_scope(void)
{
	UNROLLED
	for (__u32 i = 0; i < MAX_CGROUP_FILTERS && i < config.nr_cgroups; i++)
		if (bpf_current_task_under_cgroup(&ls_cgroups, i) == 1)
			return true;
	return false;
}

static __always_inline bool scope_has_moments(void)
{
	return extra(filter_cpus) || extra(nr_comms) || extra(nr_cgroups);
}

/* The rest of the scope, which is judged once, when a wait begins. */
EXTRA_FUNCTION int moment_in_scope(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (config.filter_cpus) {
		__u32 cpu = bpf_get_smp_processor_id() % MAX_CPUS;

		if (!(config.cpus[cpu / 64] >> (cpu % 64) & 1))
			return false;
	}
	return name_in_scope(task) && (!config.nr_cgroups || cgroup_in_scope());
}

static __always_inline void describe_task(struct task_ref *ref, struct task_struct *task)
{
	ref->start = task->pid ? task->start_time : bpf_get_smp_processor_id();
	ref->id = task->pid;
	ref->ns_id = thread_id(task);
	read_comm(task, ref->comm);
}

/* Fills in the parts of a key that describe a task. */
static __always_inline void describe_waiter(struct wait_key *key, struct task_struct *task)
{
	if (config.slot_words & KEY_WORDS_OF(cgroup))
		key->cgroup = task->cgroups->dfl_cgrp->kn->id;
	if (config.slot_words & KEY_WORDS_OF(process.comm))
		describe_task(&key->process, task->group_leader);
	else if (config.slot_words & KEY_WORDS_OF(process.ns_id))
		key->process.ns_id = process_id(task);
	if (config.slot_words & KEY_WORDS_OF(thread))
		describe_task(&key->thread, task);
}

#endif
