/*
 * naps: threads that each sleep briefly on a futex and then for long in another way, again and
 * again, while more processes than there are CPUs do nothing but make system calls. A tracer that
 * misses the end of one nap and the start of the next sees a single long one. It prints what it
 * timed.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define THREADS		30
#define ROUNDS		10
#define CALLERS_PER_CPU 2
#define NAP_NS		(3 * NS_PER_MS)
#define BETWEEN_NAPS_NS (200 * NS_PER_MS)

static atomic_int slept;

static FRAME void *nap(void *longest)
{
	const struct timespec timeout = clock_span(NAP_NS);
	uint32_t word = 0;

	for (int round = 0; round < ROUNDS; round++) {
		long before = switches_so_far().sleeps;
		uint64_t start = clock_now(), ns;

		MUST(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout) < 0 &&
		     errno == ETIMEDOUT);
		ns = clock_now() - start;
		/* On a slow machine the time can be up before the thread is asleep. */
		slept += switches_so_far().sleeps > before;
		if (ns > *(uint64_t *)longest)
			*(uint64_t *)longest = ns;
		clock_sleep(BETWEEN_NAPS_NS);
	}
	return NULL;
}

static void start_caller(void)
{
	pid_t parent = getpid(), child = fork();

	MUST(child >= 0);
	if (child)
		return;
	while (getppid() == parent)
		continue;
	_exit(0);
}

int main(void)
{
	uint64_t longest[THREADS] = { 0 }, all = 0;
	pthread_t threads[THREADS];

	for (long i = 0; i < CALLERS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN); i++)
		start_caller();
	for (int i = 0; i < THREADS; i++) {
		MUST(pthread_create(&threads[i], NULL, nap, &longest[i]) == 0);
		clock_sleep(BETWEEN_NAPS_NS / THREADS);
	}
	for (int i = 0; i < THREADS; i++) {
		MUST(pthread_join(threads[i], NULL) == 0);
		all = longest[i] > all ? longest[i] : all;
	}
	printf("{\"naps\": %d, \"slept\": %d, \"longest_ns\": %" PRIu64 "}\n", THREADS * ROUNDS,
	       (int)slept, all);
	return 0;
}
