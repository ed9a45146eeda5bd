/*
 * Command-line parsing from tables. A subcommand lists groups of options, each with the struct that
 * its handlers fill in, and the same tables give its help, man page and completion. Long
 * options cannot be abbreviated, so that a new option never breaks a script.
 */
#ifndef TOOLS_OPTIONS_H
#define TOOLS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/values.h"

struct option {
	char letter; /* 0 for none */
	const char *name;
	const char *value; /* what the help calls its value; NULL for a flag */
	const char *help;  /* NULL to leave it out of the help */
	enum status (*apply)(void *target, const char *value);
	const struct values *values; /* NULL if they cannot be completed */
};

struct option_group {
	const char *title;
	const struct option *options; /* ends with an option that has no name */
	void *target;
	const struct option *first_given; /* set by parsing */
};

struct command_line {
	const char *subcommand;
	const char *usage;
	const char *summary;
	const char *examples;
	struct option_group *groups; /* ends with a group that has no options */
	/* Options end at the first operand, since what follows belongs to the user's command. */
	bool runs_command;
	const struct values *operand_values; /* where they are not that command */

	/* Set by parsing. The operands end with NULL, and point into argv. */
	char **operands;
	size_t nr_operands;
	char **command; /* the operands, if they are a command; otherwise NULL */
	bool saw_dashes;
	bool help_shown; /* or the like, so nothing is to be run */
};

/* argv starts after the subcommand's name, and is reordered. */
typedef enum status options_parse_fn(struct command_line *line, char **argv);
options_parse_fn options_parse;

struct last_word {
	const struct option *option; /* whose value the word ends with, or NULL */
	const char *value;	     /* points into the word */
	bool after_options;
};

/* Parses a line that is still being typed: applies nothing, and passes over mistakes. */
void options_examine(struct command_line *line, char **argv, struct last_word *last);
/* The option's letter, or 0 if it has none or an earlier group has taken it. */
char options_letter(const struct command_line *line, const struct option *option);
/* The first option of that table to have been given, or NULL. */
const struct option *options_given(const struct command_line *line, const struct option *table);

/* The handler of a flag that is accepted and not needed. */
enum status option_ignore(void *target, const char *value);

/* For handlers. `option` names the option in messages. */
enum status option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			  uint64_t *value);
enum status option_time(const char *option, const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* Finds the text among the listed values. `noun` is what a message calls one. */
enum status option_choice(const char *noun, const char *text, const struct values *values,
			  size_t *index);
/* The value of -E. */
enum status option_rows(const char *text, size_t *rows);
/* A file to write. Refuses a name that is empty, or is surely the next option. */
enum status option_path(const char *option, const char *text, const char **path);
/* Appends the items of a comma-separated list, none of which may be empty. */
enum status option_list(const char *option, const char *text, struct strings *items);
/* That check alone, for a list that is split in another way. */
enum status option_check_items(const char *option, const char *text, const struct strings *items);

/* Starts an option's handler, whose body sees `value` and a typed pointer to the group's target. */
#define OPTION_HANDLER(name, type, target)                                              \
	static enum status name##_typed(typeof(type) *, const char *);                  \
	static enum status name(void *untyped, const char *value)                       \
	{                                                                               \
		return name##_typed(untyped, value);                                    \
	}                                                                               \
	static enum status name##_typed(typeof(type) *(target) __attribute__((unused)), \
					const char *value __attribute__((unused)))

#endif
