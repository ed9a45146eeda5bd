#include "util/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/base/stall.h"
#include "util/base/text.h"
#include "util/output/replace.h"

#define BUFFER_BYTES 65536

struct output {
	char *name; /* as the user gave it */
	char *path; /* a regular file to replace, with links followed */
	int fd;	    /* or something to write to directly, or -1 */
};

static enum status cannot_write(const char *name, int error)
{
	const char *remedy = "choose another place";

	/* A reader that has seen enough, such as head, is not worth a message. */
	if (error == EPIPE)
		return STATUS_CANNOT;
	if (error == ECANCELED)
		return fail_cannot(
			"stopped by a signal while nothing was reading %s, so the report is cut short",
			name);
	if (error == ENOSPC || error == EDQUOT)
		remedy = "free some space, or choose another place";
	else if (error == ENOENT)
		remedy = "create its directory first";
	else if (error == EISDIR)
		remedy = "name a file in it";
	return fail_cannot("cannot write to %s: %s; %s", name, strerror(error), remedy);
}

/* Whether the file is the one that a descriptor already writes to, as /dev/stdout is. */
static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

/* A device that takes nothing, such as /dev/full, refuses even an empty write. */
static int try_device(int fd)
{
	struct stat file;

	if (fstat(fd, &file) || !S_ISCHR(file.st_mode) || isatty(fd))
		return 0;
	return write(fd, "", 0) < 0 ? errno : 0;
}

/* realpath() for a file that does not exist yet. */
static char *real_path_of_new(const char *path)
{
	AUTO_FREE char *copy = must_strdup(path);
	AUTO_FREE char *directory = realpath(dirname(copy), NULL);
	const char *slash = strrchr(path, '/');

	return directory ? must_format("%s/%s", directory, slash ? slash + 1 : path) : NULL;
}

/* These return an errno value. */
static int open_to_append(struct output *output, const char *path)
{
	output->fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return output->fd < 0 ? errno : 0;
}

static int prepare(struct output *output, const char *path)
{
	struct stat file;

	if (stat(path, &file)) {
		if (errno != ENOENT || !*path || text_ends_with(path, "/"))
			return errno;
		output->path = real_path_of_new(path);
		if (!output->path)
			return errno;
	} else if (is_open_as(&file, STDOUT_FILENO) && !S_ISCHR(file.st_mode)) {
		output->fd = STDOUT_FILENO;
		return 0;
	} else if (!S_ISREG(file.st_mode) || is_open_as(&file, STDERR_FILENO)) {
		return open_to_append(output, path);
	} else {
		output->path = realpath(path, NULL);
		if (!output->path || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
			return errno;
	}
	return replace_try(output->path);
}

enum status output_open(const char *path, struct output **result)
{
	struct output *output = must_alloc(1, sizeof(*output));
	int error = 0;

	output->fd = -1;
	if (!path || strcmp(path, "-") == 0) {
		int mode = fcntl(STDOUT_FILENO, F_GETFL);

		output->name = must_strdup("stdout");
		output->fd = STDOUT_FILENO;
		if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
			error = EBADF;
	} else {
		output->name = must_format("'%s'", path);
		error = prepare(output, path);
	}
	if (!error && output->fd >= 0)
		error = try_device(output->fd);
	if (error) {
		enum status status = cannot_write(output->name, error);

		output_free(output);
		return status;
	}
	*result = output;
	return STATUS_OK;
}

bool output_is_stdout(const struct output *output)
{
	return output && output->fd == STDOUT_FILENO;
}

bool output_is_file(const struct output *output)
{
	return output->path;
}

char *output_directory(const struct output *output)
{
	AUTO_FREE char *copy = output->path ? must_strdup(output->path) : NULL;
	const char *own = copy ? dirname(copy) : NULL;

	return must_strdup(own && faccessat(AT_FDCWD, own, W_OK, AT_EACCESS) == 0 ?
				   own :
				   file_temporary_directory());
}

bool output_is_terminal(const struct output *output)
{
	return isatty(output->fd);
}

size_t output_width(const struct output *output)
{
	const char *columns = output_is_stdout(output) ? getenv("COLUMNS") : NULL;
	struct winsize size;
	uint64_t width;

	if (columns && parse_decimal(columns, &width))
		return MIN(width, UINT16_MAX);
	return ioctl(output->fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

bool output_replaces(const struct output *output, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real && output && text_compare(output->path, real) == 0;
}

bool output_is_same(const struct output *a, const struct output *b)
{
	return a->fd >= 0 ? a->fd == b->fd : text_compare(a->path, b->path) == 0;
}

struct sink {
	int fd;
	int error;
};

static ssize_t write_to_sink(void *cookie, const char *bytes, size_t size)
{
	struct sink *sink = cookie;

	if (!sink->error && !stall_write(sink->fd, bytes, size))
		sink->error = errno;
	return sink->error ? 0 : (ssize_t)size;
}

static int write_directly(int fd, void (*write)(FILE *, const void *), const void *data)
{
	AUTO_FREE char *buffer = must_alloc(BUFFER_BYTES, 1);
	struct sink sink = { .fd = fd };
	FILE *stream =
		must(fopencookie(&sink, "w", (cookie_io_functions_t){ .write = write_to_sink }));

	setbuffer(stream, buffer, BUFFER_BYTES);
	write(stream, data);
	return fclose(stream) ? sink.error ?: EIO : sink.error;
}

enum status output_write(struct output *output, bool secret,
			 void (*write)(FILE *stream, const void *data), const void *data)
{
	int error = output->fd >= 0 ? write_directly(output->fd, write, data) :
				      replace_file(output->path, secret, write, data);

	return error ? cannot_write(output->name, error) : STATUS_OK;
}

/* A regular file that cannot take the whole part is cut back to where the part began. */
static int append_whole(int fd, const char *part, size_t size)
{
	struct stat file;
	ssize_t put;
	off_t start;
	int error;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode))
		return stall_write(fd, part, size) ? 0 : errno;
	put = write(fd, part, size);
	if (put < 0)
		return errno;
	start = lseek(fd, 0, SEEK_CUR) - put;
	/* The rest either fits after all, or tells why it does not. */
	if (stall_write(fd, part + put, size - (size_t)put))
		return 0;
	error = errno;
	if (ftruncate(fd, start) || lseek(fd, start, SEEK_SET) < 0)
		log_loss("the last line that was written may be cut short: %s", strerror(errno));
	return error;
}

enum status output_append(struct output *output, bool secret,
			  void (*write)(FILE *stream, const void *data), const void *data)
{
	AUTO_FREE char *part = NULL;
	FILE *stream;
	size_t size;
	int error;

	if (output->fd < 0) {
		error = replace_file(output->path, secret, write, data) ?:
				open_to_append(output, output->path);
	} else if (output->path && secret && fchmod(output->fd, 0600)) {
		error = errno;
	} else {
		stream = must(open_memstream(&part, &size));
		write(stream, data);
		must_close_memory(stream);
		error = append_whole(output->fd, part, size);
	}
	return error ? cannot_write(output->name, error) : STATUS_OK;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->fd > STDERR_FILENO)
		close(output->fd);
	free(output->name);
	free(output->path);
	free(output);
}

enum status output_flush_stdout(void)
{
	return fflush(stdout) || ferror(stdout) ? cannot_write("stdout", errno ?: EIO) : STATUS_OK;
}
