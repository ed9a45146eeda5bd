/* The entry point: picks the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands.h"
#include "util/base/output.h"
#include "util/base/text.h"

#define LOCKSTAT_VERSION "0.1.0"

static const struct subcommand {
	const char *name;
	const char *alias;
	const char *summary;
	enum status (*run)(char **argv);
} subcommands[] = {
	{ "contention", "con", "trace lock waits, or read a profile, and report", cmd_contention },
	{ "top", NULL, "watch lock waits live, or browse a profile", cmd_top },
	{ "record", NULL, "save a profile by several keys, to report on later", cmd_record },
	{ "merge", NULL, "add up profiles from many runs or hosts", cmd_merge },
	{ "diff", NULL, "compare two profiles, and gate on the change", cmd_diff },
	{ "compare", NULL, "run two commands in turn, then diff", cmd_compare },
	{ "doctor", NULL, "check what works on this machine, and how to fix the rest", cmd_doctor },
};

static enum status print_help(void)
{
	puts("Usage: lockstat SUBCOMMAND [OPTIONS]\n\n"
	     "Shows who waits for locks on Linux, where in the code, and for how long.\n\n"
	     "Subcommands:");
	array_for_each(subcommand, subcommands)
		printf("  %-12s%s\n", subcommand->name, subcommand->summary);
	puts("\nExamples:\n"
	     "  lockstat contention -a caller -d 5         the whole machine, by caller\n"
	     "  lockstat contention -a task -- make -j8    one command, by thread\n\n"
	     "'lockstat SUBCOMMAND --help' lists its options; --version prints the version.");
	return output_flush_stdout();
}

static void do_nothing(int signal __attribute__((unused)))
{
}

/*
 * Makes a write to a closed pipe, or past the file size limit, fail rather than kill. A handler is
 * reset by exec, which an ignored signal would not be, so the user's command is not affected.
 */
static bool survive(int signal)
{
	const struct sigaction action = { .sa_handler = do_nothing };
	struct sigaction inherited;

	return sigaction(signal, NULL, &inherited) == 0 &&
	       (inherited.sa_handler == SIG_IGN || sigaction(signal, &action, NULL) == 0);
}

/* If stdout were left closed, the next file opened would become it. Writes to these still fail. */
static bool fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return false;
	return true;
}

static enum status dispatch(const char *name, char **arguments)
{
	array_for_each(subcommand, subcommands)
		if (strcmp(name, subcommand->name) == 0 ||
		    text_compare(name, subcommand->alias) == 0)
			return subcommand->run(arguments);
	if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
		return print_help();
	if (strcmp(name, "--version") == 0) {
		puts("lockstat " LOCKSTAT_VERSION);
		return output_flush_stdout();
	}
	if (name[0] == '-')
		return fail_usage("options follow the subcommand: try 'lockstat contention %s'",
				  name);
	return fail_usage("unknown subcommand '%s': see 'lockstat --help'", name);
}

int main(int argc, char **argv)
{
	if (!fill_closed_streams() || !survive(SIGPIPE) || !survive(SIGXFSZ))
		return fail_cannot("cannot set up the standard streams: %s", strerror(errno));
	if (argc < 2)
		return fail_usage(
			"no subcommand: try 'lockstat contention -d 5', or see 'lockstat --help'");
	if (strcmp(argv[1], "help") == 0 && argv[2] && argv[2][0] != '-')
		return (int)dispatch(argv[2], (char *[]){ (char[]){ "--help" }, NULL });
	return (int)dispatch(argv[1], argv + 2);
}
