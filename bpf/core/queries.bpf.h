/* Programs that are never attached: lockstat runs them to ask something of the kernel. */
#ifndef BPF_CORE_QUERIES_BPF_H
#define BPF_CORE_QUERIES_BPF_H

#include "bpf/locks/holders.bpf.h"
#include "bpf/locks/origin.bpf.h"

/* How far the task's clock is ahead of the one that the handlers read. */
static __always_inline __u64 clock_offset(struct task_struct *task)
{
	struct time_namespace *ns = BPF_CORE_READ(task, nsproxy, time_ns);

	if (!bpf_core_field_exists(struct time_namespace, offsets))
		return 0;
	return BPF_CORE_READ(ns, offsets.monotonic.tv_sec) * 1000000000ULL +
	       BPF_CORE_READ(ns, offsets.monotonic.tv_nsec);
}

/* Learns, from lockstat's own task, what the handlers compare with. */
SEC("raw_tp")
int ls_set_up(void *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 boot, now;
	__s32 nr;

	control.own_task = bpf_get_current_task();
	control.own_stack = (__u64)BPF_CORE_READ(task, stack);
	control.stack_size =
		address_of((void *)bpf_task_pt_regs(task), &control.peeked) - control.own_stack;
	control.known_function = (__u64)BPF_CORE_READ(task, restart_block.fn);
	control.clock_offset = clock_offset(task);
	/* In this order, the two clocks differ by nothing unless the machine has been suspended. */
	boot = bpf_ktime_get_boot_ns();
	now = bpf_ktime_get_ns();
	control.boot_ahead = boot > now ? boot - now : 0;
	control.ns_level = BPF_CORE_READ(pid, level);
	return (int)read_upid(pid, control.ns_level, &nr, &control.ns);
}

/* Reads ctx[1] bytes, at most 8, of the kernel at ctx[0]. */
SEC("raw_tp")
int ls_peek(const __u64 *ctx)
{
	__u64 size = ctx[1];

	control.peeked = 0;
	return size > 8 ? -1 : (int)bpf_probe_read_kernel(&control.peeked, size, (void *)ctx[0]);
}

/* Looks up control.symbol, which takes far less time than reading all of kallsyms. */
SEC("syscall")
int ls_find_symbol(void *ctx __attribute__((unused)))
{
	__u64 address = 0;
	long error = bpf_kallsyms_lookup_name(control.symbol, sizeof(control.symbol), 0, &address);

	control.peeked = address;
	return (int)error;
}

/* Fills in `location` for the address ctx[0] and the CPU ctx[1]. */
SEC("raw_tp")
int ls_locate(const __u64 *ctx)
{
	struct cpu_state *cpu = element(&ls_cpus, 0);
	__u32 first = 0;

	location.percpu = (__u64)bpf_map_lookup_percpu_elem(&ls_percpu, &first, ctx[1]);
	location.origin = (struct lock_origin){ 0 };
	if (cpu)
		find_in_slab(cpu, &location.origin, ctx[0]);
	return 0;
}

#if FULL_PROBE
/* Tells who holds the lock at ctx[0], of type ctx[1], now. */
SEC("raw_tp")
int ls_find_owner(const __u64 *ctx)
{
	__u64 owner = owner_of(ctx[0], ctx[1]);
	struct task_struct *task = (struct task_struct *)owner;

	describe_owner(&control.found_owner, owner);
	control.peeked = owner > HELD_BY_READERS && BPF_CORE_READ(task, __state);
	return 0;
}

/* Sends what the holder of such a lock is doing, for a wait that began before the run. */
SEC("raw_tp")
int ls_send_owner(const __u64 *ctx)
{
	return send_owner(element(&ls_cpus, 0), ctx[0], ctx[1]);
}
#endif

#endif
