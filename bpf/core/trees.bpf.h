/*
 * Looking things up in the kernel's own trees. Its helpers for this take locks, or came after
 * Linux 6.1. A tree may change during a walk, so each result is checked against what was asked for.
 */
#ifndef BPF_CORE_TREES_BPF_H
#define BPF_CORE_TREES_BPF_H

#include "bpf/core/scope.bpf.h"

#define VM_EXEC	    0x04
#define VM_MAYSHARE 0x80

/* A node of a maple tree is its parent, its pivots and then its slots. A pointer has its type. */
#define MAPLE_LEAF	 1
#define MAPLE_WITH_GAPS	 3
#define MAPLE_TYPE(node) ((node) >> 3 & 15)
#define MAPLE_PIVOTS	 15
#define MAPLE_GAP_PIVOTS 9
#define PIVOTS_A_READ	 5 /* all of a program's frames together have 512 bytes */
#define MAPLE_DEPTH	 10

#define XARRAY_SLOTS 64
#define XARRAY_DEPTH 4

/* One mapping of a process. */
struct area {
	__u64 start;
	__u64 last; /* its last byte, or that of the gap where there is no mapping */
	__u64 file;
	__u64 first_page; /* in that file */
	__u64 flags;
};

/* Goes from a node to its slot for that address, and narrows area->last to that slot's. */
EXTRA_FUNCTION int maple_step(struct area *area, __u64 address)
{
	__u64 pivots[PIVOTS_A_READ], node, nr, i;

	if (!area)
		return 0;
	nr = MAPLE_TYPE(area->start) == MAPLE_WITH_GAPS ? MAPLE_GAP_PIVOTS : MAPLE_PIVOTS;
	node = area->start & ~255ULL;
	UNROLLED
	for (i = 0; i < MAPLE_PIVOTS; i++) {
		if (i % PIVOTS_A_READ == 0)
			bpf_probe_read_kernel(pivots, sizeof(pivots), (void *)(node + (1 + i) * 8));
		if (i >= opaque(nr) || (i && !pivots[i % PIVOTS_A_READ]))
			break;
		if (pivots[i % PIVOTS_A_READ] >= address) {
			area->last = pivots[i % PIVOTS_A_READ];
			break;
		}
	}
	area->start = word_at(node + (1 + nr + i) * 8);
	return 0;
}

/* Returns whether anything is mapped at that address. */
EXTRA_FUNCTION int find_area(struct area *area, __u64 mm, __u64 address)
{
	struct vm_area_struct *found;

	if (!area)
		return false;
	/* Until it is found, the start holds the node that the walk has reached. */
	*area = (struct area){ .start = word_at(MEMBER_AT(mm, struct mm_struct, mm_mt.ma_root)),
			       .last = ~0ULL };
	UNROLLED
	for (int depth = 0; depth < MAPLE_DEPTH; depth++) {
		__u64 type = MAPLE_TYPE(ONCE(area->start));

		maple_step(area, address);
		if (type <= MAPLE_LEAF)
			break;
	}
	found = (struct vm_area_struct *)area->start;
	if (!found || (__u64)BPF_CORE_READ(found, vm_mm) != mm)
		return false;
	*area = (struct area){ BPF_CORE_READ(found, vm_start), BPF_CORE_READ(found, vm_end) - 1,
			       (__u64)BPF_CORE_READ(found, vm_file), BPF_CORE_READ(found, vm_pgoff),
			       BPF_CORE_READ(found, vm_flags) };
	return area->start <= address && address <= area->last;
}

/* What the struct idr at that address has under a number below 2^24, or under one like it. */
static __always_inline __u64 idr_entry(__u64 idr, __u32 number)
{
	__u64 entry = word_at(MEMBER_AT(idr, struct idr, idr_rt.xa_head));

	UNROLLED
	for (int depth = 0; depth < XARRAY_DEPTH; depth++) {
		__u32 shift;

		/* A pointer to a node has 2 added. */
		if (opaque(entry & 3) != 2)
			break;
		shift = int_at(MEMBER_AT(entry - 2, struct xa_node, shift));
		entry = word_at(MEMBER_AT(entry - 2, struct xa_node, slots) +
				(number >> shift % 32) % XARRAY_SLOTS * 8ULL);
	}
	return entry;
}

/* The address of the task that has that struct pid, or 0. */
static __always_inline __u64 task_of_pid(__u64 pid)
{
	__u64 link = pid ? word_at(MEMBER_AT(pid, struct pid, tasks)) : 0;

	return link ? STRUCT_OF(link, struct task_struct, pid_links) : 0;
}

/* The task with that id, in the PID namespace that another struct pid has at that level; or 0. */
static __always_inline __u64 task_of_id(struct pid *beside, __u32 level, __u32 id)
{
	__u64 ns = 0, found_ns = 0, pid;
	__s32 found = 0;

	if (!id || read_upid(beside, level, &found, &ns))
		return 0;
	pid = idr_entry(MEMBER_AT(ns, struct pid_namespace, idr), id);
	if (!pid || read_upid((struct pid *)pid, level, &found, &found_ns))
		return 0;
	return (__u32)found == id && found_ns == ns ? task_of_pid(pid) : 0;
}

/* The address of the struct file that a task has open under that number, or 0. */
static __always_inline __u64 file_of_descriptor(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);

	return fd < BPF_CORE_READ(table, max_fds) ?
		       word_at((__u64)(BPF_CORE_READ(table, fd) + fd)) :
		       0;
}

#endif
