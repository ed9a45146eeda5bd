#include "util/symbol/dso/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"

#define USUAL_DESCRIPTOR_LIMIT 1024
#define MAX_OPEN_FILES	       4096

/* The ways to a mapped file, in the order in which they are tried. */
enum route {
	BY_MAPPING,
	BY_PROCESS_ROOT,
	BY_OWN_ROOT,
	BY_SHORTENED_MAPPING, /* as sure as the first, but it has to list all the process's mappings
			       */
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

static void free_file(void *item)
{
	struct file *file = item;

	file_close(file);
	free((void *)file->origin.path);
	free(file->memory);
	free(file);
}

void files_free(struct files *files)
{
	set_free(&files->all, free_file);
	vec_free(&files->open);
	vec_free(&files->roots);
	close_if_open(&files->window);
	close_if_open(&files->blank);
}

static bool is_open(const struct file *file)
{
	return file->handle.fd >= 0;
}

static void leave_root(struct file *file)
{
	struct root *root = file->root;

	file->root = NULL;
	if (!root || --root->nr_files)
		return;
	vec_drop(&file->files->roots, root);
	close_if_open(&root->handle.fd);
	free(root);
}

void file_close(struct file *file)
{
	struct stat now;

	if (!is_open(file))
		return;
	if (fstat(file->handle.fd, &now) == 0)
		file->status.st_ctim = now.st_ctim;
	close_if_open(&file->handle.fd);
	leave_root(file);
	vec_drop(&file->files->open, file);
}

/* ctime is left out, since deleting or renaming a file changes it. */
static bool same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       clock_ns_of(a->st_mtim) == clock_ns_of(b->st_mtim);
}

static bool is_unchanged(const struct file *file)
{
	struct stat now;

	return fstat(file->handle.fd, &now) == 0 && same_contents(&file->status, &now);
}

/* Once a file is closed its inode can go to another, whose mtime an installer may have set. */
static bool has_status(const void *item, const void *key)
{
	const struct file *file = item;
	const struct stat *status = key;

	return same_contents(&file->status, status) &&
	       (is_open(file) || clock_ns_of(file->status.st_ctim) == clock_ns_of(status->st_ctim));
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
		struct file *first = files->open.items[0];
		struct stat now;

		vec_for_each(other, &files->open)
			if (closes_before(*other, first))
				first = *other;
		if (!first->deleted && fstat(first->handle.fd, &now) == 0 && !now.st_nlink)
			first->deleted = true;
		else
			file_close(first);
	}
}

static struct file *add_file(struct files *files, const struct stat *status)
{
	struct file *file = must_alloc(1, sizeof(*file));

	*file = (struct file){ .files = files, .status = *status, .handle = NO_HANDLE };
	set_add(&files->all, hash_inode(status->st_dev, status->st_ino), file);
	return file;
}

/* Opens what stat() has just found at a path, as `file` or, if that is NULL, as a new one. */
static struct file *open_file(struct files *files, struct file *file, const char *path, int pid,
			      const struct stat *status)
{
	struct stat opened;
	struct handle handle = handle_of_file(open(path, O_PATH | O_CLOEXEC), pid, &opened);

	if (handle.fd < 0 || !same_contents(status, &opened)) {
		close_if_open(&handle.fd);
		return NULL;
	}
	make_room(files);
	file = file ?: add_file(files, status);
	file->handle = handle;
	files->must_close_some |= !handle.may_stay;
	vec_push(&files->open, file);
	return file;
}

/* Returns the file that stat() has just found at a path: open, unless it has been read already. */
static struct file *hold(struct files *files, const char *path, int pid, const struct stat *status)
{
	struct file *file = set_find(&files->all, hash_inode(status->st_dev, status->st_ino),
				     has_status, status);

	if (!file || !(is_open(file) || file->read_ahead))
		file = open_file(files, file, path, pid, status);
	if (file) {
		file->lost = false;
		file->unmapped_since = 0;
		file->last_use = ++files->uses;
	}
	return file;
}

static bool find_regular(const char *path, struct stat *status)
{
	return path && stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size > 0;
}

static bool is_by_mapping(enum route route)
{
	return route == BY_MAPPING || route == BY_SHORTENED_MAPPING;
}

/* Where a library starts with its code, as on arm64, the dynamic linker maps it all and then cuts
 * it. */
static char *mapping_that_starts_alike(const struct mapped_file *mapped)
{
	AUTO_FREE char *pattern = must_format("/proc/%d/map_files/%llx-*", mapped->pid,
					      (unsigned long long)mapped->start);
	glob_t found;
	char *path =
		glob(pattern, GLOB_NOSORT, NULL, &found) ? NULL : must_strdup(found.gl_pathv[0]);

	globfree(&found);
	return path;
}

/* NULL if there is no such route. */
static char *path_by(enum route route, const struct mapped_file *mapped)
{
	if (route == BY_MAPPING && mapped->pid > 0 && mapped->end)
		return must_format("/proc/%d/map_files/%llx-%llx", mapped->pid,
				   (unsigned long long)mapped->start,
				   (unsigned long long)mapped->end);
	if (route == BY_SHORTENED_MAPPING && mapped->pid > 0 && mapped->end)
		return mapping_that_starts_alike(mapped);
	if (mapped->path[0] != '/')
		return NULL;
	if (route == BY_PROCESS_ROOT && mapped->pid > 0)
		return must_format("/proc/%d/root%s", mapped->pid, mapped->path);
	return route == BY_OWN_ROOT ? must_strdup(mapped->path) : NULL;
}

/* On overlayfs and btrfs, stat() gives another device than the mapping has. */
static bool is_mapped(enum route route, const struct mapped_file *mapped, const struct stat *status)
{
	if ((mapped->inode && mapped->inode != status->st_ino) ||
	    (mapped->size && mapped->size != (uint64_t)status->st_size))
		return false;
	if (!is_by_mapping(route) && mapped->mapped_at &&
	    clock_ns_of(status->st_ctim) > mapped->mapped_at)
		return false;
	return route != BY_OWN_ROOT || (mapped->inode && mapped->device == status->st_dev);
}

/* An inode cannot go to another file while it is held, by lockstat or by a mapping. */
static bool is_held_for(const void *item, const void *key)
{
	const struct file *file = item;

	return is_mapped(BY_OWN_ROOT, key, &file->status) &&
	       (is_open(file) ? is_unchanged(file) : file->nr_mappings > 0);
}

static struct root *known_root(const struct files *files, uint64_t mount, ino_t inode)
{
	vec_for_each(root, &files->roots)
		if ((*root)->handle.mount == mount && (*root)->inode == inode)
			return *root;
	return NULL;
}

/* Takes over the descriptor. */
static struct root *add_root(struct files *files, int found, int pid, ino_t inode)
{
	struct root root = { handle_of_directory(found, pid), inode, 0 };

	if (root.handle.fd < 0 || !root.handle.may_stay || files->roots.nr > files->budget / 8) {
		close_if_open(&root.handle.fd);
		return NULL;
	}
	vec_push(&files->roots, must_copy(&root, sizeof(root)));
	return files->roots.items[files->roots.nr - 1];
}

/*
 * A container's debug files are wanted after its processes have gone. Its root is not kept for a
 * file from another mount, which others may go on using long after the container has ended.
 */
static void keep_root(struct file *file, int pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/root", pid);
	int found = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	uint64_t mount = handle_mount_of(found);
	struct stat status;

	if (found >= 0 && fstat(found, &status) == 0 &&
	    (mount == file->handle.mount || handle_is_own_mount(mount))) {
		file->root = known_root(file->files, mount, status.st_ino);
		if (!file->root) {
			file->root = add_root(file->files, found, pid, status.st_ino);
			found = -1;
		}
	}
	close_if_open(&found);
	if (file->root)
		file->root->nr_files++;
}

static void set_origin(struct file *file, const struct mapped_file *origin)
{
	const char *path = must_strdup(origin->path);

	free((void *)file->origin.path);
	file->origin = *origin;
	file->origin.path = path;
	if (!file->root && origin->pid > 0 && is_open(file) && file->handle.may_stay)
		keep_root(file, origin->pid);
}

struct file *files_get_mapped(struct files *files, const struct mapped_file *mapped)
{
	for (enum route route = 0; route < NR_ROUTES; route++) {
		AUTO_FREE char *path = path_by(route, mapped);
		struct stat status;
		struct file *file;

		if (!find_regular(path, &status) || !is_mapped(route, mapped, &status))
			continue;
		file = hold(files, path, mapped->pid, &status);
		if (file) {
			set_origin(file, mapped);
			return file;
		}
	}
	/* Both the process and the path have gone, but another process may have led to the file. */
	return set_find(&files->all, hash_inode(mapped->device, mapped->inode), is_held_for,
			mapped);
}

struct file *files_get_path(struct files *files, const char *path, int pid)
{
	struct stat status;
	struct file *file = find_regular(path, &status) ? hold(files, path, pid, &status) : NULL;

	if (!file)
		return NULL;
	if (!file->origin.path)
		set_origin(file, &(struct mapped_file){ .path = path });
	file->needed = true;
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
	for (enum route route = 0; route < NR_ROUTES && !is_open(file) && !file->lost; route++) {
		AUTO_FREE char *path = path_by(route, &file->origin);
		struct stat status;

		if (!find_regular(path, &status))
			continue;
		/* The mapping has kept the inode from going to another file. */
		if (is_by_mapping(route) && same_contents(&file->status, &status))
			file->status.st_ctim = status.st_ctim;
		if (has_status(file, &status))
			open_file(file->files, file, path, file->origin.pid, &status);
	}
	file->last_use = ++file->files->uses;
	file->lost = !is_open(file);
	return !file->lost;
}

bool file_begin(struct file *file)
{
	return file->memory || (ensure_open(file) && is_unchanged(file) &&
				dup3(file->handle.fd, file->files->window, O_CLOEXEC) >= 0);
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
	       TEMP_FAILURE_RETRY(pread(file->handle.fd, bytes, size, (off_t)offset)) ==
		       (ssize_t)size &&
	       is_unchanged(file);
}
