#include "tools/options/options.h"

#include <stdio.h>
#include <string.h>

#include "util/base/file.h"
#include "util/output/output.h"

#define HELP_COLUMN 32

struct parser {
	struct command_line *line;
	char **next;
	struct last_word *last; /* NULL unless the line is only being examined */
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

char options_letter(const struct command_line *line, const struct option *option)
{
	if (option->letter && find_option(line, option->letter, NULL, 0).option == option)
		return option->letter;
	return 0;
}

static void print_option(const struct command_line *line, const struct option *option)
{
	char letter = options_letter(line, option);
	int width = letter ? printf("  -%c, ", letter) : printf("      ");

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
				print_option(line, option);
	}
	printf("\nExamples:\n%s", line->examples);
	line->help_shown = true;
	return output_flush_stdout();
}

static bool value_follows(const struct parser *parser)
{
	return *parser->next && strcmp(*parser->next, "--") != 0;
}

/* `value` is what was attached to the option, or NULL. */
static enum status apply(struct parser *parser, struct match match, const char *spelling,
			 const char *value)
{
	const struct option *option = match.option;

	if (option->value && !value && value_follows(parser))
		value = *parser->next++;
	if (parser->last) {
		if (value && !*parser->next)
			*parser->last = (struct last_word){ .option = option, .value = value };
		return STATUS_OK;
	}
	if (value && !option->value && option->values != &optional_value)
		return fail_usage("%s takes no value", spelling);
	if (option->value && !value)
		return fail_usage("%s needs a value: %s %s", spelling, spelling, option->value);
	match.group->first_given = match.group->first_given ?: option;
	match.group->given |= UINT64_C(1) << (option - match.group->options);
	return option->apply(option, (char *)match.group->target + option->offset,
			     value ?: option->implied);
}

/* For an option that is in no table. */
static enum status help_or_refuse(struct parser *parser, const char *spelling, bool is_help)
{
	if (parser->last)
		return STATUS_OK;
	if (is_help)
		return print_help(parser->line);
	return fail_usage("unknown option '%s': see 'lockstat %s --help'", spelling,
			  parser->line->subcommand);
}

static enum status parse_long(struct parser *parser, const char *argument)
{
	size_t length = strcspn(argument, "=");
	AUTO_FREE char *spelling = must(strndup(argument, length));
	struct match match = find_option(parser->line, 0, argument + 2, length - 2);

	if (!match.option)
		return help_or_refuse(parser, spelling, strcmp(argument, "--help") == 0);
	return apply(parser, match, spelling, argument[length] ? argument + length + 1 : NULL);
}

/* Whether the letters are flags, or flags and then one option that takes a value. */
static bool is_bundle(const struct command_line *line, const char *letters)
{
	/* In `-aproces`, -p with "roces" is not what was meant. */
	bool is_word = *letters != 'b' && !letters[strspn(letters, "abcdefghijklmnopqrstuvwxyz,")];

	for (; *letters; letters++) {
		const struct option *option = find_option(line, *letters, NULL, 0).option;

		if (!option || option->value)
			return option && !(is_word && letters[1]);
	}
	return true;
}

/*
 * perf's `-b -a sleep 5` has a command where a value could be. Many a wrong value is some program's
 * name too, such as `comm`, so it also takes perf's -b, or an argument for the program.
 */
static bool command_follows(const struct parser *parser)
{
	const char *argument = parser->next[1];

	return parser->line->runs_command && file_is_program(*parser->next) &&
	       (options_have(parser->line, "use-bpf") || (argument && *argument != '-'));
}

/* `rest` is what follows the option's letter in its word. */
static bool stands_alone(const struct parser *parser, const struct option *option, const char *rest)
{
	bool is_being_typed = parser->last && !*parser->next;

	if (*rest)
		return !is_being_typed && !option->values->begin(rest) &&
		       is_bundle(parser->line, rest);
	if (!*parser->next || **parser->next == '-')
		return true;
	return !option->values->begin(*parser->next) && command_follows(parser);
}

static enum status parse_letters(struct parser *parser, const char *letters)
{
	enum status status = STATUS_OK;

	for (; *letters && !status; letters++) {
		struct match match = find_option(parser->line, *letters, NULL, 0);
		const char spelling[] = { '-', *letters, '\0' };

		if (!match.option)
			return help_or_refuse(parser, spelling, *letters == 'h');
		if (match.option->alone && stands_alone(parser, match.option, letters + 1))
			match = find_option(parser->line, 0, match.option->alone,
					    strlen(match.option->alone));
		if (!match.option)
			return fail_usage("%s needs a value here", spelling);
		if (match.option->value)
			return apply(parser, match, spelling, letters[1] ? letters + 1 : NULL);
		status = apply(parser, match, spelling, NULL);
	}
	return status;
}

static enum status parse(struct command_line *line, char **argv, struct last_word *last)
{
	struct parser parser = { line, argv, last };
	enum status status = STATUS_OK;
	bool options_ended = false;

	line->operands = argv;
	while (*parser.next && !status && !line->help_shown) {
		char *argument = *parser.next++;

		if (last)
			*last = (struct last_word){ .after_options = options_ended };
		if (options_ended || argument[0] != '-' || !argument[1]) {
			line->operands[line->nr_operands++] = argument;
			options_ended |= line->runs_command;
		} else if (strcmp(argument, "--") == 0) {
			options_ended = line->saw_dashes = true;
			if (line->runs_command && !*parser.next && !last)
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

enum status options_parse(struct command_line *line, char **argv)
{
	return parse(line, argv, NULL);
}

void options_examine(struct command_line *line, char **argv, struct last_word *last)
{
	*last = (struct last_word){ 0 };
	parse(line, argv, last);
}

const struct option *options_given(const struct command_line *line, const struct option *table)
{
	for (const struct option_group *group = line->groups; group->options; group++)
		if (group->options == table)
			return group->first_given;
	return NULL;
}

bool options_have(const struct command_line *line, const char *name)
{
	for (const struct option_group *group = line->groups; group->options; group++)
		for (size_t i = 0; group->options[i].name; i++)
			if (group->given >> i & 1 && strcmp(group->options[i].name, name) == 0)
				return true;
	return false;
}
