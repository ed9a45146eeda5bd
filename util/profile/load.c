/* From a file's bytes to a JSON document, saying what a file is when it is not one. */
#include "util/profile/file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/file.h"
#include "util/base/text.h"

#define LONGEST_CHARACTER 4 /* in UTF-8 */

static bool nests_too_deep(const char *text, size_t size)
{
	bool quoted = false;
	long depth = 0;

	for (size_t i = 0; i < size && depth <= PROFILE_MAX_DEPTH; i++) {
		if (text[i] == '"')
			quoted = !quoted;
		else if (quoted)
			i += text[i] == '\\';
		else
			depth += (text[i] == '[' || text[i] == '{') -
				 (text[i] == ']' || text[i] == '}');
	}
	return depth > PROFILE_MAX_DEPTH;
}

static bool begins(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* Says what is wrong with text that does not start as a profile does. */
static enum status check_start(const char *name, const char *text, size_t size)
{
	static const struct {
		const char *magic;
		const char *what;
	} foreign[] = {
		{ "\x1f\x8b", "compressed: pipe it through zcat, and give - as the file" },
		{ "\xff\xfe", "in UTF-16: convert it with iconv -f utf-16 -t utf-8" },
		{ "\xfe\xff", "in UTF-16: convert it with iconv -f utf-16 -t utf-8" },
	};
	size_t blank = 0;

	array_for_each(kind, foreign)
		if (begins(text, size, kind->magic))
			return fail_cannot("%s is %s", name, kind->what);
	while (blank < size && text[blank] && strchr(" \t\r\n", text[blank]))
		blank++;
	if (blank == size)
		return fail_cannot("%s is empty: make a profile with --save", name);
	if (text[blank] != '{')
		return fail_cannot("%s is not a lockstat profile: make one with --save", name);
	if (nests_too_deep(text, size))
		return fail_cannot("%s is not a lockstat profile: it nests more than %d deep", name,
				   PROFILE_MAX_DEPTH);
	return STATUS_OK;
}

/* A cut inside a word, a number or a character shows as a bad one at the very end. */
static bool is_cut_off(const char *text, size_t size, const json_error_t *error)
{
	size_t rest = size - MIN(size, (size_t)error->position);

	switch (json_error_code(error)) {
	case json_error_premature_end_of_input:
		return true;
	case json_error_end_of_input_expected:
		return false;
	case json_error_invalid_utf8:
		return rest < LONGEST_CHARACTER && text[size - 1] & 0x80;
	default:
		return !rest && text[size - 1] != '}';
	}
}

static enum status explain_bad_json(const char *name, const char *text, size_t size)
{
	json_error_t error;
	json_t *document = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);

	if (document) {
		json_decref(document);
		return fail_cannot("%s is not valid JSON", name);
	}
	if (json_error_code(&error) == json_error_out_of_memory)
		out_of_memory();
	if (is_cut_off(text, size, &error))
		return fail_cannot("%s is cut off at line %d: copy or record it again", name,
				   error.line);
	if (json_error_code(&error) == json_error_end_of_input_expected &&
	    memmem(text, (size_t)error.position, "\"interval\"", strlen("\"interval\"")))
		return fail_cannot(
			"%s has a profile for each interval: give one of its lines, or record the whole run with --save",
			name);
	if (json_error_code(&error) == json_error_null_character)
		return fail_cannot("%s is damaged: line %d has a NUL (\\u0000) in a string", name,
				   error.line);
	return fail_cannot("%s is not valid JSON: line %d, column %d: %s", name, error.line,
			   error.column, error.text);
}

enum status profile_parse(const char *name, const char *text, size_t size, struct profile **profile)
{
	size_t skip = begins(text, size, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
	enum status status = check_start(name, text + skip, size - skip);
	struct json_cursor entries;
	json_t *document;

	if (status)
		return status;
	document = json_parse_around(text + skip, size - skip, "entries", &entries);
	if (!document)
		return explain_bad_json(name, text + skip, size - skip);
	status = profile_read(name, document, &entries, profile);
	json_decref(document);
	return entries.failed ? explain_bad_json(name, text + skip, size - skip) : status;
}

char *profile_source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? must_strdup("stdin") : must_format("'%s'", path);
}

enum status profile_load(const char *name, int fd, const void *start, size_t start_size,
			 struct profile **profile)
{
	size_t size;
	AUTO_FREE char *text = file_read_rest(fd, start, start_size, PROFILE_MAX_BYTES, &size);

	if (!text && errno == EFBIG)
		return fail_cannot("%s is over the limit of %" PRIu64 " MiB for a profile", name,
				   PROFILE_MAX_BYTES >> 20);
	if (!text)
		return fail_cannot("cannot read %s: %s", name, strerror(errno));
	return profile_parse(name, text, size, profile);
}
