/*
 * Command-line parsing from tables. A subcommand lists groups of options, each with the struct that
 * its handlers fill in, and the same tables give its help, man page and completion. Long
 * options cannot be abbreviated, so that a new option never breaks a script.
 */
#ifndef TOOLS_OPTIONS_OPTIONS_H
#define TOOLS_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/options/values.h"

#define TEXT_OF(macro) QUOTE(macro)
#define QUOTE(text)    #text

struct option;
typedef enum status option_handler(const struct option *option, void *target, const char *value);

struct option {
	char letter; /* 0 for none */
	const char *name;
	const char *value; /* what the help calls its value; NULL for a flag */
	const char *help;  /* NULL to leave it out of the help */
	option_handler *apply;
	const struct values *values; /* NULL if they cannot be completed */
	size_t offset;		     /* in the group's target, of the part that apply() is given */
	size_t least, most;	     /* for a number */
	const char *implied;	     /* the value that a flag stands for, or NULL */
	const char *alone;	     /* the flag that its letter means when no value follows that */
};

/*
 * Most options only set one member of a struct, and one of these ends their row. A member of the
 * wrong type fails the build. An INPUT is a file to read, a PATH is one to write, and SYMBOLS are
 * names that may have commas in them.
 */
#define STORE(handler, kind, type, member)                                              \
	.apply = (handler), .offset = _Generic(((struct type *)0)->member, typeof(kind) \
					       : offsetof(struct type, member))
#define FLAG(...)    STORE(store_flag, bool, __VA_ARGS__)
#define INPUT(...)   STORE(store_text, const char *, __VA_ARGS__), .values = &file_values
#define PATH(...)    STORE(store_path, const char *, __VA_ARGS__), .values = &file_values
#define TIME(...)    STORE(store_time, uint64_t, __VA_ARGS__)
#define FIELDS(...)  STORE(store_fields, struct fields, __VA_ARGS__), .values = &figure_values
#define SYMBOLS(...) STORE(store_symbols, struct strings, __VA_ARGS__)
#define NUMBER(from, to, ...) \
	STORE(store_number, size_t, __VA_ARGS__), .least = (from), .most = (to)

struct option_group {
	const char *title;
	const struct option *options; /* ends with an option that has no name */
	void *target;
	const struct option *first_given; /* these two are set by parsing */
	uint64_t given;			  /* a bit for each option */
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
/* Whether the option with that long name has been. */
bool options_have(const struct command_line *line, const char *name);

/* handlers.c */
option_handler store_flag, store_text, store_path, store_time, store_keys, store_fields,
	store_symbols, store_number, option_ignore;
enum status option_number(const struct option *option, const char *text, uint64_t least,
			  uint64_t most, uint64_t *value);
enum status option_time(const struct option *option, const char *text, uint64_t bare_unit_ns,
			uint64_t *ns);
/* Finds the text among the option's listed values, which a message calls by the option's name. */
enum status option_choice(const struct option *option, const char *text, size_t *index);
/* Appends the items of a comma-separated list, none of which may be empty. */
enum status option_list(const struct option *option, const char *text, struct strings *items);
/* That check alone, for a list that is split in another way. */
enum status option_check_items(const struct option *option, const char *text,
			       const struct strings *items);

/* Starts a handler, whose body sees `option`, `value` and a typed pointer to the group's target. */
#define OPTION_HANDLER(name, type, target)                                                     \
	static enum status name##_typed(const struct option *, typeof(type) *, const char *);  \
	static enum status name(const struct option *option, void *untyped, const char *value) \
	{                                                                                      \
		return name##_typed(option, untyped, value);                                   \
	}                                                                                      \
	static enum status name##_typed(const struct option *option UNUSED,                    \
					typeof(type) *(target)UNUSED, const char *value UNUSED)

#endif
