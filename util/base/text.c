#include "util/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/base/clock.h"

#define SIXTY UINT64_C(60)

char *text_escaped(const char *text)
{
	size_t size = strlen(text) * ESCAPE_LENGTH + 1;
	char *out = must_alloc(size, 1);

	text_escape(out, size, text);
	return must_resize(out, strlen(out) + 1, 1);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);

	return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

int text_compare(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !!a - !!b;
}

char *text_trimmed(const char *text, size_t length)
{
	for (; length && *text == ' '; length--)
		text++;
	while (length && text[length - 1] == ' ')
		length--;
	return must(strndup(text, length));
}

void text_split(const char *list, struct strings *items)
{
	do {
		vec_push(items, text_trimmed(list, strcspn(list, ",")));
		list = strchrnul(list, ',');
	} while (*list++);
}

void text_append(char **list, const char *separator, const char *item)
{
	char *longer = *list ? must_format("%s%s%s", *list, separator, item) : must_strdup(item);

	free(*list);
	*list = longer;
}

/* A report can have millions of numbers, and printf() would take most of its time. */
static char *put_count(char *out, uint64_t count)
{
	char *end = out + 1;

	for (uint64_t rest = count; rest >= 10; rest /= 10)
		end++;
	*end = '\0';
	for (char *digit = end; digit > out; count /= 10)
		*--digit = (char)('0' + count % 10);
	return end;
}

struct short_text text_of_count(uint64_t count)
{
	struct short_text out;

	put_count(out.text, count);
	return out;
}

/* Two whole units, as in "1m 29s". `count` is of the smaller one. */
static struct short_text text_of_sixtieths(uint64_t count, char large, char small)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%c %02u%c", count / SIXTY, large,
		 (unsigned int)(count % SIXTY), small);
	return out;
}

static uint64_t rounded(uint64_t ns, uint64_t unit)
{
	return ns / unit + (ns % unit >= unit / 2);
}

struct short_text text_of_time(uint64_t ns)
{
	static const struct {
		double ns;
		const char *name;
	} units[] = { { 1e9, " s" }, { 1e6, " ms" }, { 1e3, " us" } };
	struct short_text out;
	char *end;

	if (rounded(ns, NS_PER_S) >= SIXTY * SIXTY)
		return text_of_sixtieths(rounded(ns, SIXTY * NS_PER_S), 'h', 'm');
	if (ns >= SIXTY * NS_PER_S)
		return text_of_sixtieths(rounded(ns, NS_PER_S), 'm', 's');
	array_for_each(unit, units) {
		if ((double)ns >= unit->ns) {
			/* The product is exact, so this rounds as "%.2f" does. */
			uint64_t hundredths = (uint64_t)llrintl(100.0L * ((double)ns / unit->ns));

			end = put_count(out.text, hundredths / 100);
			*end++ = '.';
			end = put_count(put_count(end, hundredths / 10 % 10), hundredths % 10);
			stpcpy(end, unit->name);
			return out;
		}
	}
	stpcpy(put_count(out.text, ns), " ns");
	return out;
}

struct short_text text_of_date(uint64_t ns, bool with_fraction)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct short_text date;
	struct tm utc = { 0 };
	size_t length;

	/* No number of nanoseconds reaches a year that is too large for these. */
	gmtime_r(&seconds, &utc);
	length = strftime(date.text, sizeof(date.text), "%FT%T", &utc);
	snprintf(date.text + length, sizeof(date.text) - length, with_fraction ? ".%03uZ" : "Z",
		 (unsigned int)(ns % NS_PER_S / NS_PER_MS));
	return date;
}

bool strings_have(const struct strings *strings, const char *text)
{
	vec_for_each(string, strings)
		if (text_compare(*string, text) == 0)
			return true;
	return false;
}

void strings_add_once(struct strings *strings, const char *text)
{
	if (!strings_have(strings, text))
		strings_add(strings, text);
}

char *strings_joined(const struct strings *strings, const char *separator)
{
	char *text = NULL;

	vec_for_each(string, strings)
		text_append(&text, separator, *string);
	return text;
}
