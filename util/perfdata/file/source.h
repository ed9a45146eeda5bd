/* A perf.data file's bytes, from a file or a pipe, a buffer at a time. */
#ifndef UTIL_PERFDATA_FILE_SOURCE_H
#define UTIL_PERFDATA_FILE_SOURCE_H

#include <signal.h>

#include "util/perfdata/file/cursor.h"

/* The most that one section, or one piece of tracing data, may have. */
#define SOURCE_MAX_PIECE (32U << 20)

struct source {
	const char *name; /* for messages */
	int fd;
	int spool; /* a copy of a pipe, or -1 */
	bool seekable;
	uint64_t base;	      /* where the file starts in fd */
	uint64_t size;	      /* if it is seekable */
	uint64_t last_change; /* CLOCK_REALTIME, in nanoseconds; 0 for a pipe */

	unsigned char *buffer;
	size_t capacity;
	struct cursor unread; /* the part of the buffer that is yet to be taken, at its offset */
	int error;	      /* an errno value */

	uint64_t shown; /* when the progress line was last drawn */
	bool told_to_wait;
	struct sigaction old_actions[2];
};

/*
 * `start` is what the caller has read of `fd` already. The source keeps `name` and does not close
 * `fd`. Until it is closed, a signal ends the input early instead of ending lockstat.
 */
enum status source_open(struct source *source, const char *name, int fd, const void *start,
			size_t start_size);
void source_close(struct source *source);

/* Copies the rest of a pipe to a temporary file. Nothing may have been taken yet. */
enum status source_make_seekable(struct source *source);
void source_seek(struct source *source, uint64_t offset);
/* Returns false if the input ends first. */
bool source_skip(struct source *source, uint64_t size);
/* Whether a signal has ended the input. */
bool source_was_stopped(const struct source *source);
/* Reports a read that has failed, if one has. */
enum status source_status(const struct source *source);

void source_fill(struct source *source, size_t size);

/* These give a cursor that lasts until the next call, and has failed if the input ends first. */
static inline struct cursor source_peek(struct source *source, size_t size)
{
	struct cursor all;

	if (source->unread.left < size)
		source_fill(source, size);
	all = source->unread;
	return cursor_part(&all, size, 1);
}

static inline struct cursor source_take(struct source *source, size_t size)
{
	struct cursor bytes = source_peek(source, size);

	cursor_take(&source->unread, bytes.left);
	source->unread.offset += bytes.left;
	return bytes;
}

#endif
