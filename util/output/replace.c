#include "util/output/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/clock.h"

#define PRIVATE_MODE 0600

struct target {
	const char *path;
	char *directory;
	char *temporary; /* the name that a draft has for a moment */
	struct statx file;
	bool exists;
	bool is_mount_point;
	bool secret;
};

static struct target target_new(const char *path, bool secret)
{
	AUTO_FREE char *copy = must_strdup(path);
	struct target target = { path, must_strdup(dirname(copy)), .secret = secret };

	target.temporary = must_format("%s/.lockstat-%d-%llx", target.directory, getpid(),
				       (unsigned long long)clock_time_of_day());
	target.exists = statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &target.file) == 0;
	target.is_mount_point = target.exists && target.file.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	return target;
}

static void target_free(struct target *target)
{
	free(target->directory);
	free(target->temporary);
}

/* Returns the mask to put back. These calls cannot fail. */
static sigset_t hold_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	return before;
}

/* Not every file system can do this. */
static int create_nameless(const struct target *target)
{
	return open(target->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_MODE);
}

static int create_named(const struct target *target)
{
	return open(target->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
}

/* Whether the error means that the file cannot be replaced, though it may still be written. */
static bool calls_for_overwriting(const struct target *target, int error)
{
	return target->exists &&
	       (error == EBUSY || error == EACCES || error == EPERM || error == EROFS);
}

static int try_directory(const struct target *target)
{
	int fd = create_nameless(target), error;

	if (fd < 0 && (fd = create_named(target)) >= 0)
		unlink(target->temporary);
	if (fd < 0)
		return errno;
	/* One byte finds a full disk. */
	error = write(fd, "", 1) == 1 ? 0 : errno;
	close(fd);
	return error;
}

int replace_try(const char *path)
{
	struct target target = target_new(path, false);
	sigset_t before = hold_signals();
	int error = target.is_mount_point ? 0 : try_directory(&target);

	sigprocmask(SIG_SETMASK, &before, NULL);
	if (calls_for_overwriting(&target, error))
		error = 0;
	target_free(&target);
	return error;
}

static int copy(int draft, int fd, off_t size)
{
	for (off_t done = 0; done < size;) {
		ssize_t put = sendfile(fd, draft, &done, (size_t)(size - done));

		if (put <= 0)
			return put ? errno : EIO;
	}
	return 0;
}

/* Anyone can leave a file in a directory such as /tmp, and wait for root to fill it. */
static bool may_be_planted(const struct target *target)
{
	struct stat directory;

	return target->file.stx_uid != geteuid() &&
	       (stat(target->directory, &directory) || directory.st_mode & S_IWOTH);
}

/* Gives it the owner and the mode that the shell's > would leave. */
static int dress(const struct target *target, int fd)
{
	mode_t mask = umask(0), mode = 0666 & (target->exists ? target->file.stx_mode : ~mask);

	umask(mask);
	/* An owner that has no id in this user namespace cannot be given either. */
	if (target->exists && !(target->secret && may_be_planted(target)) &&
	    fchown(fd, target->file.stx_uid, target->file.stx_gid))
		return errno == EINVAL ? EPERM : errno;
	return (!target->secret && fchmod(fd, mode)) || fsync(fd) ? errno : 0;
}

static int take_place(const struct target *target, int draft, off_t size)
{
	AUTO_FREE char *link = must_format("/proc/self/fd/%d", draft);
	int fd = draft, error = 0;

	if (linkat(AT_FDCWD, link, AT_FDCWD, target->temporary, AT_SYMLINK_FOLLOW)) {
		fd = create_named(target);
		if (fd < 0)
			return errno;
		error = copy(draft, fd, size);
	}
	error = error ?: dress(target, fd);
	if (fd != draft && close(fd) && !error)
		error = errno;
	if (!error && rename(target->temporary, target->path))
		error = errno;
	if (error)
		unlink(target->temporary);
	return error;
}

/* The room is claimed first, so that a full disk leaves the old contents as they were. */
static int overwrite(const struct target *target, int draft, off_t size)
{
	int fd = open(target->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC), error = 0;

	if (fd < 0)
		return errno;
	if ((size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP) ||
	    (target->secret && fchmod(fd, PRIVATE_MODE)))
		error = errno;
	error = error ?: copy(draft, fd, size);
	if (!error && (ftruncate(fd, size) || fsync(fd)))
		error = errno;
	return close(fd) && !error ? errno : error;
}

static int commit(const struct target *target, int draft, off_t size)
{
	sigset_t before = hold_signals();
	int error = target->is_mount_point ? EBUSY : take_place(target, draft, size);

	if (calls_for_overwriting(target, error))
		error = overwrite(target, draft, size);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return error;
}

int replace_file(const char *path, bool secret, void (*write)(FILE *stream, const void *data),
		 const void *data)
{
	struct target target = target_new(path, secret);
	int draft = target.is_mount_point ? -1 : create_nameless(&target), error;
	FILE *stream;

	if (draft < 0)
		draft = memfd_create("lockstat-draft", MFD_CLOEXEC);
	error = draft < 0 ? errno : 0;
	if (!error) {
		stream = must(fdopen(draft, "w"));
		write(stream, data);
		/* The slow part of syncing is done while a signal can still end it. */
		error = fflush(stream) || ferror(stream) || fsync(draft) ? errno ?: EIO : 0;
		error = error ?: commit(&target, draft, ftello(stream));
		fclose(stream);
	}
	target_free(&target);
	return error;
}
