/*
 * What an option's value or an operand can be, for completion and the man pages. The names come
 * from the tables that parse them.
 */
#ifndef TOOLS_OPTIONS_VALUES_H
#define TOOLS_OPTIONS_VALUES_H

#include <stdbool.h>

#include "util/base/vec.h"

enum value_shape {
	VALUE_WORD,
	VALUE_LIST,  /* words with commas between them */
	VALUE_START, /* a word, and then something that cannot be listed */
	VALUE_FILE,
	VALUE_COMMAND,
};

struct values {
	enum value_shape shape;
	/* Adds the words, which are the same on every machine. */
	void (*list)(struct strings *words);
	/* Or adds this machine's, for what is typed so far. A tab and a remark may follow each. */
	void (*find)(struct strings *words, const char *typed);
	/* Whether the text begins as a value does. Only an option that can stand alone needs it. */
	bool (*begin)(const char *text);
};

extern const struct values key_values, figure_values, limit_values, type_values, format_values;
extern const struct values file_values, command_values;
extern const struct values pid_values, tid_values, comm_values, cgroup_values;

/* The listed words with commas between them, for the caller to free. */
char *values_text(const struct values *values);
/* For a flag that also takes a value, but only after "=". */
extern const struct values optional_value;

#endif
