/*
 * The latest lines of a stream that must stay off the screen. Adding to one never allocates, so it
 * can take the message that memory has run out. All zeros is an empty one.
 */
#ifndef UTIL_TOP_BACKLOG_H
#define UTIL_TOP_BACKLOG_H

#include <stddef.h>
#include <stdint.h>

#define BACKLOG_LINES	   500
#define BACKLOG_LINE_BYTES 1024

struct backlog {
	char lines[BACKLOG_LINES][BACKLOG_LINE_BYTES];
	uint64_t count; /* of all the lines that were ever begun */
	size_t open;	/* the length of the last one, until its newline comes */
};

/* A line that is too long goes on in the next. */
void backlog_add(struct backlog *backlog, const char *bytes, size_t size);
/* The number of the oldest line that is kept, which is how many were dropped. */
uint64_t backlog_first(const struct backlog *backlog);
/* As it was written, and so not escaped. */
const char *backlog_line(const struct backlog *backlog, uint64_t number);

#endif
