/* Running the user's command. */
#ifndef UTIL_LIVE_RUN_COMMAND_H
#define UTIL_LIVE_RUN_COMMAND_H

#include <sys/types.h>

#include "util/live/run/signals.h"

struct command {
	char **argv;
	pid_t pid;
	int channel; /* a byte lets the child exec; an errno value comes back if it cannot */
	bool exited;
	bool stopped_by_us;
	int wait_status;
};

/* Forks a child that waits for command_release(), and never runs the command if lockstat dies. */
enum status command_prepare(struct command *command, char **argv, bool output_to_stderr,
			    const struct signals *signals);
/* Returns STATUS_COMMAND_FAILED if the command cannot start. */
enum status command_release(struct command *command);
bool command_has_exited(struct command *command);
/* Sends SIGTERM if it is still running, and waits a moment for it to go. */
void command_stop(struct command *command);

/* As a shell would give it, or -1 if it did not end by itself. */
int command_exit_status(const struct command *command);
/* Says so if it failed. Being stopped is no failure. */
enum status command_verdict(const struct command *command);

#endif
