/* Strings: making untrusted bytes safe to show, and small helpers. */
#ifndef UTIL_BASE_TEXT_H
#define UTIL_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/vec.h"

#define ESCAPE_LENGTH 4 /* \xNN */
#define UTF8_BOM      "\xef\xbb\xbf"

/*
 * Copies text, writing as \xNN each byte of a control character, of a character that reorders or
 * breaks lines, and of anything that is not UTF-8. Escaping twice changes nothing. What does not
 * fit is dropped, at a whole character.
 */
void text_escape(char *out, size_t size, const char *text);
/* The same, into memory that the caller frees. */
char *text_escaped(const char *text);

/* How many terminal columns escaped text takes, counting every character as one. */
size_t text_width(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* strcmp() where NULL is allowed and sorts first. */
int text_compare(const char *a, const char *b);

/* Appends the items of a comma-separated list, without the spaces around them. */
void text_split(const char *list, struct strings *items);
/* Appends an item to *list, after the separator unless it is the first. *list starts as NULL. */
void text_append(char **list, const char *separator, const char *item);

struct short_text {
	char text[32];
};

struct short_text text_of_count(uint64_t count);
/* A time for people, such as "1.50 ms", "1m 29s" or "2h 05m". */
struct short_text text_of_time(uint64_t ns);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
