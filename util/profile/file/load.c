/* From a file's bytes to a JSON document, saying what a file is when it is not one. */
#include "util/profile/file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"

#define LONGEST_CHARACTER 4 /* in UTF-8 */
#define START_BYTES	  4096

static bool begins(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Says what is wrong with text that does not start as a profile does. */
static enum status check_start(const char *name, struct json_stream *stream)
{
	static const struct {
		const char *magic;
		const char *what;
	} foreign[] = {
		{ "\x1f\x8b", "compressed: pipe it through zcat, and give - as the file" },
		{ "\xff\xfe", "in UTF-16: convert it with iconv -f utf-16 -t utf-8" },
		{ "\xfe\xff", "in UTF-16: convert it with iconv -f utf-16 -t utf-8" },
	};
	char start[START_BYTES];
	size_t size = json_stream_read(stream, 0, start, sizeof(start));
	const char *first = start;

	array_for_each(kind, foreign)
		if (begins(start, size, kind->magic))
			return fail_cannot("%s is %s", name, kind->what);
	if (json_peek(&first, start + size) != '{' && first < start + size)
		return fail_cannot("%s is not a lockstat profile: make one with --save", name);
	if (first == start + size && size == stream->source.size)
		return fail_cannot("%s is empty: make a profile with --save", name);
	return STATUS_OK;
}

/* A cut inside a word, a number or a character shows as a bad one at the very end. */
static bool is_cut_off(struct json_stream *stream, const json_error_t *error)
{
	size_t size = stream->source.size, rest = size - MIN(size, (size_t)error->position);
	char last = '\0';

	json_stream_read(stream, size - 1, &last, 1);
	switch (json_error_code(error)) {
	case json_error_premature_end_of_input:
		return true;
	case json_error_end_of_input_expected:
		return false;
	case json_error_invalid_utf8:
		return rest < LONGEST_CHARACTER && last & 0x80;
	default:
		return !rest && last != '}';
	}
}

static bool is_an_interval(const struct json_stream *stream)
{
	return stream->outline_text && memmem(stream->outline_text, stream->first_item,
					      "\"interval\"", strlen("\"interval\""));
}

static enum status explain_bad_json(const char *name, struct json_stream *stream)
{
	json_error_t error = json_stream_diagnose(stream);

	if (json_error_code(&error) == json_error_out_of_memory)
		out_of_memory();
	if (is_cut_off(stream, &error))
		return fail_cannot("%s is cut off at line %d: copy or record it again", name,
				   error.line);
	if (json_error_code(&error) == json_error_end_of_input_expected && is_an_interval(stream))
		return fail_cannot(
			"%s has a profile for each interval: give one of its lines, or record the whole run with --save",
			name);
	if (json_error_code(&error) == json_error_null_character)
		return fail_cannot("%s is damaged: line %d has a NUL (\\u0000) in a string", name,
				   error.line);
	return fail_cannot("%s is not valid JSON: line %d, column %d: %s", name, error.line,
			   error.column, error.text);
}

static enum status explain_failure(const char *name, struct json_stream *stream)
{
	if (stream->error == ENODATA)
		return fail_cannot("%s got shorter while it was being read: try again", name);
	if (stream->error)
		return fail_cannot("cannot read %s: %s", name, strerror(stream->error));
	if (stream->is_too_deep)
		return fail_cannot("%s is not a lockstat profile: it nests more than %d deep", name,
				   JSON_TREE_MAX_DEPTH);
	return explain_bad_json(name, stream);
}

static enum status read_source(const char *name, struct json_source source,
			       struct profile **profile)
{
	struct json_stream stream;
	enum status status;

	json_stream_open(&stream, source, "entries");
	status = check_start(name, &stream);
	if (!status) {
		status = profile_read(name, &stream, profile);
		if (stream.failed)
			status = explain_failure(name, &stream);
	}
	json_stream_close(&stream);
	return status;
}

static size_t bom_length(const char *text, size_t size)
{
	return begins(text, size, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
}

enum status profile_parse(const char *name, const char *text, size_t size, struct profile **profile)
{
	size_t skip = bom_length(text, size);

	return read_source(name, (struct json_source){ .memory = text + skip, .size = size - skip },
			   profile);
}

char *profile_source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? must_strdup("stdin") : must_format("'%s'", path);
}

static enum status too_large(const char *name)
{
	return fail_cannot("%s is over the limit of %" PRIu64 " MiB for a profile", name,
			   PROFILE_MAX_BYTES >> 20);
}

/* What cannot be read twice is kept in memory. */
static enum status load_pipe(const char *name, int fd, const void *start, size_t start_size,
			     struct profile **profile)
{
	size_t size;
	AUTO_FREE char *text = file_read_rest(fd, start, start_size, PROFILE_MAX_BYTES, &size);

	if (text)
		return profile_parse(name, text, size, profile);
	if (errno == EFBIG)
		return too_large(name);
	return fail_cannot("cannot read %s: %s", name, strerror(errno));
}

enum status profile_load(const char *name, int fd, const void *start, size_t start_size,
			 struct profile **profile)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	struct json_source source = { .fd = fd };
	struct stat file;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode) || position < (off_t)start_size ||
	    position > file.st_size)
		return load_pipe(name, fd, start, start_size, profile);
	source.offset = (uint64_t)position - start_size + bom_length(start, start_size);
	if ((uint64_t)file.st_size - source.offset > PROFILE_MAX_BYTES)
		return too_large(name);
	source.size = (uint64_t)file.st_size - source.offset;
	return read_source(name, source, profile);
}
