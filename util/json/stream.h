/*
 * Reading a JSON object whose bulk is one long array, an item at a time and through a small window,
 * so that the memory it takes does not depend on the size of the file.
 */
#ifndef UTIL_JSON_STREAM_H
#define UTIL_JSON_STREAM_H

#include <jansson.h>

#include "util/json/tree.h"

/* `size` bytes, in memory or else at an offset in a file. */
struct json_source {
	const char *memory;
	int fd;
	uint64_t offset;
	size_t size;
};

struct json_stream {
	struct json_source source;
	int error;   /* of reading the file, or 0 */
	bool failed; /* that, or the text is bad */
	bool is_too_deep;

	char *window;
	size_t capacity;
	size_t window_start; /* these five are places in the source */
	size_t window_end;
	size_t next;
	size_t first_item; /* just after the array's bracket, or 0 if there is none */
	size_t last_item;  /* where the latest good one begins, or the first would */
	bool is_at_end;	   /* of the array */
	struct json_tree item;

	char *outline_text; /* the document, with the array left empty */
	size_t outline_size;
	struct json_tree outline;
};

/* Finds the array of that name. The caller closes the stream, whether or not it has failed. */
void json_stream_open(struct json_stream *stream, struct json_source source, const char *array);
void json_stream_close(struct json_stream *stream);

/* Each tree lasts until the next call that gives one of its kind. NULL means that it has failed. */

/* The members before the array, with the array left empty. */
const struct node *json_stream_start(struct json_stream *stream);
/* All of the members in the same way, after going past any items that are left. */
const struct node *json_stream_outline(struct json_stream *stream);
/* The next item. NULL also comes after the last. */
const struct node *json_stream_next(struct json_stream *stream);
void json_stream_rewind(struct json_stream *stream);

/* Copies up to `size` bytes from a place in the source, and returns how many. */
size_t json_stream_read(struct json_stream *stream, size_t at, char *bytes, size_t size);
/* What jansson finds wrong with text that has failed, at a position from the source's start. */
json_error_t json_stream_diagnose(struct json_stream *stream);

#endif
