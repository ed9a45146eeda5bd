/* The entry point of each cmd_*.c. */
#ifndef TOOLS_CMD_H
#define TOOLS_CMD_H

#include "tools/options/options.h"

/*
 * Takes the arguments after its own name, ending with NULL, and hands them to `parse` with its
 * tables. That is options_parse() for a real run.
 */
typedef enum status subcommand_fn(char **argv, options_parse_fn *parse);

subcommand_fn cmd_explain, cmd_contention, cmd_top, cmd_record, cmd_merge, cmd_diff, cmd_compare,
	cmd_doctor;

#endif
