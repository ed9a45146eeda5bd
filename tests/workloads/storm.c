/* As many waits as the machine can make: pinned threads that do nothing but take one lock. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define MAX_THREADS 8

struct storm {
	const struct settings *settings;
	void (*operate)(struct storm *);
	int pipe[2];
	uint32_t futex;
	pthread_barrier_t start;
	volatile bool over;
};

struct striker {
	struct storm *storm;
	int index;
	long operations;
	pthread_t thread;
};

static void *strike(void *argument)
{
	struct striker *striker = argument;
	struct storm *storm = striker->storm;
	long limit = storm->settings->operations, done = 0;

	name_thread(storm->settings->name);
	pin_to_nth_cpu(striker->index);
	pthread_barrier_wait(&storm->start);
	for (; limit ? done < limit : !storm->over; done++)
		storm->operate(storm);
	striker->operations = done;
	return NULL;
}

static int run(const struct settings *settings, void (*operate)(struct storm *))
{
	struct storm storm = { .settings = settings, .operate = operate };
	int count = available_cpus() < MAX_THREADS ? available_cpus() : MAX_THREADS;
	struct striker strikers[MAX_THREADS];
	long operations = 0;
	char details[64];
	uint64_t start;

	CHECK(pipe2(storm.pipe, O_NONBLOCK));
	CHECK_PTHREAD(pthread_barrier_init(&storm.start, NULL, (unsigned int)count + 1));
	for (int i = 0; i < count; i++) {
		strikers[i] = (struct striker){ .storm = &storm, .index = i };
		CHECK_PTHREAD(pthread_create(&strikers[i].thread, NULL, strike, &strikers[i]));
	}
	start = clock_now();
	pthread_barrier_wait(&storm.start);
	if (!settings->operations)
		clock_sleep((uint64_t)(settings->seconds * (double)NS_PER_S));
	storm.over = true;
	for (int i = 0; i < count; i++) {
		CHECK_PTHREAD(pthread_join(strikers[i].thread, NULL));
		operations += strikers[i].operations;
	}
	snprintf(details, sizeof(details), "\"per_second\": %.0f",
		 (double)operations * (double)NS_PER_S / (double)(clock_now() - start));
	announce(settings, "done", details);
	return 0;
}

/* Each thread has written before it reads, so neither call can find the pipe full or empty. */
static void use_pipe(struct storm *storm)
{
	char bytes[64] = "";

	CHECK(write(storm->pipe[1], bytes, sizeof(bytes)));
	CHECK(read(storm->pipe[0], bytes, sizeof(bytes)));
}

int run_mutex_storm(const struct settings *settings)
{
	return run(settings, use_pipe);
}

/* The kernel compares the word under its hash bucket's spinlock, and finds it different. */
static void use_futex(struct storm *storm)
{
	if (syscall(SYS_futex, &storm->futex, FUTEX_WAIT_PRIVATE, 1, NULL) && errno != EAGAIN)
		CHECK(-1);
}

int run_spinlock_storm(const struct settings *settings)
{
	return run(settings, use_futex);
}
