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
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_CGROUP_ARRAY = 8,
	BPF_F_MMAPABLE = 1 << 10,
};

#ifdef __bpf__ /* in the unit tests, these are the fake kernel's own types */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

enum pageflags {
	PG_locked,
	PG_uptodate,
};

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_node {
	struct hlist_node *next;
};

struct xa_node {
	unsigned char shift;
	void *slots[64];
};

struct idr {
	struct {
		void *xa_head;
	} idr_rt;
};

struct pid_namespace {
	struct idr idr;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct {
		struct hlist_node *first;
	} tasks[1];
	struct upid numbers[1];
};

struct restart_block {
	void *fn;
	struct {
		void *uaddr;
		__u32 flags;
	} futex;
};

struct kern_ipc_perm {
	int id;
};

struct sem {
	struct pid *sempid;
};

struct sem_array {
	struct kern_ipc_perm sem_perm;
	int sem_nsems;
	struct sem sems[1];
};

struct ipc_namespace {
	struct {
		struct idr ipcs_idr;
	} ids[1];
};

struct time_namespace {
	struct {
		struct {
			long long tv_sec;
			long tv_nsec;
		} monotonic;
	} offsets;
};

struct nsproxy {
	struct ipc_namespace *ipc_ns;
	struct time_namespace *time_ns;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup *ancestors[1];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct inode *f_inode;
	struct path f_path;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
	struct {
		struct {
			int counter;
		} refs;
	} vm_refcnt;
};

/* Of each of these, only where its fields lie is used. */
struct mutex {
	struct {
		long counter;
	} owner;
};

struct rt_mutex_base {
	struct task_struct *owner;
};

struct rw_semaphore {
	struct {
		long counter;
	} count, owner;
};

struct rw_semaphore___rt {
	struct {
		struct rt_mutex_base rtmutex;
	} rwbase;
};

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	unsigned int flags;
	void *private;
	void *func;
	struct list_head entry;
};

struct wait_page_queue {
	void *folio;
	int bit_nr;
	struct wait_queue_entry wait;
};

struct wait_bit_queue_entry {
	struct {
		void *flags;
		int bit_nr;
	} key;
	struct wait_queue_entry wq_entry;
};

struct buffer_head {
	unsigned long b_size;
};

struct rcuwait {
	struct task_struct *task;
};

struct percpu_rw_semaphore {
	struct {
		int gp_state;
		int gp_count;
		struct wait_queue_head gp_wait;
	} rss;
	struct rcuwait writer;
	struct wait_queue_head waiters;
	struct {
		int counter;
	} block;
};

struct in6_addr {
	__u8 unused[16];
};

struct sock {
	struct {
		__u32 skc_daddr, skc_rcv_saddr;
		__u16 skc_dport, skc_num, skc_family;
		struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	} __sk_common;
	struct {
		struct wait_queue_head wq;
	} sk_lock;
	__u16 sk_protocol;
	void *sk_prot_creator, *sk_state_change, *sk_data_ready, *sk_write_space, *sk_error_report;
};

/* Since Linux 6.9 these members are in a struct at the start, under other names. */
struct file_lock {
	struct {
		void *flc_blocker, *flc_owner, *flc_file;
		int flc_pid;
		struct list_head flc_blocked_member;
		struct wait_queue_head flc_wait;
	} c;
};

struct file_lock___flat {
	void *fl_blocker, *fl_owner, *fl_file;
	int fl_pid;
	struct list_head fl_blocked_member;
	struct wait_queue_head fl_wait;
};

struct mm_struct {
	struct {
		void *ma_root;
	} mm_mt;
	struct rcuwait vma_writer_wait;
	struct rw_semaphore mmap_lock;
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_stack;
	struct file *exe_file;
	struct {
		void *vdso;
	} context;
};

struct sigpending {
	struct {
		unsigned long sig[1];
	} signal;
};

struct signal_struct {
	struct sigpending shared_pending;
	struct {
		int counter;
	} live;
};

/* The build has this include one of the files in bpf/arch/. */
#include "port.bpf.h"

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long last_arrival;
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	struct restart_block restart_block;
	void *stack;
	int on_cpu;
	struct sched_entity se;
	struct sched_info sched_info;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	int exit_state;
	unsigned int in_iowait;
	unsigned int frozen;
	void *pi_blocked_on;
	struct nsproxy *nsproxy;
	struct sigpending pending;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
	char comm[16];
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	struct css_set *cgroups;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif

#endif
