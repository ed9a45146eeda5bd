#include "util/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "util/base/clock.h"

#define SIXTY UINT64_C(60)

static bool is_harmless(uint32_t c)
{
	static const struct {
		uint32_t first, last;
	} harmful[] = {
		{ 0x00, 0x1f },	    { 0x7f, 0x9f },	/* controls */
		{ 0x061c, 0x061c }, { 0x200e, 0x200f }, /* direction marks */
		{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, /* line breaks, overrides and isolates */
		{ 0xd800, 0xdfff }, { 0x110000, UINT32_MAX },
	};

	array_for_each(range, harmful)
		if (c >= range->first && c <= range->last)
			return false;
	return true;
}

/* Returns the length of the character at text if it can be shown as it is, else 0. */
static size_t harmless_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length;
	uint32_t c;

	if (text[0] < 0x80)
		return text[0] >= ' ' && text[0] != 0x7f;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	c = text[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (text[i] & 0x3fU);
	}
	return c >= smallest[length] && is_harmless(c) ? length : 0;
}

void text_escape(char *out, size_t size, const char *text)
{
	const unsigned char *in = (const unsigned char *)text;
	size_t used = 0;

	while (*in) {
		size_t length = harmless_length(in);

		if (used + (length ?: ESCAPE_LENGTH) >= size)
			break;
		if (!length)
			used += (size_t)snprintf(out + used, size - used, "\\x%02x", *in++);
		for (; length; length--)
			out[used++] = (char)*in++;
	}
	out[used] = '\0';
}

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

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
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

void text_split(const char *list, struct strings *items)
{
	for (;;) {
		const char *start = list + strspn(list, " ");
		const char *end = strchrnul(start, ',');

		list = end;
		while (end > start && end[-1] == ' ')
			end--;
		vec_push(items, must(strndup(start, (size_t)(end - start))));
		if (!*list++)
			return;
	}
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
