#include "util/live/run/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/stall.h"

enum status signals_take(struct signals *signals)
{
	/* With SIGCHLD ignored, the kernel would throw the command's exit status away. */
	const struct sigaction by_default = { .sa_handler = SIG_DFL };
	struct sigaction hangup;
	sigset_t taken;

	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGCHLD);
	/* Under nohup, a hang-up is meant to change nothing. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);

	signals->stop = 0;
	signals->fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0 || sigprocmask(SIG_BLOCK, &taken, &signals->inherited) ||
	    sigaction(SIGCHLD, &by_default, &signals->inherited_child_action) ||
	    !stall_guard_writes())
		return fail_cannot("cannot take over signals: %s", strerror(errno));
	return STATUS_OK;
}

bool signals_poll(struct signals *signals)
{
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* The first Ctrl-C asks for the report, which a pager may take slowly. */
		if (signals->stop || info.ssi_signo != SIGINT || info.ssi_code != SI_KERNEL)
			stall_lose_patience();
		signals->stop = signals->stop ?: (int)info.ssi_signo;
	}
	return signals->stop;
}

void signals_restore(const struct signals *signals)
{
	sigaction(SIGCHLD, &signals->inherited_child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals->inherited, NULL);
}
