#include "util/symbol/dso/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/base/clock.h"

#define USUAL_DESCRIPTOR_LIMIT 1024
#define MAX_OPEN_FILES	       4096

/* The ways to a mapped file, from the surest down. */
enum route {
	BY_MAPPING,
	BY_PROCESS_ROOT,
	BY_KEPT_ROOT,
	BY_OWN_ROOT,
	NR_ROUTES,
};

void files_init(struct files *files)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		limit.rlim_cur = USUAL_DESCRIPTOR_LIMIT;
	*files = (struct files){ .budget = MIN(limit.rlim_cur / 2 + 1, MAX_OPEN_FILES) };
	/* Without these two, file_begin() fails and no file has names. */
	files->blank = open("/", O_PATH | O_CLOEXEC);
	files->window = open("/", O_PATH | O_CLOEXEC);
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

static void free_file(void *item)
{
	struct file *file = item;

	close_if_open(file->fd);
	free((void *)file->origin.path);
	free(file->memory);
	free(file);
}

void files_free(struct files *files)
{
	set_free(&files->all, free_file);
	vec_free(&files->open);
	vec_for_each(root, &files->roots)
		close(root->fd);
	vec_free(&files->roots);
	close_if_open(files->window);
	close_if_open(files->blank);
}

int open_if_regular(int handle, struct stat *status)
{
	AUTO_FREE char *path = must_format("/proc/self/fd/%d", handle);
	struct statfs system;
	int fd = -1;

	/* Reading the kernel's own files can have effects, and a lease would make open() wait. */
	if (handle >= 0 && fstat(handle, status) == 0 && S_ISREG(status->st_mode) &&
	    fstatfs(handle, &system) == 0 && system.f_type != SYSFS_MAGIC &&
	    system.f_type != PROC_SUPER_MAGIC)
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close_if_open(handle);
	return fd;
}

/* ctime is left out, since deleting or renaming a file changes it. */
static bool same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       clock_ns_of(a->st_mtim) == clock_ns_of(b->st_mtim);
}

/* Once a file is closed its inode can go to another, whose mtime an installer may have set. */
static bool has_status(const void *item, const void *key)
{
	const struct file *file = item;
	const struct stat *status = key;

	return same_contents(&file->status, status) &&
	       (file->fd >= 0 || clock_ns_of(file->status.st_ctim) == clock_ns_of(status->st_ctim));
}

static uint64_t hash_inode(uint64_t device, uint64_t inode)
{
	return hash_number(hash_number(0, device), inode);
}

/* Most files are never parsed, and a deleted one can hardly be had again. */
static bool closes_before(const struct file *a, const struct file *b)
{
	return (COMPARE(a->deleted, b->deleted)		?:
			COMPARE(!!a->image, !!b->image) ?:
							  COMPARE(a->last_use, b->last_use)) < 0;
}

static void make_room(struct files *files)
{
	while (files->open.nr >= files->budget) {
		struct file **first = files->open.items, *file;
		struct stat now;

		vec_for_each(other, &files->open)
			if (closes_before(*other, *first))
				first = other;
		file = *first;
		if (fstat(file->fd, &now) == 0) {
			file->status.st_ctim = now.st_ctim;
			if (!now.st_nlink && !file->deleted) {
				file->deleted = true;
				continue;
			}
		}
		close(file->fd);
		file->fd = -1;
		*first = files->open.items[--files->open.nr];
	}
}

static struct file *add_file(struct files *files, const struct stat *status)
{
	struct file *file = must_alloc(1, sizeof(*file));

	*file = (struct file){ .files = files, .status = *status, .root = -1, .fd = -1 };
	set_add(&files->all, hash_inode(status->st_dev, status->st_ino), file);
	return file;
}

/* Returns the file that stat() has just found at a path, open. */
static struct file *hold(struct files *files, const char *path, const struct stat *status)
{
	struct file *file = set_find(&files->all, hash_inode(status->st_dev, status->st_ino),
				     has_status, status);

	if (!file || file->fd < 0) {
		struct stat opened;
		int fd = open_if_regular(open(path, O_PATH | O_CLOEXEC), &opened);

		if (fd < 0 || !same_contents(status, &opened)) {
			close_if_open(fd);
			return NULL;
		}
		make_room(files);
		file = file ?: add_file(files, status);
		file->fd = fd;
		file->lost = false;
		vec_push(&files->open, file);
	}
	file->last_use = ++files->uses;
	return file;
}

static bool find_regular(const char *path, struct stat *status)
{
	return path && stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size > 0;
}

/* NULL if there is no such route. */
static char *path_by(enum route route, const struct mapped_file *mapped, int root)
{
	if (route == BY_MAPPING && mapped->pid > 0 && mapped->end)
		return must_format("/proc/%d/map_files/%llx-%llx", mapped->pid,
				   (unsigned long long)mapped->start,
				   (unsigned long long)mapped->end);
	if (mapped->path[0] != '/')
		return NULL;
	if (route == BY_PROCESS_ROOT && mapped->pid > 0)
		return must_format("/proc/%d/root%s", mapped->pid, mapped->path);
	if (route == BY_KEPT_ROOT && root >= 0)
		return must_format("/proc/self/fd/%d%s", root, mapped->path);
	return route == BY_OWN_ROOT ? must_strdup(mapped->path) : NULL;
}

/* On overlayfs and btrfs, stat() gives another device than the mapping has. */
static bool is_mapped(enum route route, const struct mapped_file *mapped, const struct stat *status)
{
	if ((mapped->inode && mapped->inode != status->st_ino) ||
	    (mapped->size && mapped->size != (uint64_t)status->st_size))
		return false;
	if (route != BY_MAPPING && mapped->mapped_at &&
	    clock_ns_of(status->st_ctim) > mapped->mapped_at)
		return false;
	return route != BY_OWN_ROOT || (mapped->inode && mapped->device == status->st_dev);
}

static bool is_held_for(const void *item, const void *key)
{
	const struct file *file = item;
	struct stat now;

	return file->fd >= 0 && is_mapped(BY_OWN_ROOT, key, &file->status) &&
	       fstat(file->fd, &now) == 0 && same_contents(&file->status, &now);
}

/* A container's debug files are wanted after its processes have gone. */
static int keep_root(struct files *files, int pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/root", pid);
	struct stat status;
	int fd;

	if (pid <= 0 || stat(path, &status))
		return -1;
	vec_for_each(root, &files->roots)
		if (root->device == status.st_dev && root->inode == status.st_ino)
			return root->fd;
	if (files->roots.nr > files->budget / 8)
		return -1;
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		vec_push(&files->roots, (struct root){ status.st_dev, status.st_ino, fd });
	return fd;
}

static void set_origin(struct file *file, const struct mapped_file *origin)
{
	const char *path = must_strdup(origin->path);

	free((void *)file->origin.path);
	file->origin = *origin;
	file->origin.path = path;
	if (file->root < 0)
		file->root = keep_root(file->files, origin->pid);
}

struct file *files_get_mapped(struct files *files, const struct mapped_file *mapped)
{
	for (enum route route = 0; route < NR_ROUTES; route++) {
		AUTO_FREE char *path = path_by(route, mapped, -1);
		struct stat status;
		struct file *file;

		if (!find_regular(path, &status) || !is_mapped(route, mapped, &status))
			continue;
		file = hold(files, path, &status);
		if (file) {
			set_origin(file, mapped);
			return file;
		}
	}
	/* Both the process and the path have gone, but another process may have led to the file. */
	return set_find(&files->all, hash_inode(mapped->device, mapped->inode), is_held_for,
			mapped);
}

struct file *files_get_path(struct files *files, const char *path)
{
	struct stat status;
	struct file *file = find_regular(path, &status) ? hold(files, path, &status) : NULL;

	if (file && !file->origin.path)
		set_origin(file, &(struct mapped_file){ .path = path });
	return file;
}

struct file *files_add_memory(struct files *files, const void *bytes, size_t size)
{
	struct file *file = add_file(files, &(struct stat){ .st_size = (off_t)size });

	file->memory = must_copy(bytes, size);
	set_origin(file, &(struct mapped_file){ .path = "" });
	return file;
}

static bool ensure_open(struct file *file)
{
	for (enum route route = 0; route < NR_ROUTES && file->fd < 0 && !file->lost; route++) {
		AUTO_FREE char *path = path_by(route, &file->origin, file->root);
		struct stat status;

		if (!find_regular(path, &status))
			continue;
		/* The mapping has kept the inode from going to another file. */
		if (route == BY_MAPPING && same_contents(&file->status, &status))
			file->status.st_ctim = status.st_ctim;
		if (has_status(file, &status))
			hold(file->files, path, &status);
	}
	file->last_use = ++file->files->uses;
	file->lost = file->fd < 0;
	return !file->lost;
}

static bool is_unchanged(const struct file *file)
{
	struct stat now;

	return fstat(file->fd, &now) == 0 && same_contents(&file->status, &now);
}

bool file_begin(struct file *file)
{
	return file->memory || (ensure_open(file) && is_unchanged(file) &&
				dup3(file->fd, file->files->window, O_CLOEXEC) >= 0);
}

bool file_end(struct file *file)
{
	return file->memory || (dup3(file->files->blank, file->files->window, O_CLOEXEC) >= 0 &&
				is_unchanged(file));
}

bool file_read_at(struct file *file, uint64_t offset, void *bytes, size_t size)
{
	uint64_t length = (uint64_t)file->status.st_size;

	if (offset > length || size > length - offset)
		return false;
	if (file->memory) {
		memcpy(bytes, (char *)file->memory + offset, size);
		return true;
	}
	return ensure_open(file) &&
	       TEMP_FAILURE_RETRY(pread(file->fd, bytes, size, (off_t)offset)) == (ssize_t)size &&
	       is_unchanged(file);
}
