#include "tools/commands.h"

#include <string.h>

#include "util/base/text.h"

const struct subcommand subcommands[] = {
	{ "explain", NULL, "say which locks matter, who held them and why", cmd_explain },
	{ "contention", "con", "trace lock waits, or read a profile, and report", cmd_contention },
	{ "top", NULL, "watch lock waits live, or browse a profile", cmd_top },
	{ "record", NULL, "save a profile by several keys, to report on later", cmd_record },
	{ "merge", NULL, "add up profiles from many runs or hosts", cmd_merge },
	{ "diff", NULL, "compare two profiles, and gate on the change", cmd_diff },
	{ "compare", NULL, "run two commands in turn, then diff", cmd_compare },
	{ "doctor", NULL, "check what works on this machine, and how to fix the rest", cmd_doctor },
	{ 0 },
};

const struct option own_options[] = {
	{ .name = "help", .help = "list the subcommands, or after one, its options (also -h)" },
	{ .name = "man", .help = "print a man page: lockstat's, or a subcommand's named next" },
	{ .name = "version", .help = "print the version" },
	{ 0 },
};

const struct subcommand *subcommand_of_name(const char *name)
{
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		if (strcmp(name, subcommand->name) == 0 ||
		    text_compare(name, subcommand->alias) == 0)
			return subcommand;
	return NULL;
}
