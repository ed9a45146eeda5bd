/* Which tasks are traced, and how they are identified. */
#ifndef BPF_CORE_SCOPE_BPF_H
#define BPF_CORE_SCOPE_BPF_H

#include "bpf/core/maps.bpf.h"

static __always_inline long read_upid(struct pid *pid, __u32 level, __s32 *nr, __u64 *ns)
{
	const char *upid = (const char *)pid + bpf_core_field_offset(struct pid, numbers) +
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

static __always_inline void read_comm(struct task_struct *task, __u64 *comm)
{
	comm[0] = ((const __u64 *)task->comm)[0];
	comm[1] = ((const __u64 *)task->comm)[1];
}

struct cgroup_search {
	__u64 ancestors;
	__u64 found;
};

static long cgroup_turn(__u32 level, struct cgroup_search *search)
{
	struct cgroup *ancestor = NULL;
	__u64 id;

	bpf_probe_read_kernel(&ancestor, sizeof(void *), (void **)search->ancestors + level);
	id = BPF_CORE_READ(ancestor, kn, id);
	UNROLLED
	for (__u32 i = 0; i < MAX_CGROUP_FILTERS && i < config.nr_cgroups; i++) {
		if (id == control.cgroups[i]) {
			search->found = true;
			return LOOP_STOP;
		}
	}
	return LOOP_ON;
}

/* The kernel's own test is quicker, but is only for the current task. */
static __always_inline bool cgroup_in_scope(struct task_struct *task, bool is_current)
{
	struct cgroup_search search = { 0 };
	struct cgroup *cgroup;

	if (is_current) {
		UNROLLED
		for (__u32 i = 0; i < MAX_CGROUP_FILTERS && i < config.nr_cgroups; i++)
			if (bpf_current_task_under_cgroup(&ls_cgroups, i) == 1)
				return true;
		return false;
	}
	cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	search.ancestors = (__u64)cgroup + bpf_core_field_offset(struct cgroup, ancestors);
	bpf_loop(BPF_CORE_READ(cgroup, level) + 1, cgroup_turn, &search, 0);
	return ONCE(search.found);
}

static __always_inline bool scope_has_moments(void)
{
	return extra(scope.filter_cpus) || extra(scope.nr_comms) || extra(nr_cgroups);
}

/* The rest of the scope, judged when a wait begins. If that was not seen, its CPU is not known. */
static __always_inline bool task_moment_in_scope(struct task_struct *task, bool begins_now)
{
	struct comm thread = { 0 }, process = { 0 };

	if (config.scope.nr_comms) {
		read_comm(task, thread.words);
		read_comm(task->group_leader, process.words);
	}
	return scope_includes(&config.scope, config.comms,
			      begins_now ? bpf_get_smp_processor_id() : MAX_CPUS, &thread,
			      &process) &&
	       (!config.nr_cgroups || cgroup_in_scope(task, begins_now));
}

EXTRA_FUNCTION int moment_in_scope(void)
{
	return task_moment_in_scope(bpf_get_current_task_btf(), true);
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
	if (config.slot_words & KEY_WORDS_OF(numbers.cgroup))
		key->numbers.cgroup = task->cgroups->dfl_cgrp->kn->id;
	if (config.slot_words & KEY_WORDS_OF(process.comm))
		describe_task(&key->process, task->group_leader);
	else if (config.slot_words & KEY_WORDS_OF(process.ns_id))
		key->process.ns_id = process_id(task);
	if (config.slot_words & KEY_WORDS_OF(thread))
		describe_task(&key->thread, task);
}

#endif
