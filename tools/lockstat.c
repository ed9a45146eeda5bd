/* The entry point: picks the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands.h"
#include "tools/complete.h"
#include "tools/manpage.h"
#include "util/output/output.h"

static enum status print_help(void)
{
	puts("Usage: lockstat " LOCKSTAT_USAGE "\n\n" LOCKSTAT_SUMMARY "\n\nSubcommands:");
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		printf("  %-12s%s\n", subcommand->name, subcommand->summary);
	puts("\nOptions:");
	for (const struct option *option = own_options; option->name; option++)
		printf("  --%-10s%s\n", option->name, option->help);
	fputs("\nExamples:\n" LOCKSTAT_EXAMPLES, stdout);
	return output_flush_stdout();
}

static void do_nothing(int signal UNUSED)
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

static enum status run(const char *name, char **arguments, options_parse_fn *parse)
{
	const struct subcommand *subcommand = subcommand_of_name(name);

	if (!subcommand)
		return fail_usage("unknown subcommand '%s': see 'lockstat --help'", name);
	return subcommand->run(arguments, parse);
}

static enum status dispatch(const char *name, char **arguments)
{
	if (strcmp(name, "--complete") == 0)
		return complete(arguments);
	if (strcmp(name, "--man") == 0)
		return *arguments ? run(*arguments, arguments + 1, manpage_of_subcommand) :
				    manpage_of_lockstat();
	if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
		return print_help();
	if (strcmp(name, "--version") == 0) {
		puts("lockstat " LOCKSTAT_VERSION);
		return output_flush_stdout();
	}
	if (name[0] == '-')
		return fail_usage("options follow the subcommand: try 'lockstat contention %s'",
				  name);
	return run(name, arguments, options_parse);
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
