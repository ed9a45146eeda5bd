#include "util/json/stream.h"

#include <errno.h>
#include <unistd.h>

#define WINDOW_BYTES (256U << 10)

size_t json_stream_read(struct json_stream *stream, size_t at, char *bytes, size_t size)
{
	const struct json_source *source = &stream->source;
	size_t done = 0;

	size = MIN(size, source->size - MIN(at, source->size));
	if (source->memory)
		return memcpy(bytes, source->memory + at, size) ? size : 0;
	while (done < size && !stream->error) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(source->fd, bytes + done, size - done,
						       (off_t)(source->offset + at + done)));

		if (got > 0)
			done += (size_t)got;
		else
			stream->error = got ? errno : ENODATA;
	}
	stream->failed |= stream->error != 0;
	return done;
}

/* Moves the window to the next thing to parse, or doubles it if it is there. False at the end. */
static bool see_more(struct json_stream *stream)
{
	if (stream->window_end == stream->source.size || stream->error)
		return false;
	if (stream->window_start == stream->next && stream->window_end > stream->next) {
		stream->capacity = MIN(2 * stream->capacity, stream->source.size);
		stream->window = must_resize(stream->window, stream->capacity, 1);
	}
	stream->window_start = stream->next;
	stream->window_end = stream->next + json_stream_read(stream, stream->next, stream->window,
							     stream->capacity);
	return true;
}

/* The next character that is not white space, or 0. */
static char peek(struct json_stream *stream)
{
	do {
		const char *at = stream->window + (stream->next - stream->window_start);
		const char *end = stream->window + (stream->window_end - stream->window_start);
		char next = json_peek(&at, end);

		stream->next = stream->window_start + (size_t)(at - stream->window);
		if (at < end)
			return next;
	} while (see_more(stream));
	return '\0';
}

static bool take(struct json_stream *stream, char c)
{
	if (peek(stream) != c)
		return false;
	stream->next++;
	return true;
}

/* A value that fails, or touches the window's end, may only have been cut by the window. */
static const struct node *take_value(struct json_stream *stream, int depth)
{
	do {
		const char *at = stream->window + (stream->next - stream->window_start);
		const char *end = stream->window + (stream->window_end - stream->window_start);
		const struct node *value = json_tree_parse(&stream->item, &at, end, depth);

		if (value && at < end) {
			stream->next = stream->window_start + (size_t)(at - stream->window);
			return value;
		}
		stream->is_too_deep = stream->item.is_too_deep;
	} while (!stream->is_too_deep && see_more(stream));
	return NULL;
}

void json_stream_open(struct json_stream *stream, struct json_source source, const char *array)
{
	bool goes_on;

	*stream = (struct json_stream){ .source = source,
					.window = must_alloc(WINDOW_BYTES, 1),
					.capacity = WINDOW_BYTES,
					.is_at_end = true };
	/* Without the array all of the text is the outline, and any fault is found there. */
	for (goes_on = take(stream, '{'); goes_on; goes_on = take(stream, ',')) {
		const char *name = node_text(take_value(stream, 1));
		bool is_wanted = name && strcmp(name, array) == 0;

		if (!name || !take(stream, ':'))
			return;
		if (is_wanted && take(stream, '[')) {
			stream->first_item = stream->next;
			json_stream_rewind(stream);
			return;
		}
		if (!take_value(stream, 1))
			return;
	}
}

void json_stream_close(struct json_stream *stream)
{
	free(stream->window);
	free(stream->outline_text);
	json_tree_free(&stream->item);
	json_tree_free(&stream->outline);
}

void json_stream_rewind(struct json_stream *stream)
{
	stream->window_start = stream->window_end = stream->first_item;
	stream->next = stream->last_item = stream->first_item;
	stream->is_at_end = !stream->first_item;
}

const struct node *json_stream_next(struct json_stream *stream)
{
	bool is_first = stream->next == stream->first_item;
	const struct node *item = NULL;
	size_t start;

	if (stream->failed || stream->is_at_end)
		return NULL;
	stream->is_at_end = peek(stream) == ']';
	if (stream->is_at_end)
		return NULL;
	if (is_first || take(stream, ',')) {
		start = stream->next;
		item = take_value(stream, 2);
		stream->last_item = item ? start : stream->last_item;
	}
	stream->failed = !item;
	return item;
}

/* Parses what is before the array, followed by `ending` or else by all from `rest` on. */
static const struct node *parse_outline(struct json_stream *stream, const char *ending, size_t rest)
{
	size_t before = stream->first_item;
	size_t after = ending ? strlen(ending) : stream->source.size - rest;
	const struct node *outline;
	const char *at, *end;

	free(stream->outline_text);
	stream->outline_size = before + after;
	at = stream->outline_text = must_alloc(stream->outline_size, 1);
	end = at + stream->outline_size;
	json_stream_read(stream, 0, stream->outline_text, before);
	if (ending)
		memcpy(stream->outline_text + before, ending, after);
	else
		json_stream_read(stream, rest, stream->outline_text + before, after);
	outline = json_tree_parse(&stream->outline, &at, end, 0);
	json_peek(&at, end);
	stream->is_too_deep |= stream->outline.is_too_deep;
	stream->failed |= !node_is(outline, NODE_OBJECT) || at != end;
	return stream->failed ? NULL : outline;
}

const struct node *json_stream_start(struct json_stream *stream)
{
	return stream->first_item ? parse_outline(stream, "]}", 0) : json_stream_outline(stream);
}

const struct node *json_stream_outline(struct json_stream *stream)
{
	while (json_stream_next(stream))
		;
	if (stream->failed)
		return NULL;
	return parse_outline(stream, NULL, stream->first_item ? stream->next : 0);
}

struct feed {
	struct json_stream *stream;
	size_t at;
	size_t left_out;
};

/* The good items become spaces, so that they take no memory and no line or column moves. */
static size_t feed_jansson(void *buffer, size_t room, void *context)
{
	struct feed *feed = context;
	struct json_stream *stream = feed->stream;
	size_t got = json_stream_read(stream, feed->at, buffer, room), kept = 0;
	char *bytes = buffer;

	for (size_t i = 0; i < got; i++, feed->at++) {
		bool is_good = feed->at >= stream->first_item && feed->at < stream->last_item;

		if (!is_good || bytes[i] == '\n')
			bytes[kept++] = bytes[i];
		else if ((bytes[i] & 0xc0) != 0x80 || (!kept && i == got - 1))
			bytes[kept++] = ' ';
	}
	feed->left_out += got - kept;
	return kept;
}

json_error_t json_stream_diagnose(struct json_stream *stream)
{
	struct feed feed = { .stream = stream };
	json_error_t error;

	json_decref(json_load_callback(feed_jansson, &feed, JSON_REJECT_DUPLICATES, &error));
	error.position += (int)feed.left_out;
	return error;
}
