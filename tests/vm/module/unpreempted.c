// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the handlers of these tracepoints from being preempted, as kernels before 7.0 did, and as
 * no boot option of 7.2 can. Without it, the fault that tests/live/test_preemption.py shows would
 * now and then fail any other test of user locks in that guest.
 */
#include <linux/module.h>
#include <linux/tracepoint.h>

static const char *const names[] = { "sys_enter", "sys_exit", "task_newtask", "sched_process_exec",
				     "sched_process_exit" };
static struct tracepoint *found[ARRAY_SIZE(names)];
static DEFINE_PER_CPU(bool, held);

static void before_handlers(void *unused)
{
	preempt_disable();
	this_cpu_write(held, true);
}

/* This one is attached first and detached last, so it can run without the other. */
static void after_handlers(void *unused)
{
	if (this_cpu_xchg(held, false))
		preempt_enable();
}

static void look_at(struct tracepoint *tracepoint, void *unused)
{
	int i = match_string(names, ARRAY_SIZE(names), tracepoint->name);

	if (i >= 0)
		found[i] = tracepoint;
}

static int __init unpreempted_init(void)
{
	for_each_kernel_tracepoint(look_at, NULL);
	for (int i = 0; i < ARRAY_SIZE(names); i++)
		BUG_ON(!found[i] ||
		       tracepoint_probe_register_prio(found[i], after_handlers, NULL, 0) ||
		       tracepoint_probe_register_prio(found[i], before_handlers, NULL, INT_MAX));
	return 0;
}

static void __exit unpreempted_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		tracepoint_probe_unregister(found[i], before_handlers, NULL);
		tracepoint_probe_unregister(found[i], after_handlers, NULL);
	}
	tracepoint_synchronize_unregister();
}

module_init(unpreempted_init);
module_exit(unpreempted_exit);
MODULE_DESCRIPTION("Tracepoint handlers that are not preempted, for lockstat's tests");
MODULE_LICENSE("GPL");
