#include "util/live/run/command.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/log.h"

#define STOP_PATIENCE  NS_PER_S
#define SIGNAL_STATUS  128
#define CANNOT_EXECUTE 127

static _Noreturn void run_child(char **argv, int channel, bool output_to_stderr,
				const struct signals *signals)
{
	char go;
	int error;

	if (read(channel, &go, 1) != 1)
		_exit(CANNOT_EXECUTE);
	signals_restore(signals);
	if (!output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		execvp(argv[0], argv);
	error = errno;
	send(channel, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(CANNOT_EXECUTE);
}

static enum status cannot_start(const struct command *command, int error)
{
	return fail_with(STATUS_COMMAND_FAILED, "cannot run '%s': %s%s", command->argv[0],
			 strerror(error), error == ENOENT ? "; check its name and PATH" : "");
}

enum status command_prepare(struct command *command, char **argv, bool output_to_stderr,
			    const struct signals *signals)
{
	int ends[2], error;

	*command = (struct command){ .argv = argv };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cannot_start(command, errno);
	command->pid = fork();
	if (command->pid == 0) {
		close(ends[0]);
		run_child(argv, ends[1], output_to_stderr, signals);
	}
	error = errno;
	close(ends[1]);
	command->channel = ends[0];
	if (command->pid > 0)
		return STATUS_OK;
	close(ends[0]);
	command->pid = 0;
	return cannot_start(command, error);
}

enum status command_release(struct command *command)
{
	int error = 0;

	/* A successful exec closes the other end, and so does the child's death by a signal. */
	if (send(command->channel, "", 1, MSG_NOSIGNAL) == 1 &&
	    recv(command->channel, &error, sizeof(error), 0) != sizeof(error))
		error = 0;
	close(command->channel);
	if (!error)
		return STATUS_OK;
	command->exited = waitpid(command->pid, &command->wait_status, 0) > 0;
	return cannot_start(command, error);
}

bool command_has_exited(struct command *command)
{
	if (command->pid && !command->exited)
		command->exited = waitpid(command->pid, &command->wait_status, WNOHANG) > 0;
	return command->exited;
}

void command_stop(struct command *command)
{
	uint64_t until = clock_now() + STOP_PATIENCE;

	if (!command->pid || command_has_exited(command))
		return;
	command->stopped_by_us = true;
	if (kill(command->pid, SIGTERM)) {
		log_warning("cannot stop '%s' (PID %d): %s", command->argv[0], command->pid,
			    strerror(errno));
		return;
	}
	while (!command_has_exited(command) && clock_now() < until)
		clock_sleep(NS_PER_MS);
	if (!command->exited)
		log_warning("'%s' (PID %d) is still running after SIGTERM", command->argv[0],
			    command->pid);
}

int command_exit_status(const struct command *command)
{
	if (!command->exited || command->stopped_by_us)
		return -1;
	return WIFSIGNALED(command->wait_status) ? SIGNAL_STATUS + WTERMSIG(command->wait_status) :
						   WEXITSTATUS(command->wait_status);
}

enum status command_verdict(const struct command *command)
{
	int status = command_exit_status(command);

	if (status <= 0)
		return STATUS_OK;
	if (WIFSIGNALED(command->wait_status))
		return fail_with(STATUS_COMMAND_FAILED, "'%s' was killed by signal %d (%s)",
				 command->argv[0], WTERMSIG(command->wait_status),
				 strsignal(WTERMSIG(command->wait_status)));
	return fail_with(STATUS_COMMAND_FAILED, "'%s' failed with exit status %d", command->argv[0],
			 status);
}
