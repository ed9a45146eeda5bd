/*
 * A library to preload, which stands in for a busy machine: a process that moves to a CPU gets to
 * run there only much later, and later for each CPU than for the one before.
 */
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_US 250000

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpuset)
{
	int result = (int)syscall(SYS_sched_setaffinity, pid, size, cpuset);

	usleep(DELAY_US * (useconds_t)(1 + sched_getcpu() % 4));
	return result;
}
