#include "util/doctor/known_load.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/log.h"

#define ROUNDS	      5
#define HOLD_US	      150000
#define HEAD_START    (30 * NS_PER_MS)
#define SHORTEST_WAIT (20 * NS_PER_MS)
/* A native spinlock's first waiter fires no tracepoint, so it takes three. */
#define MAX_SPINNERS   4
#define CALLS_PER_LOOK 64 /* at the clock */

static bool reap(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/*
 * Splicing from a pipe to a full socket holds the pipe's mutex until the send times out, and asking
 * how full the pipe is waits for that mutex. The socket is for datagrams because Linux 6.1 lets a
 * splice add to a full stream.
 */
static bool wait_once(int pipe_out, int full_socket, struct known_load *load)
{
	pid_t holder = fork();
	uint64_t start, waited;
	int bytes;
	bool asked;

	if (holder == 0)
		_exit(splice(pipe_out, NULL, full_socket, NULL, 1, 0) >= 0 || errno != EAGAIN);
	clock_sleep(HEAD_START);
	start = clock_now();
	asked = ioctl(pipe_out, FIONREAD, &bytes) == 0;
	waited = clock_now() - start;
	/* On a busy machine the holder may not have been there yet. */
	if (waited >= SHORTEST_WAIT) {
		load->waits++;
		load->wait_total += waited;
	}
	return reap(holder) && asked;
}

static bool make_mutex_waits(struct known_load *load)
{
	static const char filling[4096];
	const struct timeval hold = { .tv_usec = HOLD_US };
	int ends[2], sockets[2];
	bool fine = prctl(PR_SET_NAME, KNOWN_WAITER) == 0 && pipe(ends) == 0 &&
		    write(ends[1], "", 1) == 1 &&
		    socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0 &&
		    setsockopt(sockets[0], SOL_SOCKET, SO_SNDTIMEO, &hold, sizeof(hold)) == 0;

	while (fine && send(sockets[0], filling, sizeof(filling), MSG_DONTWAIT) > 0)
		;
	for (int round = 0; fine && round < ROUNDS; round++)
		fine = wait_once(ends[0], sockets[0], load);
	return fine;
}

/* Reading a timer holds its spinlock for much of the call, so even CPUs that take turns will meet.
 */
static bool spin_on(size_t cpu, int timer, uint64_t until)
{
	struct itimerspec left;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (prctl(PR_SET_NAME, KNOWN_SPINNER) || sched_setaffinity(0, sizeof(one), &one))
		return false;
	for (unsigned int i = 0; i % CALLS_PER_LOOK || clock_now() < until; i++)
		if (timerfd_gettime(timer, &left))
			return false;
	return true;
}

static bool make_spinlock_waits(uint64_t spin_time, struct known_load *load)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t until = clock_now() + spin_time;
	pid_t spinners[MAX_SPINNERS];
	cpu_set_t allowed;
	bool fine = timer >= 0 && sched_getaffinity(0, sizeof(allowed), &allowed) == 0;

	for (size_t cpu = 0; fine && cpu < CPU_SETSIZE && load->spinners < MAX_SPINNERS; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		spinners[load->spinners] = fork();
		if (spinners[load->spinners++] == 0)
			_exit(!spin_on(cpu, timer, until));
	}
	for (size_t i = 0; i < load->spinners; i++)
		fine &= reap(spinners[i]);
	return fine;
}

enum status known_load_run(int fd)
{
	struct known_load load = { 0 };
	uint64_t spin_time;

	if (pread(fd, &spin_time, sizeof(spin_time), 0) != sizeof(spin_time) ||
	    !make_spinlock_waits(spin_time, &load) || !make_mutex_waits(&load) ||
	    pwrite(fd, &load, sizeof(load), 0) != sizeof(load))
		return fail_cannot(
			"the self-test's load did not run (%s): lift any limit on processes or system calls",
			strerror(errno));
	return STATUS_OK;
}
