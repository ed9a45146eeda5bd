/*
 * Telling lockstat of code as it is mapped, because a short-lived process is gone from procfs
 * before its stacks are looked at.
 */
#ifndef BPF_FEEDS_MAPPINGS_BPF_H
#define BPF_FEEDS_MAPPINGS_BPF_H

#include "bpf/stacks/user_stack.bpf.h"

#define PROT_EXEC     0x4
#define MAP_FIXED     0x10
#define MAP_ANONYMOUS 0x20
#define MAX_ERRNO     4095
#define PATH_DEPTH    128

/* A thread in scope may run code that any other thread of its process maps. */
static __always_inline bool mappings_matter(struct task_struct *task)
{
	return ((FULL_PROBE && uses_source(SOURCE_FUTEX)) || extra(user_stacks)) &&
	       (config.task_scope == SCOPE_THREADS || task_in_scope(task));
}

static __always_inline void *reserve_for_maps(__u32 size, int *offset)
{
	void *record;

	*offset = ring_reserve(size, RING_BYTES);
	record = ring_record(*offset);
	if (!record)
		__sync_fetch_and_add(&ring_control.dropped_maps, 1);
	return record;
}

/* Adds one name to the path, or crosses one mount, on the way up to the process's own root. */
static long path_turn(__u32 turn __attribute__((unused)), const int *offset)
{
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	struct map_record *record = ring_record(*offset);
	struct dentry *dentry, *parent;
	struct vfsmount *visible;
	struct mount *mount;
	__u64 used;
	long length;

	if (!record || !record->dentry)
		return LOOP_STOP;
	dentry = (struct dentry *)record->dentry;
	visible = (struct vfsmount *)record->mount;
	mount = (struct mount *)(record->mount - bpf_core_field_offset(struct mount, mnt));

	if (dentry == BPF_CORE_READ(fs, root.dentry) && visible == BPF_CORE_READ(fs, root.mnt)) {
		record->dentry = 0;
	} else if (dentry == BPF_CORE_READ(visible, mnt_root)) {
		struct mount *below = BPF_CORE_READ(mount, mnt_parent);

		record->dentry = below == mount ? 0 : (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		record->mount = (__u64)below + bpf_core_field_offset(struct mount, mnt);
	} else {
		used = ONCE(record->path_used);
		if (used >= PATH_BYTES)
			return LOOP_STOP;
		length = bpf_probe_read_kernel_str(record->path + used, NAME_BYTES,
						   BPF_CORE_READ(dentry, d_name.name));
		if (length <= 0)
			return LOOP_STOP;
		record->path_used += length;
		parent = BPF_CORE_READ(dentry, d_parent);
		record->dentry = parent == dentry ? 0 : (__u64)parent;
	}
	return LOOP_ON;
}

/* `file` is the address of a struct file, or 0 to say that the range holds no file's code now. */
EXTRA_FUNCTION int send_mapping(__u64 file_address, __u64 start, __u64 end, __u64 file_offset)
{
	struct file *file = (struct file *)file_address;
	__u32 size =
		file ? sizeof(struct map_record) : __builtin_offsetof(struct map_record, offset);
	int offset;
	struct map_record *record = reserve_for_maps(size, &offset);

	if (!record)
		return 0;
	record->start = start;
	record->end = end;
	if (file) {
		record->inode = BPF_CORE_READ(file, f_inode, i_ino);
		record->size = BPF_CORE_READ(file, f_inode, i_size);
		record->device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
		record->offset = file_offset;
		record->time = bpf_ktime_get_ns();
		record->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
		record->mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
		bpf_loop(PATH_DEPTH, path_turn, &offset, 0);
	}
	ring_commit(&record->head, bpf_get_current_task_btf(), RECORD_MAP, size);
	return 0;
}

static __always_inline __u64 file_of_descriptor(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 file = 0;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline __u64 page_end(__u64 start, __u64 length)
{
	return (start + length + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1ULL);
}

static __always_inline void after_mmap(struct task_struct *task, struct pt_regs *regs, __u64 start)
{
	bool is_code = regs->ARGUMENT_3 & PROT_EXEC && !(regs->ARGUMENT_4 & MAP_ANONYMOUS);

	if (start < -(__u64)MAX_ERRNO && (is_code || regs->ARGUMENT_4 & MAP_FIXED))
		send_mapping(is_code ? file_of_descriptor(task, regs->ARGUMENT_5) : 0, start,
			     page_end(start, regs->ARGUMENT_2), regs->ARGUMENT_6);
}

static __always_inline void after_munmap(struct pt_regs *regs, long result)
{
	if (result == 0)
		send_mapping(0, regs->ARGUMENT_1, page_end(regs->ARGUMENT_1, regs->ARGUMENT_2), 0);
}

struct found_mapping {
	__u64 file;
	__u64 start;
	__u64 end;
	__u64 offset;
	__u64 flags;
};

static long note_mapping(struct task_struct *task __attribute__((unused)),
			 struct vm_area_struct *area, struct found_mapping *found)
{
	*found =
		(struct found_mapping){ (__u64)BPF_CORE_READ(area, vm_file), area->vm_start,
					area->vm_end, area->vm_pgoff * PAGE_BYTES, area->vm_flags };
	return 0;
}

static __always_inline void send_process(struct task_struct *task, enum record_kind kind)
{
	int offset;
	struct process_record *record = reserve_for_maps(sizeof(*record), &offset);

	if (!record)
		return;
	record->vdso = (__u64)BPF_CORE_READ(task, mm, context.vdso);
	record->parent = bpf_get_current_task_btf()->tgid;
	ring_commit(&record->head, task, kind, sizeof(*record));
}

/* The kernel maps the program and its interpreter itself, and starts at the interpreter. */
static __always_inline void after_exec(struct task_struct *task)
{
	struct found_mapping program = { 0 }, first = { 0 };

	send_process(task, RECORD_EXEC);
	/* This only tries for the lock, which someone reading procfs may have. */
	if (bpf_find_vma(task, task->mm->start_code, note_mapping, &program, 0) ||
	    bpf_find_vma(task, user_registers(task)->INSTRUCTION_POINTER, note_mapping, &first,
			 0)) {
		__sync_fetch_and_add(&ring_control.dropped_maps, 1);
		return;
	}
	/* On overlayfs, the mapping's own file is the one underneath, with another path. */
	send_mapping((__u64)BPF_CORE_READ(task, mm, exe_file), program.start,
		     page_end(task->mm->end_code, 0), program.offset);
	if (first.file != program.file)
		send_mapping(first.file, first.start, first.end, first.offset);
}

#endif
