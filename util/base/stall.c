#include "util/base/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "util/base/clock.h"

#define TICK	       (100 * NS_PER_MS)
#define PATIENCE_TICKS 10

/* A signal handler needs this. */
static struct {
	bool is_on;
	timer_t timer;
	int dead_end; /* a descriptor that refuses every write */
	void (*tend)(void *context);
	void *context;
	volatile sig_atomic_t fd, ticks, is_impatient, gave_up;
} guard;

static bool is_asked_to_stop(void)
{
	sigset_t pending;

	return guard.is_impatient ||
	       (sigpending(&pending) == 0 &&
		(sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		 sigismember(&pending, SIGHUP)));
}

/* This interrupts the write. One that is tried again after the last tick fails at once. */
static void tick(int signal __attribute__((unused)))
{
	int saved_errno = errno;

	if (is_asked_to_stop() && ++guard.ticks >= PATIENCE_TICKS)
		guard.gave_up = dup2(guard.dead_end, guard.fd) >= 0;
	errno = saved_errno;
}

bool stall_guard_writes(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };
	const struct sigaction action = { .sa_handler = tick };
	sigset_t ticks;

	if (guard.is_on)
		return true;
	sigemptyset(&ticks);
	sigaddset(&ticks, SIGRTMIN);
	guard.dead_end = open("/", O_PATH | O_CLOEXEC);
	guard.is_on = guard.dead_end >= 0 && sigaction(SIGRTMIN, &action, NULL) == 0 &&
		      sigprocmask(SIG_UNBLOCK, &ticks, NULL) == 0 &&
		      timer_create(CLOCK_MONOTONIC, &event, &guard.timer) == 0;
	return guard.is_on;
}

void stall_lose_patience(void)
{
	guard.is_impatient = true;
}

void stall_meanwhile(void (*tend)(void *context), void *context)
{
	guard.tend = tend;
	guard.context = context;
}

static void set_timer(uint64_t period)
{
	const struct itimerspec times = { clock_span(period), clock_span(period) };

	/* This fails only for a timer that does not exist. */
	if (guard.is_on)
		timer_settime(guard.timer, 0, &times, NULL);
}

static void watch_from(int fd, int ticks)
{
	guard.fd = fd;
	guard.ticks = ticks;
	guard.gave_up = false;
	set_timer(TICK);
}

void stall_watch(int fd)
{
	watch_from(fd, 0);
}

bool stall_unwatch(void)
{
	set_timer(0);
	return guard.gave_up;
}

/* The work may write a message of its own. */
static void tend_once(void)
{
	void (*tend)(void *context) = guard.tend;

	guard.tend = NULL;
	if (tend)
		tend(guard.context);
	guard.tend = tend;
}

bool stall_write(int fd, const void *bytes, size_t size)
{
	int ticks = 0;

	for (size_t done = 0; done < size;) {
		ssize_t put;
		int error;

		watch_from(fd, ticks);
		put = write(fd, (const char *)bytes + done, size - done);
		error = put < 0 ? errno : 0;
		errno = stall_unwatch() ? ECANCELED : error;
		if (errno && errno != EINTR)
			return false;
		ticks = put > 0 ? 0 : guard.ticks;
		done += put > 0 ? (size_t)put : 0;
		if (done < size)
			tend_once();
	}
	return true;
}
