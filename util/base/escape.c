#include "util/base/escape.h"

#include <stdbool.h>
#include <stdio.h>

#include "util/base/macros.h"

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
