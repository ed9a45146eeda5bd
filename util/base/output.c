#include "util/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/text.h"

struct output {
	char *name;   /* as the user gave it */
	char *path;   /* a regular file to replace, with links followed */
	FILE *stream; /* or something to write to directly */
};

static enum status cannot_write(const char *name, int error)
{
	const char *remedy = "choose another place";

	/* A reader that has seen enough, such as head, is not worth a message. */
	if (error == EPIPE)
		return STATUS_CANNOT;
	if (error == ENOSPC || error == EDQUOT)
		remedy = "free some space, or choose another place";
	else if (error == ENOENT)
		remedy = "create its directory first";
	else if (error == EISDIR)
		remedy = "name a file in it";
	return fail_cannot("cannot write to %s: %s; %s", name, strerror(error), remedy);
}

/* Creates a private file in the directory of `path`. The caller frees *name. */
static int create_temporary(const char *path, char **name)
{
	AUTO_FREE char *copy = must_strdup(path);

	*name = must_format("%s/.lockstat-XXXXXX", dirname(copy));
	return mkostemp(*name, O_CLOEXEC);
}

static int try_directory_of(const char *path)
{
	AUTO_FREE char *name = NULL;
	int fd = create_temporary(path, &name);
	int error;

	if (fd < 0)
		return errno;
	/* One byte finds a full disk. */
	error = write(fd, "", 1) == 1 ? 0 : errno;
	close(fd);
	unlink(name);
	return error;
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

/* Returns an errno value. */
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
		output->stream = stdout;
		return 0;
	} else if (!S_ISREG(file.st_mode) || is_open_as(&file, STDERR_FILENO)) {
		output->stream = fopen(path, "ae");
		return output->stream ? 0 : errno;
	} else {
		output->path = realpath(path, NULL);
		if (!output->path || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
			return errno;
	}
	return try_directory_of(output->path);
}

enum status output_open(const char *path, struct output **result)
{
	struct output *output = must_alloc(1, sizeof(*output));
	int error = 0;

	if (!path || strcmp(path, "-") == 0) {
		int mode = fcntl(STDOUT_FILENO, F_GETFL);

		output->name = must_strdup("stdout");
		output->stream = stdout;
		if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
			error = EBADF;
	} else {
		output->name = must_format("'%s'", path);
		error = prepare(output, path);
	}
	if (!error && output->stream)
		error = try_device(fileno(output->stream));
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
	return output && output->stream == stdout;
}

bool output_is_file(const struct output *output)
{
	return output->path;
}

bool output_is_terminal(const struct output *output)
{
	return output->stream && isatty(fileno(output->stream));
}

bool output_replaces(const struct output *output, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real && output && text_compare(output->path, real) == 0;
}

bool output_is_same(const struct output *a, const struct output *b)
{
	return a->stream ? a->stream == b->stream : text_compare(a->path, b->path) == 0;
}

/* Returns an errno value. */
static int flush(FILE *stream)
{
	return fflush(stream) || ferror(stream) ? errno ?: EIO : 0;
}

/* What the shell's > would leave: a file that its owner has made private stays so. */
static mode_t ordinary_mode(const char *path)
{
	mode_t mask = umask(0);
	struct stat file;

	umask(mask);
	return 0666 & (stat(path, &file) == 0 ? file.st_mode : ~mask);
}

static int replace_file(const char *path, bool secret, void (*write)(FILE *, const void *),
			const void *data)
{
	AUTO_FREE char *name = NULL;
	int fd = create_temporary(path, &name);
	FILE *stream;
	int error;

	if (fd < 0)
		return errno;
	stream = must(fdopen(fd, "w"));
	write(stream, data);
	error = flush(stream);
	if (!error && ((!secret && fchmod(fd, ordinary_mode(path))) || fsync(fd)))
		error = errno;
	if (fclose(stream) && !error)
		error = errno;
	if (!error && rename(name, path))
		error = errno;
	if (error)
		unlink(name);
	return error;
}

enum status output_write(struct output *output, bool secret,
			 void (*write)(FILE *stream, const void *data), const void *data)
{
	int error;

	if (output->stream) {
		write(output->stream, data);
		error = flush(output->stream);
		clearerr(output->stream);
	} else {
		error = replace_file(output->path, secret, write, data);
	}
	return error ? cannot_write(output->name, error) : STATUS_OK;
}

enum status output_append(struct output *output, bool secret,
			  void (*write)(FILE *stream, const void *data), const void *data)
{
	enum status status;

	if (output->stream && output->path && secret && fchmod(fileno(output->stream), 0600))
		return cannot_write(output->name, errno);
	status = output_write(output, secret, write, data);
	if (status || output->stream)
		return status;
	output->stream = fopen(output->path, "ae");
	return output->stream ? STATUS_OK : cannot_write(output->name, errno);
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	free(output->name);
	free(output->path);
	free(output);
}

enum status output_flush_stdout(void)
{
	int error = flush(stdout);

	return error ? cannot_write("stdout", error) : STATUS_OK;
}
