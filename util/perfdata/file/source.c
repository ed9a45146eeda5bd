#include "util/perfdata/file/source.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/clock.h"
#include "util/base/file.h"

/* Small enough to stay in the CPU's cache between being read and being parsed. */
#define BUFFER_BYTES	  (192U << 10)
#define PROGRESS_INTERVAL (250 * NS_PER_MS)
/* A signal that comes just before a wait for a pipe does not end that wait. */
#define SIGNAL_CHECK_MS 100

static const int stop_signals[] = { SIGINT, SIGTERM };
/* A Ctrl-C counts one, and a SIGTERM two. */
static volatile sig_atomic_t urgency;

static void note_signal(int signal)
{
	urgency = MIN(urgency + (signal == SIGINT ? 1 : 2), 2);
}

/* The first Ctrl-C also reaches the perf that writes to a pipe, which still has data to send. */
bool source_was_stopped(const struct source *source)
{
	return urgency > (source->seekable && source->spool < 0 ? 0 : 1);
}

enum status source_open(struct source *source, const char *name, int fd, const void *start,
			size_t start_size)
{
	const struct sigaction action = { .sa_handler = note_signal };
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (fstat(fd, &status))
		return fail_cannot("cannot read %s: %s", name, strerror(errno));
	*source = (struct source){ .name = name, .fd = fd, .spool = -1, .shown = clock_now() };
	source->seekable = S_ISREG(status.st_mode) && position >= (off_t)start_size &&
			   position <= status.st_size;
	if (source->seekable) {
		source->base = (uint64_t)position - start_size;
		source->size = (uint64_t)status.st_size - source->base;
		source->last_change = clock_ns_of(status.st_mtim);
	}
	source->capacity = MAX(BUFFER_BYTES, start_size);
	source->buffer = must_alloc(source->capacity, 1);
	source->unread = cursor_over(memcpy(source->buffer, start, start_size), start_size, 0);

	/* This cannot fail for these signals. As when tracing, they count even if they were
	 * ignored. */
	urgency = 0;
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaction(stop_signals[i], &action, &source->old_actions[i]);
	return STATUS_OK;
}

void source_close(struct source *source)
{
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaction(stop_signals[i], &source->old_actions[i], NULL);
	log_progress_end();
	close_if_open(&source->spool);
	free(source->buffer);
}

static void show_progress(struct source *source)
{
	uint64_t now = clock_now(), done = source->unread.offset;

	if (now - source->shown < PROGRESS_INTERVAL)
		return;
	source->shown = now;
	if (source->seekable && done < source->size)
		log_progress("reading: %" PRIu64 "%% of %" PRIu64 " MB", done * 100 / source->size,
			     source->size / 1000000);
	else
		log_progress("reading: %" PRIu64 " MB", done / 1000000);
}

/* Returns whether a read can go ahead. */
static bool await_bytes(struct source *source)
{
	struct pollfd input = { source->fd, POLLIN, 0 };
	int ready;

	if (source->seekable)
		return true;
	if (urgency == 1 && !source->told_to_wait) {
		log_note("reading on until perf has finished; press Ctrl-C again to stop");
		source->told_to_wait = true;
	}
	ready = poll(&input, 1, SIGNAL_CHECK_MS);
	if (ready < 0 && errno != EINTR)
		source->error = errno;
	return ready > 0;
}

void source_fill(struct source *source, size_t size)
{
	struct cursor *unread = &source->unread;

	if (size > SOURCE_MAX_PIECE)
		return;
	memmove(source->buffer, unread->at, unread->left);
	if (size > source->capacity) {
		source->buffer = must_resize(source->buffer, size, 1);
		source->capacity = size;
	}
	unread->at = source->buffer;
	while (unread->left < size && !source->error && !source_was_stopped(source)) {
		ssize_t got;

		if (!await_bytes(source))
			continue;
		got = read(source->fd, source->buffer + unread->left,
			   source->capacity - unread->left);
		if (!got)
			break;
		if (got > 0)
			unread->left += (size_t)got;
		else if (errno != EINTR)
			source->error = errno;
	}
	show_progress(source);
}

void source_seek(struct source *source, uint64_t offset)
{
	source->unread = cursor_over(source->buffer, 0, offset);
	if (lseek(source->fd, (off_t)(source->base + MIN(offset, source->size)), SEEK_SET) < 0)
		source->error = errno;
}

bool source_skip(struct source *source, uint64_t size)
{
	for (; size > BUFFER_BYTES; size -= BUFFER_BYTES)
		if (source_take(source, BUFFER_BYTES).failed)
			return false;
	return !source_take(source, size).failed;
}

enum status source_make_seekable(struct source *source)
{
	int spool;

	if (source->seekable)
		return STATUS_OK;
	spool = source->spool = file_temporary(file_temporary_directory());
	while (spool >= 0 && !source_peek(source, 1).failed) {
		struct cursor bytes = source_take(source, source->unread.left);

		if (!file_write_all(spool, bytes.at, bytes.left))
			spool = -1;
	}
	if (spool < 0)
		return fail_cannot(
			"cannot copy %s to a temporary file (%s): set TMPDIR, or give -i the file's name",
			source->name, strerror(errno));
	source->fd = spool;
	source->seekable = true;
	source->size = source->unread.offset;
	source_seek(source, 0);
	return source_status(source);
}

enum status source_status(const struct source *source)
{
	if (source->error)
		return fail_cannot("cannot read %s: %s", source->name, strerror(source->error));
	return STATUS_OK;
}
