#include "util/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/base/alloc.h"

#define FIRST_BUFFER 4096
#define SMALL_FILE   65536

char *file_read_rest(int fd, const void *start, size_t used, size_t limit, size_t *size)
{
	size_t capacity = used + FIRST_BUFFER;
	char *data = memcpy(must_alloc(capacity, 1), start, used);

	for (;;) {
		ssize_t got = read(fd, data + used, capacity - used - 1);

		if (got == 0)
			break;
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0 || (used += (size_t)got) > limit) {
			int error = got < 0 ? errno : EFBIG;

			free(data);
			errno = error;
			return NULL;
		}
		if (used + 1 == capacity)
			data = must_resize(data, capacity *= 2, 1);
	}
	data[used] = '\0';
	if (size)
		*size = used;
	return data;
}

char *file_read(const char *path, size_t limit, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char *data;
	int error;

	if (fd < 0)
		return NULL;
	data = file_read_rest(fd, "", 0, limit, size);
	error = errno;
	close(fd);
	errno = error;
	return data;
}

char *file_read_line(const char *path)
{
	char *text = file_read(path, SMALL_FILE, NULL);

	if (text)
		*strchrnul(text, '\n') = '\0';
	return text;
}

bool file_read_number(const char *path, long *value)
{
	AUTO_FREE char *text = file_read_line(path);
	char *end;

	if (!text)
		return false;
	*value = strtol(text, &end, 10);
	return end != text;
}

static bool is_executable(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool file_is_program(const char *name)
{
	AUTO_FREE char *folders = must_strdup(getenv("PATH") ?: _PATH_DEFPATH);

	if (strchr(name, '/'))
		return is_executable(name);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = must_format("%s/%s", *folder ? folder : ".", name);

		if (is_executable(path))
			return true;
	}
	return false;
}

const char *file_temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/var/tmp";
}

int file_temporary(const char *directory)
{
	AUTO_FREE char *path = must_format("%s/lockstat-XXXXXX", directory);
	int fd = mkostemp(path, O_CLOEXEC);

	/* If that fails there is a file left behind, and nothing worse. */
	if (fd >= 0)
		unlink(path);
	return fd;
}

uint64_t file_room_in(const char *directory)
{
	struct statvfs disk;
	uint64_t available, kept;

	/* Some file systems tell no size, and then only writing shows whether there is room. */
	if (statvfs(directory, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	available = (uint64_t)disk.f_bavail * disk.f_frsize;
	kept = MIN((uint64_t)disk.f_blocks * disk.f_frsize / 20, 256 * MIB);
	return available - MIN(available, kept);
}

void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}
