/* The subcommands, and what lockstat says of itself. */
#ifndef TOOLS_COMMANDS_H
#define TOOLS_COMMANDS_H

#include "tools/cmd.h"

#define LOCKSTAT_VERSION "0.2.0"
#define LOCKSTAT_USAGE	 "SUBCOMMAND [OPTIONS]"
#define LOCKSTAT_SUMMARY "Shows who waits for locks on Linux, where in the code, and for how long."
#define LOCKSTAT_EXAMPLES                                                             \
	"  lockstat explain -p 4711                   why a process waits\n"          \
	"  lockstat contention -a caller -d 5         the whole machine, by caller\n" \
	"  lockstat contention -a task -- make -j8    one command, by thread\n"

struct subcommand {
	const char *name;
	const char *alias;
	const char *summary;
	subcommand_fn *run;
};

/* Ends with one that has no name. */
extern const struct subcommand subcommands[];

/* Those that stand in place of a subcommand. Ends with one that has no name. */
extern const struct option own_options[];

/* By name or alias, or NULL. */
const struct subcommand *subcommand_of_name(const char *name);

#endif
