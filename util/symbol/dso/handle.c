#include "util/symbol/dso/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/alloc.h"

#define CHILD_STACK_BYTES 65536

static struct statx status_at(int fd, const char *path)
{
	struct statx status;

	return statx(fd, path, AT_EMPTY_PATH, STATX_MNT_ID, &status) ? (struct statx){ 0 } : status;
}

uint64_t handle_mount_of(int fd)
{
	return status_at(fd, "").stx_mnt_id;
}

/* Nobody can unmount lockstat's own root while it runs. */
bool handle_is_own_mount(uint64_t mount)
{
	return mount && mount == status_at(AT_FDCWD, "/").stx_mnt_id;
}

/*
 * Whether nothing is lost if the file system outlives its `umount` by a moment. One that writes to
 * a device is not flushed until then, and whoever unmounted it may already be copying that device.
 */
static bool can_outlive_umount(int fd)
{
	struct statx file = status_at(fd, ""), root = status_at(AT_FDCWD, "/");
	struct statfs system;

	if (file.stx_dev_major == root.stx_dev_major && file.stx_dev_minor == root.stx_dev_minor)
		return true;
	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
		system.f_type == SQUASHFS_MAGIC || system.f_type == EROFS_SUPER_MAGIC_V1);
}

/* This takes CAP_SYS_ADMIN, and fails with EINVAL for a mount of another namespace. */
static int copy_mount(int fd)
{
	return (int)syscall(SYS_open_tree, fd, "",
			    AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

struct errand {
	int namespace;
	int fd;
	int copy;
};

/* The sanitizer does not know of the stack that this runs on. */
__attribute__((no_sanitize_address)) static int run_errand(void *context)
{
	struct errand *errand = context;

	if (setns(errand->namespace, CLONE_NEWNS) == 0)
		errand->copy = copy_mount(errand->fd);
	return 0;
}

/*
 * Entering a namespace replaces a process's root and working directory, so a child does it. As
 * after vfork(), it shares lockstat's memory, and lockstat stands still until it has exited.
 */
static int copy_mount_of_process(int fd, int pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/ns/mnt", pid);
	AUTO_FREE char *stack = must_alloc(CHILD_STACK_BYTES, 1);
	struct errand errand = { open(path, O_RDONLY | O_CLOEXEC), fd, -1 };
	sigset_t all, before;
	int child;

	if (errand.namespace < 0)
		return -1;
	/* A handler must not run in the child. These calls cannot fail. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	child = clone(run_errand, stack + CHILD_STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES,
		      &errand);
	if (child > 0 && waitpid(child, NULL, __WALL) != child)
		log_verbose("cannot wait for process %d, which copied a mount", child);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(errand.namespace);
	return errand.copy;
}

/* Moves a descriptor to a private copy of its mount, where that is needed and can be done. */
static struct handle detach(int found, int pid)
{
	struct handle handle = { .fd = found, .mount = handle_mount_of(found) };
	int copy;

	handle.may_stay = handle_is_own_mount(handle.mount);
	if (handle.may_stay)
		return handle;
	copy = copy_mount(found);
	if (copy < 0 && errno == EINVAL && pid > 0)
		copy = copy_mount_of_process(found, pid);
	if (copy < 0)
		return handle;
	close(found);
	handle.fd = copy;
	handle.may_stay = can_outlive_umount(copy);
	return handle;
}

/* Closing the copy's first descriptor also takes it out of the reach of mount propagation. */
static struct handle reopen(struct handle handle, int flags)
{
	AUTO_FREE char *path = must_format("/proc/self/fd/%d", handle.fd);
	/* Only a file's owner, or root, may leave its access time alone. */
	int fd = open(path, flags | O_CLOEXEC | O_NOATIME);

	if (fd < 0 && errno == EPERM)
		fd = open(path, flags | O_CLOEXEC);
	close(handle.fd);
	handle.fd = fd;
	return handle;
}

struct handle handle_of_file(int found, int pid, struct stat *status)
{
	struct statfs system;

	if (found < 0)
		return NO_HANDLE;
	/* Reading the kernel's own files can have effects, and a lease would make open() wait. */
	if (fstat(found, status) == 0 && S_ISREG(status->st_mode) && fstatfs(found, &system) == 0 &&
	    system.f_type != SYSFS_MAGIC && system.f_type != PROC_SUPER_MAGIC)
		return reopen(detach(found, pid), O_RDONLY | O_NONBLOCK);
	close(found);
	return NO_HANDLE;
}

struct handle handle_of_directory(int found, int pid)
{
	return found < 0 ? NO_HANDLE : reopen(detach(found, pid), O_PATH | O_DIRECTORY);
}
