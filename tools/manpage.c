#include "tools/manpage.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tools/commands.h"
#include "util/base/parse.h"
#include "util/output/output.h"

static const char *const statuses[] = {
	[STATUS_OK] = "Done.",
	[STATUS_GATE_FAILED] = "A gate or a budget failed.",
	[STATUS_USAGE] = "Bad usage.",
	[STATUS_CANNOT] = "Cannot trace, read or write.",
	[STATUS_COMMAND_FAILED] =
		"COMMAND failed or could not start.\nIf it ran, the report is still written.",
	[STATUS_INCONCLUSIVE] =
		"A gate's threshold was passed,\nbut with too few runs to tell that from noise.",
};

/* Escapes what roff would obey, and what it would print as a character that no shell takes. */
static void put(const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '.' && (c == text || c[-1] == '\n'))
			fputs("\\&.", stdout);
		else if (*c == '-')
			fputs("\\-", stdout);
		else if (*c == '\'')
			fputs("\\(aq", stdout);
		else if (*c == '\\')
			fputs("\\e", stdout);
		else
			putchar(*c);
	}
}

static void put_between(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	put(text);
	fputs(after, stdout);
}

/* SOURCE_DATE_EPOCH is how a package's build asks for the same bytes every time. */
static void print_title(const char *suffix, const char *summary)
{
	const char *fixed = getenv("SOURCE_DATE_EPOCH");
	uint64_t seconds;
	time_t when = fixed && parse_decimal(fixed, &seconds) ? (time_t)seconds : time(NULL);
	struct tm day = { .tm_mday = 1 };

	gmtime_r(&when, &day);
	fputs(".TH LOCKSTAT", stdout);
	for (const char *c = suffix; *c; c++)
		putchar(toupper((unsigned char)*c));
	printf(" 1 %04d-%02d-%02d \"lockstat " LOCKSTAT_VERSION "\"\n.nh\n.ad l\n",
	       day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
	put_between(".SH NAME\nlockstat", suffix, " \\- ");
	put_between("", summary, "\n");
}

/* An example's remark follows it after a run of spaces, and here goes above it as a comment. */
static void print_examples(const char *examples)
{
	AUTO_FREE char *copy = must_strdup(examples);
	char *left = copy, *line;

	puts(".SH EXAMPLES");
	for (bool first = true; (line = strsep(&left, "\n")) && *line; first = false) {
		char *command = line + strspn(line, " "), *gap = strstr(command, "  ");

		puts(first ? ".nf" : ".sp");
		if (gap) {
			put_between("# ", gap + strspn(gap, " "), "\n");
			*gap = '\0';
		}
		put_between("", command, "\n");
	}
	puts(".fi");
}

/* Unless the option's help has them all. */
static void print_names(const struct option *option)
{
	AUTO_FREE char *names = values_text(option->values);
	AUTO_STRINGS words = { 0 };
	bool missing = false;

	option->values->list(&words);
	vec_for_each(word, &words)
		missing |= !strstr(option->help, *word);
	if (missing)
		put_between(".br\nNames: ", names, ".\n");
}

static void print_option(const struct option *option, char letter)
{
	puts(".TP");
	if (letter)
		printf("\\fB\\-%c\\fR, ", letter);
	put_between("\\fB\\-\\-", option->name, "\\fR");
	if (option->value)
		put_between(" \\fI", option->value, "\\fR");
	put_between("\n", option->help, "\n");
	if (option->values && option->values->list)
		print_names(option);
}

static void print_manual_pointer(void)
{
	puts(".PP\nThe full manual is in\n.I share/doc/lockstat\n"
	     "under the prefix that lockstat is installed in.");
}

enum status manpage_of_subcommand(struct command_line *line, char **argv UNUSED)
{
	const struct subcommand *subcommand = subcommand_of_name(line->subcommand);
	AUTO_FREE char *suffix = must_format("-%s", line->subcommand);

	print_title(suffix, subcommand->summary);
	printf(".SH SYNOPSIS\n.B lockstat %s\n", subcommand->name);
	put_between("", line->usage, "\n");
	put_between(".SH DESCRIPTION\n", line->summary, "\n");
	if (subcommand->alias)
		printf(".PP\n.B lockstat %s\nis short for it.\n", subcommand->alias);
	puts(".SH OPTIONS");
	for (const struct option_group *group = line->groups; group->options; group++) {
		if (group->title)
			put_between(".SS ", group->title, "\n");
		for (const struct option *option = group->options; option->name; option++)
			if (option->help)
				print_option(option, options_letter(line, option));
	}
	puts(".SH EXIT STATUS\nSee\n.BR lockstat (1).");
	print_examples(line->examples);
	puts(".SH SEE ALSO\n.BR lockstat (1)");
	print_manual_pointer();
	line->help_shown = true;
	return output_flush_stdout();
}

enum status manpage_of_lockstat(void)
{
	print_title("", "show who waits for locks");
	puts(".SH SYNOPSIS\n.B lockstat\n" LOCKSTAT_USAGE "\n"
	     ".SH DESCRIPTION\n" LOCKSTAT_SUMMARY "\n"
	     "It traces the kernel's locks, and a program's own, with BPF.\n"
	     "That takes root, or CAP_BPF, CAP_PERFMON and CAP_SYSLOG.\n"
	     "Reading a saved profile takes no privileges.\n"
	     ".SS Subcommands");
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
		printf(".TP\n.BR lockstat\\-%s (1)\n", subcommand->name);
		put_between("", subcommand->summary, "\n");
	}
	puts(".SH OPTIONS");
	for (const struct option *option = own_options; option->name; option++)
		print_option(option, 0);
	puts(".SH EXIT STATUS");
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		printf(".TP\n.B %zu\n", i);
		put_between("", statuses[i], "\n");
	}
	print_examples(LOCKSTAT_EXAMPLES);
	puts(".SH SEE ALSO\n.BR perf\\-lock (1)");
	print_manual_pointer();
	return output_flush_stdout();
}
