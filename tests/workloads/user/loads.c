/*
 * The benchmark's loads. Each prints its rate, and the time at which it ended.
 *
 *   storm SECONDS        a thread on each CPU, all doing nothing but take one mutex
 *   uncontended SECONDS  the same, with a mutex each
 *   sleepers SECONDS     one mutex, held for just long enough that its waiters fall asleep
 *   chains LIBRARY       a short wait at the end of each of that library's call chains
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define MAX_THREADS 8

/* Aligned so that no two share a cache line, nor a pair of them. */
static struct __attribute__((aligned(128))) striker {
	pthread_mutex_t own, *mutex;
	pthread_t thread;
	size_t cpu;
	long operations;
} strikers[MAX_THREADS];

static atomic_bool over;
static void (*while_held)(void);

static void linger(void)
{
	for (uint64_t start = clock_now(); clock_now() - start < 2000;)
		;
}

static FRAME void *strike(void *argument)
{
	struct striker *striker = argument;
	pthread_mutex_t *mutex = striker->mutex;
	long done = 0;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(striker->cpu, &one);
	MUST(sched_setaffinity(0, sizeof(one), &one) == 0);
	for (; !over; done++) {
		pthread_mutex_lock(mutex);
		if (while_held)
			while_held();
		pthread_mutex_unlock(mutex);
	}
	striker->operations = done;
	return NULL;
}

static long run_strikers(bool one_mutex, double seconds)
{
	long operations = 0;
	cpu_set_t allowed;
	size_t count = 0;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	for (size_t cpu = 0; cpu < CPU_SETSIZE && count < MAX_THREADS; cpu++) {
		struct striker *striker = &strikers[count];

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		striker->cpu = cpu;
		striker->mutex = one_mutex ? &strikers[0].own : &striker->own;
		MUST(pthread_create(&striker->thread, NULL, strike, striker) == 0);
		count++;
	}
	clock_sleep((uint64_t)(seconds * (double)NS_PER_S));
	over = true;
	for (size_t i = 0; i < count; i++) {
		MUST(pthread_join(strikers[i].thread, NULL) == 0);
		operations += strikers[i].operations;
	}
	return operations;
}

static FRAME void nap(void)
{
	static uint32_t word;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 100000 });
}

static long run_chains(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (**chains)(void (*)(void)) = library ? dlsym(library, "chains") : NULL;
	long count = 0;

	if (!chains)
		errx(1, "%s", dlerror());
	for (; chains[count]; count++)
		chains[count](nap);
	return count;
}

int main(int argc, char **argv)
{
	uint64_t start = clock_now(), end;
	const char *load = argc == 3 ? argv[1] : "";
	long operations;

	if (strcmp(load, "sleepers") == 0)
		while_held = linger;

	if (strcmp(load, "chains") == 0)
		operations = run_chains(argv[2]);
	else if (strcmp(load, "storm") == 0 || while_held == linger)
		operations = run_strikers(true, strtod(argv[2], NULL));
	else if (strcmp(load, "uncontended") == 0)
		operations = run_strikers(false, strtod(argv[2], NULL));
	else
		errx(2, "name one of the loads in " __FILE__);
	end = clock_now();
	printf("{\"event\": \"done\", \"per_second\": %.0f, \"end_ns\": %" PRIu64 "}\n",
	       (double)operations * (double)NS_PER_S / (double)(end - start), end);
	return 0;
}
