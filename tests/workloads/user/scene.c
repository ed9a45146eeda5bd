#include "tests/workloads/user/scene.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/clock.h"

#define FUTEX_WAITV_CALL 449
#define FUTEX_WAIT_CALL	 455
#define PROC_TEXT_BYTES	 256

/* The two threads poll this, since anything better would be a futex wait of its own. */
static _Atomic enum {
	STARTING,
	READY,
	HELD,
	RETURNED,
	OVER
} stage;
static pid_t waiter;
static uint64_t waited_ns;
static int result;

void must(bool condition, const char *text)
{
	if (!condition)
		err(1, "%s", text);
}

struct switches switches_so_far(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage) == 0);
	return (struct switches){ .sleeps = usage.ru_nvcsw, .preemptions = usage.ru_nivcsw };
}

void hold_mutex(void *mutex)
{
	MUST(pthread_mutex_lock(mutex) == 0);
}

void release_mutex(void *mutex)
{
	MUST(pthread_mutex_unlock(mutex) == 0);
}

static void until_stage(unsigned int wanted)
{
	while (stage != wanted)
		usleep(1000);
}

void until_wait_returns(void *unused __attribute__((unused)))
{
	until_stage(RETURNED);
}

pid_t scene_waiter(void)
{
	return waiter;
}

/* It does not allocate, because the lock in question may be malloc's. */
static char *read_of_task(pid_t tid, const char *file, char text[static PROC_TEXT_BYTES])
{
	char path[64];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, file);
	fd = open(path, O_RDONLY);
	size = read(fd, text, PROC_TEXT_BYTES - 1);
	MUST(size > 0);
	text[size] = '\0';
	close(fd);
	return text;
}

/*
 * Reading a task's system call spins until it has left its CPU, and a waiter for a PI mutex spins
 * while the holder is on one. So the holder must first see that the waiter has gone to sleep, or
 * the two can spin for minutes.
 */
static bool is_asleep(pid_t tid, const void *futex)
{
	char text[PROC_TEXT_BYTES], *rest;
	long call;

	if (!strstr(read_of_task(tid, "wchan", text), "futex") && !strstr(text, "rt_mutex"))
		return false;
	call = strtol(read_of_task(tid, "syscall", text), &rest, 10);
	return (call == SYS_futex || call == FUTEX_WAITV_CALL || call == FUTEX_WAIT_CALL) &&
	       (!futex || strtoul(rest, NULL, 16) == (uintptr_t)futex);
}

void until_asleep(pid_t tid, const void *futex)
{
	while (stage != RETURNED && !is_asleep(tid, futex))
		usleep(1000);
}

void until_in_call(pid_t tid, long call)
{
	char text[PROC_TEXT_BYTES];

	while (stage != RETURNED && (strstr(read_of_task(tid, "stat", text), ") R ") ||
				     strtol(read_of_task(tid, "syscall", text), NULL, 10) != call))
		usleep(1000);
}

static FRAME void *run_waiter(void *argument)
{
	const struct scene *scene = argument;
	volatile char canary[256];
	uint64_t start;

	/* Tests look for these bytes in what lockstat writes. */
	for (size_t i = 0; i < sizeof(canary); i++)
		canary[i] = "sEcReT!?"[i % 8];
	MUST(prctl(PR_SET_NAME, scene->name) == 0);
	waiter = gettid();
	stage = READY;
	until_stage(HELD);
	start = clock_now();
	result = scene->wait(scene->lock);
	waited_ns = clock_now() - start;
	stage = RETURNED;
	until_stage(OVER);
	return NULL;
}

void play(const struct scene *scene, int hold_ms)
{
	pthread_t thread;

	stage = STARTING;
	MUST(pthread_create(&thread, NULL, run_waiter, (void *)scene) == 0);
	until_stage(READY);
	if (scene->hold)
		scene->hold(scene->lock);
	stage = HELD;
	if (scene->call)
		until_in_call(waiter, scene->call);
	else
		until_asleep(waiter, NULL);
	if (scene->once_asleep)
		scene->once_asleep(scene->lock);
	clock_sleep((uint64_t)hold_ms * (NS_PER_S / 1000));
	if (scene->release)
		scene->release(scene->lock);
	until_stage(RETURNED);
	stage = OVER;
	MUST(pthread_join(thread, NULL) == 0);
	dprintf(STDOUT_FILENO,
		"{\"event\": \"done\", \"waiters\": [{\"name\": \"%s\", \"pid\": %d, \"tid\": %d, "
		"\"ns\": %" PRIu64 ", \"error\": %d, \"lock\": \"%p\", \"code\": %" PRIuPTR "}]}\n",
		scene->name, getpid(), waiter, waited_ns, result, scene->lock,
		(uintptr_t)scene->wait);
}
