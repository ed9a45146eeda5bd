/* Sending lockstat a file's path and identity. */
#ifndef BPF_FEEDS_PATHS_BPF_H
#define BPF_FEEDS_PATHS_BPF_H

#include "bpf/core/ring.bpf.h"

#define PATH_DEPTH 128

struct path_walk {
	__u64 fs;
	int offset;
};

/* Adds one name to the path, or crosses one mount, on the way up to the process's own root. */
static long path_turn(__u32 turn __attribute__((unused)), const struct path_walk *walk)
{
	struct map_record *record = ring_record(walk->offset);
	struct fs_struct *fs = (struct fs_struct *)walk->fs;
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

/* Fills in the map_record at that offset of the ring, from a struct file and an fs_struct. */
EXTRA_FUNCTION int describe_file(int offset, __u64 file_address, __u64 fs)
{
	struct file *file = (struct file *)file_address;
	struct map_record *record = ring_record(offset);
	struct path_walk walk = { fs, offset };

	if (!record)
		return 0;
	record->inode = BPF_CORE_READ(file, f_inode, i_ino);
	record->size = BPF_CORE_READ(file, f_inode, i_size);
	record->device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	record->time = bpf_ktime_get_ns();
	record->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	record->mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
	bpf_loop(PATH_DEPTH, path_turn, &walk, 0);
	return 0;
}

#endif
