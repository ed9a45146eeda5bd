#include "util/live/interrupts.h"

#include "util/live/regions.h"

/* Bits of the kernel's preempt count, which BTF does not describe. */
#define SERVING_SOFTIRQ 0x00000100
#define HARDIRQ_AND_NMI 0x00ff0000
/* A kernel that has local_interrupt_disable() counts calls of it in those bits instead. */
#define HIGH_HARDIRQ_AND_NMI 0x7f000000

/* Returns 0 if it is not found. From Linux 6.2 to 6.14 it is a member of a struct. */
static uint64_t find_preempt_count(const struct peeker *peeker, uint64_t task)
{
	return regions_percpu_distance(peeker, task, "__preempt_count") ?:
		       peek_address(peeker, regions_percpu_distance(peeker, task, "pcpu_hot"),
				    "pcpu_hot", "preempt_count");
}

enum status interrupts_calibrate(struct probe *probe)
{
	struct user_control *control = probe->user_control;
	struct peeker peeker;
	enum status status;
	uint64_t task;

	if (!probe->config.user_stacks || !probe->programs[PROGRAM_LOCK_BEGIN])
		return STATUS_OK;
	status = peek_open(&peeker, probe);
	if (status)
		return status;
	task = probe_locate(probe, 0, 0).task;
	control->preempt_count = find_preempt_count(&peeker, task);
	if (!control->preempt_count)
		log_warning(
			"a wait in an interrupt may be charged to the user code that it interrupted: telling them apart needs CONFIG_FAIR_GROUP_SCHED, and per-CPU variables in BTF");
	else if (regions_percpu_distance(&peeker, task, "local_interrupt_disable_state"))
		control->interrupt_bits = SERVING_SOFTIRQ | HIGH_HARDIRQ_AND_NMI;
	else
		control->interrupt_bits = SERVING_SOFTIRQ | HARDIRQ_AND_NMI;
	peek_close(&peeker);
	return STATUS_OK;
}
