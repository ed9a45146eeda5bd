#include "util/json/writer.h"

#include <inttypes.h>

#include "util/base/text.h"

/* Most pieces are a few bytes long, and this takes a fraction of the time that fputs() does. */
static void put(const struct json_writer *out, const char *text)
{
	for (FILE *stream = out->stream; *text; text++)
		putc_unlocked(*text, stream);
}

static void begin_value(struct json_writer *out, const char *name)
{
	if (out->follows)
		put(out, out->compact || out->indent ? "," : ", ");
	if (out->indent)
		put(out, "\n");
	for (; out->indent; out->indent--)
		put(out, " ");
	if (name) {
		put(out, "\"");
		put(out, name);
		put(out, out->compact ? "\":" : "\": ");
	}
	out->follows = true;
}

static void write_word(struct json_writer *out, const char *name, const char *word)
{
	begin_value(out, name);
	put(out, word);
}

void json_open(struct json_writer *out, const char *name, char bracket)
{
	begin_value(out, name);
	putc_unlocked(bracket, out->stream);
	out->follows = false;
}

void json_close(struct json_writer *out, char bracket)
{
	putc_unlocked(bracket, out->stream);
	out->follows = true;
}

void json_write(struct json_writer *out, const char *name, json_t *value)
{
	begin_value(out, name);
	json_print(out->stream, value,
		   JSON_ENCODE_ANY | JSON_REAL_PRECISION(6) | (out->compact ? JSON_COMPACT : 0));
}

static bool is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
		text++;
	return !*text;
}

void json_write_text(struct json_writer *out, const char *name, const char *text)
{
	if (!text) {
		write_word(out, name, "null");
	} else if (is_plain(text)) {
		write_word(out, name, "\"");
		put(out, text);
		put(out, "\"");
	} else {
		json_write(out, name, json_text(text));
	}
}

void json_write_count(struct json_writer *out, const char *name, uint64_t number)
{
	write_word(out, name, text_of_count(MIN(number, (uint64_t)INT64_MAX)).text);
}

void json_write_ratio(struct json_writer *out, const char *name, uint64_t part, uint64_t whole)
{
	const uint64_t million = 1000000;

	if (!whole) {
		write_word(out, name, "null");
		return;
	}
	write_word(out, name, text_of_count(part / whole).text);
	put(out, ".");
	put(out, text_of_count(million + (uint64_t)((__uint128_t)(part % whole) * million / whole))
				 .text +
			 1);
}

void json_write_hex(struct json_writer *out, const char *name, uint64_t number)
{
	begin_value(out, name);
	fprintf(out->stream, "\"0x%" PRIx64 "\"", number);
}

void json_write_id(struct json_writer *out, const char *name, int32_t id)
{
	write_word(out, name, id < 0 ? "null" : text_of_count((uint64_t)id).text);
}

void json_write_bool(struct json_writer *out, const char *name, bool value)
{
	write_word(out, name, value ? "true" : "false");
}
