#include "util/symbol/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/base/set.h"

struct cgroup {
	char *path; /* NULL if it was gone before any scan */
	bool kept;
};

struct cgroups {
	char *mount;
	struct set known;
};

char *cgroups_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *path = NULL;

	if (!mounts)
		return NULL;
	while (!path && (mount = getmntent(mounts)))
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			path = must_strdup(mount->mnt_dir);
	endmntent(mounts);
	return path;
}

struct cgroups *cgroups_at(const char *mount)
{
	struct cgroups *cgroups = must_alloc(1, sizeof(*cgroups));

	cgroups->mount = must_strdup(mount);
	return cgroups;
}

enum status cgroups_new(struct cgroups **cgroups)
{
	AUTO_FREE char *mount = cgroups_mount_point();

	if (!mount)
		return fail_cannot(CGROUPS_NOT_MOUNTED);
	*cgroups = cgroups_at(mount);
	return STATUS_OK;
}

static void free_cgroup(void *item)
{
	free(((struct cgroup *)item)->path);
	free(item);
}

void cgroups_free(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	set_free(&cgroups->known, free_cgroup);
	free(cgroups->mount);
	free(cgroups);
}

void cgroups_add(struct cgroups *cgroups, uint64_t id, const char *path)
{
	struct cgroup *cgroup;

	if (set_claim(&cgroups->known, hash_number(0, id), cgroup) || !cgroup->path)
		cgroup->path = must_strdup(path);
}

static bool keep_cgroup(void *item, void *context UNUSED)
{
	if (((struct cgroup *)item)->kept)
		return true;
	free_cgroup(item);
	return false;
}

/* A cgroup's id is its directory's inode number. One that cannot be listed stays nameless. */
void cgroups_scan(struct cgroups *cgroups)
{
	char *roots[] = { cgroups->mount, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	const FTSENT *node;

	if (!walk)
		return;
	set_filter(&cgroups->known, keep_cgroup, NULL);
	while ((node = fts_read(walk))) {
		const char *path = node->fts_path + strlen(cgroups->mount);

		if (node->fts_info == FTS_D)
			cgroups_add(cgroups, node->fts_ino, *path ? path : "/");
	}
	fts_close(walk);
}

bool cgroups_keep(struct cgroups *cgroups, uint64_t id)
{
	struct cgroup *cgroup;
	bool is_new = set_claim(&cgroups->known, hash_number(0, id), cgroup);

	cgroup->kept = true;
	return is_new;
}

void cgroups_keep_none(struct cgroups *cgroups)
{
	struct cgroup *cgroup;

	set_for_each(cgroup, &cgroups->known)
		cgroup->kept = false;
}

const char *cgroups_path(const struct cgroups *cgroups, uint64_t id)
{
	const struct cgroup *cgroup = set_find(&cgroups->known, hash_number(0, id), NULL, NULL);

	return cgroup ? cgroup->path : NULL;
}

static bool is_within(const char *path, const char *ancestor)
{
	size_t length;

	path += strspn(path, "/");
	ancestor += strspn(ancestor, "/");
	for (length = strlen(ancestor); length && ancestor[length - 1] == '/';)
		length--;
	return !length || (strncmp(path, ancestor, length) == 0 && strchr("/", path[length]));
}

bool cgroups_contain(const struct cgroups *cgroups, const char *ancestor, uint64_t id)
{
	return is_within(cgroups_path(cgroups, id) ?: "", ancestor);
}

bool cgroups_have(const struct cgroups *cgroups, const char *path)
{
	const struct cgroup *cgroup;

	set_for_each(cgroup, &cgroups->known)
		if (is_within(cgroup->path ?: "", path))
			return true;
	return false;
}

static int open_cgroup(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	if (fd >= 0 && (fstatfs(fd, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC)) {
		close(fd);
		errno = ENOENT;
		return -1;
	}
	return fd;
}

static int open_under(const char *mount, const char *path)
{
	AUTO_FREE char *full = must_format("%s/%s", mount, path);
	int fd = open_cgroup(full);

	return fd < 0 && errno == ENOENT && *path == '/' ? open_cgroup(path) : fd;
}

bool cgroups_machine_has(const char *path)
{
	AUTO_FREE char *mount = cgroups_mount_point();
	int fd = mount ? open_under(mount, path) : -1;

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

enum status cgroups_open(const struct cgroups *cgroups, const char *path, int *fd)
{
	*fd = open_under(cgroups->mount, path);
	if (*fd >= 0)
		return STATUS_OK;
	if (errno == ENOENT || errno == ENOTDIR)
		return fail_usage(
			"no cgroup '%s' under %s: give a path as /proc/PID/cgroup shows it after 0::",
			path, cgroups->mount);
	return fail_cannot("cannot open cgroup '%s': %s", path, strerror(errno));
}
