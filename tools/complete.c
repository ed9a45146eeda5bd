#include "tools/complete.h"

#include <stdio.h>
#include <string.h>

#include "tools/commands.h"
#include "util/base/text.h"
#include "util/output/output.h"

/* "lockstat" and the subcommand. */
#define WORDS_BEFORE 2

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Prints and frees the candidates for the end of `word`, from `typed` on. */
static void offer(struct strings *words, const char *word, const char *typed, bool is_start)
{
	const char *last = NULL;

	vec_sort(words, compare_words);
	vec_for_each(candidate, words)
		is_start |= text_starts_with(*candidate, typed) && !strchr(*candidate, '\t') &&
			    text_ends_with(*candidate, "/");
	printf("%s %td\n", is_start ? "starts" : "words", typed - word);
	vec_for_each(candidate, words) {
		if (text_starts_with(*candidate, typed) && text_compare(*candidate, last) != 0)
			puts(*candidate);
		last = *candidate;
	}
	strings_free(words);
}

static void offer_values(const struct values *values, const char *word, const char *typed)
{
	struct strings words = { 0 };

	if (values->shape == VALUE_FILE) {
		printf("files %td\n", typed - word);
		return;
	}
	if (values->shape == VALUE_LIST && strchr(typed, ','))
		typed = strrchr(typed, ',') + 1;
	if (values->list)
		values->list(&words);
	if (values->find)
		values->find(&words, typed);
	offer(&words, word, typed, values->shape == VALUE_START);
}

/* A letter is offered only as itself, since each option is in the list by name. */
static void offer_options(const struct command_line *line, const char *word)
{
	struct strings words = { 0 };

	strings_add(&words, "--help\tlist the options");
	for (const struct option_group *group = line->groups; group->options; group++) {
		for (const struct option *option = group->options; option->name; option++) {
			char letter = options_letter(line, option);
			AUTO_FREE char *help = must_strdup(option->help ?: "");

			for (char *end = help; (end = strchr(end, '\n'));)
				*end = ' ';
			if (option->help)
				vec_push(&words, must_format("--%s\t%s", option->name, help));
			if (option->help && letter && word[0] && word[1] == letter)
				vec_push(&words, must_format("-%c\t%s", letter, help));
		}
	}
	offer(&words, word, word, false);
}

static enum status complete_arguments(struct command_line *line, char **argv)
{
	const struct values *operands = line->runs_command ? &command_values : line->operand_values;
	static const struct values unknown;
	struct last_word last;
	const char *word;
	size_t nr = 1;

	while (argv[nr])
		nr++;
	word = argv[nr - 1];
	options_examine(line, argv, &last);
	if (last.option)
		offer_values(last.option->values ?: &unknown, word, last.value);
	else if (!operands ||
		 (!last.after_options && (*word == '-' || (!*word && line->runs_command))))
		offer_options(line, word);
	else if (operands->shape == VALUE_COMMAND)
		printf("command %zu\n",
		       WORDS_BEFORE + nr - (line->runs_command ? line->nr_operands : 1));
	else
		offer_values(operands, word, word);
	line->help_shown = true;
	return STATUS_OK;
}

static void offer_subcommands(const char *word, bool is_first)
{
	struct strings words = { 0 };

	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		vec_push(&words, must_format("%s\t%s", subcommand->name, subcommand->summary));
	if (is_first && *word == '-') {
		for (const struct option *option = own_options; option->name; option++)
			vec_push(&words, must_format("--%s\t%s", option->name, option->help));
	} else if (is_first) {
		strings_add(&words, "help\tlist a subcommand's options");
	}
	offer(&words, word, word, false);
}

enum status complete(char **words)
{
	const struct subcommand *subcommand = words[0] ? subcommand_of_name(words[0]) : NULL;
	enum status status = STATUS_OK;

	if (!words[0] || !words[1])
		offer_subcommands(words[0] ?: "", true);
	else if (subcommand)
		status = subcommand->run(words + 1, complete_arguments);
	else if (strcmp(words[0], "help") == 0 && !words[2])
		offer_subcommands(words[1], false);
	else
		puts("words 0");
	return status ?: output_flush_stdout();
}
