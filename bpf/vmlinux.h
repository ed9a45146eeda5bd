/*
 * The few kernel types that the probes use, with only the fields in use. libbpf relocates every
 * access against the running kernel's BTF, so order and omissions here do not matter.
 */
#ifndef __VMLINUX_H__ /* libbpf's headers look for this name */
#define __VMLINUX_H__

#include <stdbool.h>

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;

/* Named by the helper prototypes in <bpf/bpf_helper_defs.h>. */
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u64 __be64;
typedef __u32 __wsum;

/* From the BPF system call's interface, which never changes. */
enum {
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_CGROUP_ARRAY = 8,
	BPF_F_MMAPABLE = 1 << 10,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct restart_block {
	void *fn;
};

struct task_struct {
	struct restart_block restart_block;
	void *stack;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
};

#pragma clang attribute pop

#endif
