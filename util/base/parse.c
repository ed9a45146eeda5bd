#include "util/base/parse.h"

#include <ctype.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/macros.h"

/* Returns 16 for a character that is no digit in any base. */
static unsigned int digit_value(char c)
{
	unsigned int decimal = (unsigned int)(c - '0'), letter = (unsigned int)((c | 0x20) - 'a');

	return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

/*
 * Parses the digits at *text, of which there must be at least one, and moves past them. strtoull()
 * is slow enough to show in the time that kallsyms takes.
 */
static bool take_number(const char **text, unsigned int base, uint64_t *value)
{
	const char *at = *text;
	uint64_t number = 0;

	if (base == 16 && at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	if (digit_value(*at) >= base)
		return false;
	for (unsigned int digit; (digit = digit_value(*at)) < base; at++)
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	*text = at;
	*value = number;
	return true;
}

bool parse_decimal(const char *text, uint64_t *value)
{
	return take_number(&text, 10, value) && !*text;
}

bool parse_hex(const char *text, uint64_t *value)
{
	return take_number(&text, 16, value) && !*text;
}

bool parse_range(const char *text, uint64_t *first, uint64_t *last)
{
	if (!take_number(&text, 10, first))
		return false;
	*last = *first;
	return !*text || (*text == '-' && parse_decimal(text + 1, last) && *last >= *first);
}

static uint64_t unit_of(const char *name, uint64_t bare_unit_ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
	};

	array_for_each(unit, units)
		if (strcmp(name, unit->name) == 0)
			return unit->ns;
	return *name ? 0 : bare_unit_ns;
}

bool parse_time(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	const char *fraction = "";
	uint64_t whole = 0, part = 0, unit;
	size_t digits = 0;

	if (*text != '.' && !take_number(&text, 10, &whole))
		return false;
	if (*text == '.') {
		fraction = ++text;
		digits = strspn(fraction, "0123456789");
		if (!digits)
			return false;
		text += digits;
	}
	unit = unit_of(text + (text[0] == ' ' && text[1]), bare_unit_ns);
	if (!unit)
		return false;
	/* In integers, from the last digit, so that 0.3s is exactly 300 ms. */
	while (digits--)
		part = (part + (uint64_t)(fraction[digits] - '0') * unit) / 10;
	return !__builtin_mul_overflow(whole, unit, ns) && !__builtin_add_overflow(*ns, part, ns) &&
	       *ns <= INT64_MAX / 2;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMGT";
	const char *unit;

	if (!take_number(&text, 10, bytes))
		return false;
	text += text[0] == ' ' && text[1];
	unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
	if (!unit)
		return !*text || strcmp(text, "B") == 0;
	text++;
	return (!*text || strcasecmp(text, "B") == 0 || strcasecmp(text, "iB") == 0) &&
	       !__builtin_mul_overflow(*bytes, UINT64_C(1) << 10 * (unit - units + 1), bytes);
}
