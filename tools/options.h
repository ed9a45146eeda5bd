/*
 * Command-line parsing from tables. A subcommand lists groups of options, each with the struct that
 * its handlers fill in, and the same tables print its help. Long options cannot be abbreviated, so
 * that a new option never breaks a script.
 */
#ifndef TOOLS_OPTIONS_H
#define TOOLS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

struct option {
	char letter; /* 0 for none */
	const char *name;
	const char *value; /* what the help calls its value; NULL for a flag */
	const char *help;  /* NULL to leave it out of the help */
	enum status (*apply)(void *target, const char *value);
	const char *hint; /* added to the message when the value is missing */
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

	/* Set by parsing. The operands end with NULL, and point into argv. */
	char **operands;
	size_t nr_operands;
	char **command; /* the operands, if they are a command; otherwise NULL */
	bool saw_dashes;
	bool help_shown;
};

/* argv starts after the subcommand's name, and is reordered. */
enum status options_parse(struct command_line *line, char **argv);
/* The first option of that table to have been given, or NULL. */
const struct option *options_given(const struct command_line *line, const struct option *table);

/* For handlers. `option` names the option in messages. */
enum status option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			  uint64_t *value);
enum status option_time(const char *option, const char *text, uint64_t bare_unit_ns, uint64_t *ns);
/* The value of -E. */
enum status option_rows(const char *text, size_t *rows);
/* A file to write. Refuses a name that is empty, or is surely the next option. */
enum status option_path(const char *option, const char *text, const char **path);
/* Appends the items of a comma-separated list, none of which may be empty. */
enum status option_list(const char *option, const char *text, struct strings *items);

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
