/* Checking an option's value, and the handlers that only store one. */
#include <inttypes.h>
#include <string.h>

#include "tools/options/options.h"
#include "util/base/names.h"
#include "util/base/parse.h"
#include "util/base/text.h"
#include "util/profile/fields.h"

/* Messages call an option by its letter, if it has one. */
static struct short_text spelling(const struct option *option)
{
	struct short_text out = { { '-', option->letter } };

	if (!option->letter)
		snprintf(out.text, sizeof(out.text), "--%s", option->name);
	return out;
}

enum status option_number(const struct option *option, const char *text, uint64_t least,
			  uint64_t most, uint64_t *value)
{
	if (parse_decimal(text, value) && *value >= least && *value <= most)
		return STATUS_OK;
	return fail_usage("bad value '%s' for %s: give a whole number from %" PRIu64 " to %" PRIu64,
			  text, spelling(option).text, least, most);
}

enum status option_time(const struct option *option, const char *text, uint64_t bare_unit_ns,
			uint64_t *ns)
{
	if (parse_time(text, bare_unit_ns, ns))
		return STATUS_OK;
	return fail_usage("bad time '%s' for %s: give a number and a unit, as in 500us, 1.5s or 2m",
			  text, spelling(option).text);
}

enum status option_choice(const struct option *option, const char *text, size_t *index)
{
	AUTO_FREE char *known = values_text(option->values);
	AUTO_STRINGS words = { 0 };

	option->values->list(&words);
	for (*index = 0; *index < words.nr; ++*index)
		if (strcmp(text, words.items[*index]) == 0)
			return STATUS_OK;
	return fail_usage("unknown %s '%s': use %s", option->name, text, known);
}

enum status option_check_items(const struct option *option, const char *text,
			       const struct strings *items)
{
	vec_for_each(item, items)
		if (!**item)
			return fail_usage(
				"the list '%s' for %s has an empty item: remove the stray comma",
				text, spelling(option).text);
	return STATUS_OK;
}

enum status option_list(const struct option *option, const char *text, struct strings *items)
{
	text_split(text, items);
	return option_check_items(option, text, items);
}

/* The rows' macros have checked the type of `target`. */
#define HANDLER(name)                                                             \
	enum status name(const struct option *option UNUSED, void *target UNUSED, \
			 const char *value UNUSED)

HANDLER(option_ignore)
{
	return STATUS_OK;
}

HANDLER(store_flag)
{
	*(bool *)target = true;
	return STATUS_OK;
}

HANDLER(store_text)
{
	*(const char **)target = value;
	return STATUS_OK;
}

/* With the name left out, `--save -d 5` would write a file called -d and run a command called 5. */
HANDLER(store_path)
{
	if (!*value)
		return fail_usage("%s needs a file name that is not empty", spelling(option).text);
	if (value[0] == '-' && value[1])
		return fail_usage(
			"%s needs a file name, and '%s' looks like an option: write ./%s if it is the file",
			spelling(option).text, value, value);
	return store_text(option, target, value);
}

HANDLER(store_time)
{
	return option_time(option, value, 0, target);
}

HANDLER(store_number)
{
	uint64_t number = 0;
	enum status status = option_number(option, value, option->least, option->most, &number);

	*(size_t *)target = number;
	return status;
}

HANDLER(store_keys)
{
	return keys_parse(value, target);
}

HANDLER(store_fields)
{
	return fields_parse(value, target);
}

HANDLER(store_symbols)
{
	names_split_symbols(value, target);
	return option_check_items(option, value, target);
}
