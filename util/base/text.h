/* Small helpers for strings. */
#ifndef UTIL_BASE_TEXT_H
#define UTIL_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "util/base/escape.h"
#include "util/base/vec.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* As text_escape(), into memory that the caller frees. */
char *text_escaped(const char *text);

/* How many terminal columns escaped text takes, counting every character as one. */
size_t text_width(const char *text);

/* Every kernel symbol passes through this, and its first character usually saves the call. */
static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

bool text_ends_with(const char *text, const char *suffix);
/* strcmp() where NULL is allowed and sorts first. */
int text_compare(const char *a, const char *b);

/* That many bytes without the spaces around them, for the caller to free. */
char *text_trimmed(const char *text, size_t length);
/* Appends the items of a comma-separated list, without the spaces around them. */
void text_split(const char *list, struct strings *items);
bool strings_have(const struct strings *strings, const char *text);
void strings_add_once(struct strings *strings, const char *text);
/* For the caller to free. NULL if there are none. */
char *strings_joined(const struct strings *strings, const char *separator);
/* Appends an item to *list, after the separator unless it is the first. *list starts as NULL. */
void text_append(char **list, const char *separator, const char *item);

struct short_text {
	char text[32];
};

struct short_text text_of_count(uint64_t count);
/* A time for people, such as "1.50 ms", "1m 29s" or "2h 05m". */
struct short_text text_of_time(uint64_t ns);
/* A time of day in nanoseconds, as 2026-01-02T03:04:05Z or 2026-01-02T03:04:05.678Z. */
struct short_text text_of_date(uint64_t ns, bool with_fraction);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
