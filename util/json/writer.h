/*
 * Writing JSON as it is made, for documents too large to build first. A value's `name` is NULL in
 * an array or at the top, and must need no escaping. Write errors stay in the stream.
 */
#ifndef UTIL_JSON_WRITER_H
#define UTIL_JSON_WRITER_H

#include "util/json/value.h"

struct json_writer {
	FILE *stream;
	bool compact;	     /* no spaces after commas and colons */
	bool follows;	     /* the next value needs a comma before it */
	unsigned int indent; /* of the next value, on a new line; 0 to stay on this one */
};

/* The bracket is '{' or '[', and then '}' or ']'. */
void json_open(struct json_writer *out, const char *name, char bracket);
void json_close(struct json_writer *out, char bracket);

/* A NULL text and a negative id are null. An address is text, or most readers would round it. */
void json_write_text(struct json_writer *out, const char *name, const char *text);
void json_write_count(struct json_writer *out, const char *name, uint64_t number);
void json_write_hex(struct json_writer *out, const char *name, uint64_t number);
void json_write_id(struct json_writer *out, const char *name, int32_t id);
void json_write_bool(struct json_writer *out, const char *name, bool value);
/* With six decimals. It is null if `whole` is 0. */
void json_write_ratio(struct json_writer *out, const char *name, uint64_t part, uint64_t whole);
/* Releases the value. Fractions get six digits. */
void json_write(struct json_writer *out, const char *name, json_t *value);

#endif
