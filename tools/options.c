#include "tools/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/output.h"
#include "util/base/parse.h"
#include "util/base/text.h"

#define HELP_COLUMN 32

struct parser {
	struct command_line *line;
	char **next;
};

struct match {
	struct option_group *group;
	const struct option *option;
};

/* By letter, or for letter 0 by the first `length` characters of `name`. */
static struct match find_option(const struct command_line *line, char letter, const char *name,
				size_t length)
{
	for (struct option_group *group = line->groups; group->options; group++)
		for (const struct option *option = group->options; option->name; option++)
			if (letter ? option->letter == letter :
				     strlen(option->name) == length &&
					     strncmp(option->name, name, length) == 0)
				return (struct match){ group, option };
	return (struct match){ 0 };
}

static void print_option(const struct option *option)
{
	int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
	for (const char *text = option->help; *text; width = 0) {
		int length = (int)strcspn(text, "\n");

		printf("%*s%.*s\n", MAX(HELP_COLUMN - width, 2), "", length, text);
		text += length + !!text[length];
	}
}

static enum status print_help(struct command_line *line)
{
	printf("Usage: lockstat %s %s\n\n%s\n", line->subcommand, line->usage, line->summary);
	for (const struct option_group *group = line->groups; group->options; group++) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for (const struct option *option = group->options; option->name; option++)
			if (option->help)
				print_option(option);
	}
	printf("\nExamples:\n%s", line->examples);
	line->help_shown = true;
	return output_flush_stdout();
}

/* `value` is what was attached to the option, or NULL. */
static enum status apply(struct parser *parser, struct match match, const char *spelling,
			 const char *value)
{
	const struct option *option = match.option;

	if (value && !option->value)
		return fail_usage("%s takes no value", spelling);
	if (option->value && !value) {
		if (!*parser->next || strcmp(*parser->next, "--") == 0)
			return fail_usage("%s needs a value: %s %s%s", spelling, spelling,
					  option->value, option->hint ?: "");
		value = *parser->next++;
	}
	match.group->first_given = match.group->first_given ?: option;
	return option->apply(match.group->target, value);
}

static enum status unknown_option(const struct command_line *line, const char *spelling)
{
	return fail_usage("unknown option '%s': see 'lockstat %s --help'", spelling,
			  line->subcommand);
}

static enum status parse_long(struct parser *parser, const char *argument)
{
	size_t length = strcspn(argument, "=");
	AUTO_FREE char *spelling = must(strndup(argument, length));
	struct match match = find_option(parser->line, 0, argument + 2, length - 2);

	if (strcmp(argument, "--help") == 0)
		return print_help(parser->line);
	if (!match.option)
		return unknown_option(parser->line, spelling);
	return apply(parser, match, spelling, argument[length] ? argument + length + 1 : NULL);
}

static enum status parse_letters(struct parser *parser, const char *letters)
{
	enum status status = STATUS_OK;

	for (; *letters && !status; letters++) {
		struct match match = find_option(parser->line, *letters, NULL, 0);
		const char spelling[] = { '-', *letters, '\0' };

		if (*letters == 'h')
			return print_help(parser->line);
		if (!match.option)
			return unknown_option(parser->line, spelling);
		if (match.option->value)
			return apply(parser, match, spelling, letters[1] ? letters + 1 : NULL);
		status = apply(parser, match, spelling, NULL);
	}
	return status;
}

enum status options_parse(struct command_line *line, char **argv)
{
	struct parser parser = { line, argv };
	enum status status = STATUS_OK;
	bool options_ended = false;

	line->operands = argv;
	while (*parser.next && !status && !line->help_shown) {
		char *argument = *parser.next++;

		if (options_ended || argument[0] != '-' || !argument[1]) {
			line->operands[line->nr_operands++] = argument;
			options_ended |= line->runs_command;
		} else if (strcmp(argument, "--") == 0) {
			options_ended = line->saw_dashes = true;
			if (line->runs_command && !*parser.next)
				status = fail_usage(
					"no command after '--': give one, or leave '--' out");
		} else {
			status = argument[1] == '-' ? parse_long(&parser, argument) :
						      parse_letters(&parser, argument + 1);
		}
	}
	line->operands[line->nr_operands] = NULL;
	line->command = line->runs_command && line->nr_operands ? line->operands : NULL;
	return status;
}

const struct option *options_given(const struct command_line *line, const struct option *table)
{
	for (const struct option_group *group = line->groups; group->options; group++)
		if (group->options == table)
			return group->first_given;
	return NULL;
}

enum status option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			  uint64_t *value)
{
	if (parse_decimal(text, value) && *value >= least && *value <= most)
		return STATUS_OK;
	return fail_usage("bad value '%s' for %s: give a whole number from %" PRIu64 " to %" PRIu64,
			  text, option, least, most);
}

enum status option_time(const char *option, const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	if (parse_time(text, bare_unit_ns, ns))
		return STATUS_OK;
	return fail_usage("bad time '%s' for %s: give a number and a unit, as in 500us, 1.5s or 2m",
			  text, option);
}

enum status option_rows(const char *text, size_t *rows)
{
	uint64_t number = 0;
	enum status status = option_number("-E", text, 1, INT32_MAX, &number);

	*rows = number;
	return status;
}

/* With the name left out, `--save -d 5` would write a file called -d and run a command called 5. */
enum status option_path(const char *option, const char *text, const char **path)
{
	if (!*text)
		return fail_usage("%s needs a file name that is not empty", option);
	if (text[0] == '-' && text[1])
		return fail_usage(
			"%s needs a file name, and '%s' looks like an option: write ./%s if it is the file",
			option, text, text);
	*path = text;
	return STATUS_OK;
}

enum status option_list(const char *option, const char *text, struct strings *items)
{
	text_split(text, items);
	vec_for_each(item, items)
		if (!**item)
			return fail_usage(
				"the list '%s' for %s has an empty item: remove the stray comma",
				text, option);
	return STATUS_OK;
}
