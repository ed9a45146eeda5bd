/*
 * Loads that do little but sleep and wake, each of which prints what it counted:
 *
 *   handoffs pairs SECONDS     pairs of threads take turns by semaphore, deep in their stacks
 *   handoffs switches SECONDS  two threads on one CPU take turns by pipe
 *   handoffs getppid SECONDS   one thread makes that call, or with `open` opens and closes a file
 *   handoffs nap SECONDS       one thread takes the shortest naps that still leave its CPU
 *   handoffs herd THREADS      threads with large stacks wait at a barrier, and leave at once
 *   handoffs twins ROUNDS      two callers, whose stacks differ in one word, wait once and twice
 *   handoffs brood PROCESSES   one after another, each waits for a futex once and exits
 */
#include <alloca.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"
#include "util/base/macros.h"

#define PLAYERS	     4
#define DEPTH	     20
#define FRAME_BYTES  400
#define HERD_BYTES   32768
#define SHORTEST_NAP (10 * NS_PER_US)
#define BATCH	     256

static sem_t turns[PLAYERS];
static pthread_barrier_t barrier;
static int pipes[2][2];
static atomic_bool stop;
static atomic_long operations, sleeps;
static uint64_t quickest; /* of the batches of operations */
static volatile int sink;

/* NOLINTNEXTLINE(misc-no-recursion): the deep stack is the point */
static FRAME int take_turns(int depth, size_t player)
{
	volatile char frame[FRAME_BYTES];
	long count = 0, before;

	frame[0] = (char)depth;
	if (depth)
		return take_turns(depth - 1, player) + frame[0];
	for (before = switches_so_far().sleeps; !stop; count++)
		MUST(sem_wait(&turns[player]) == 0 && sem_post(&turns[player ^ 1]) == 0);
	sleeps += switches_so_far().sleeps - before;
	operations += count;
	return 0;
}

static void *run_player(void *turn)
{
	sink = take_turns(DEPTH, (size_t)((sem_t *)turn - turns));
	return NULL;
}

static void play_pairs(uint64_t ns)
{
	pthread_t threads[PLAYERS];

	for (unsigned int i = 0; i < PLAYERS; i++)
		MUST(sem_init(&turns[i], 0, i % 2) == 0);
	for (size_t i = 0; i < PLAYERS; i++)
		MUST(pthread_create(&threads[i], NULL, run_player, &turns[i]) == 0);
	clock_sleep(ns);
	stop = true;
	for (size_t i = 0; i < PLAYERS; i++)
		MUST(sem_post(&turns[i]) == 0);
	for (size_t i = 0; i < PLAYERS; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
}

static void *echo(void *unused)
{
	for (char byte; read(pipes[0][0], &byte, 1) == 1;)
		MUST(write(pipes[1][1], &byte, 1) == 1);
	return unused;
}

static void start_echo(void)
{
	pthread_t thread;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	MUST(!sched_setaffinity(0, sizeof(here), &here) && !pipe(pipes[0]) && !pipe(pipes[1]));
	MUST(pthread_create(&thread, NULL, echo, NULL) == 0);
}

static void switch_twice(void)
{
	char byte = 0;

	MUST(write(pipes[0][1], &byte, 1) == 1 && read(pipes[1][0], &byte, 1) == 1);
}

static void call_getppid(void)
{
	sink = (int)syscall(SYS_getppid);
}

static void nap(void)
{
	clock_sleep(SHORTEST_NAP);
}

static void open_and_close(void)
{
	MUST(close(open("/dev/null", O_RDONLY)) == 0);
}

/* Whatever else the machine does can only slow a batch down, so the quickest is the truest. */
static void repeat(void (*operation)(void), uint64_t ns)
{
	for (uint64_t now = clock_now(), end = now + ns; now < end; operations += BATCH) {
		uint64_t start = now;

		for (int i = 0; i < BATCH; i++)
			operation();
		now = clock_now();
		quickest = quickest ? MIN(quickest, now - start) : now - start;
	}
}

static void *graze(void *unused)
{
	char *stack = alloca(HERD_BYTES + (size_t)sink);

	memset(stack, 1, HERD_BYTES);
	__asm__ volatile("" : : "r"(stack) : "memory");
	pthread_barrier_wait(&barrier);
	__asm__ volatile("" : : "r"(stack) : "memory");
	return unused;
}

static void run_herd(unsigned int count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	if (!threads)
		err(1, "calloc");
	MUST(pthread_barrier_init(&barrier, NULL, count + 1) == 0);
	for (unsigned int i = 0; i < count; i++)
		MUST(pthread_create(&threads[i], NULL, graze, NULL) == 0);
	clock_sleep(200 * NS_PER_MS);
	pthread_barrier_wait(&barrier);
	for (unsigned int i = 0; i < count; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
	free(threads);
}

static FRAME void doze(void)
{
	const struct timespec timeout = clock_span(2 * NS_PER_MS);
	uint32_t word = 0;

	/* On a slow machine the time can be up before the thread is asleep. */
	for (long before = switches_so_far().sleeps; switches_so_far().sleeps == before;)
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout);
}

static FRAME void first_twin(void)
{
	doze();
	sink = 1;
}

static FRAME void second_twin(void)
{
	doze();
	sink = 2;
}

static void run_twins(long rounds)
{
	void (*const volatile order[])(void) = { first_twin, second_twin, second_twin };

	for (volatile long i = 0; i < 3 * rounds; i++)
		order[i % 3]();
}

static void *wake_child(void *word)
{
	while (!stop)
		if (syscall(SYS_futex, word, FUTEX_WAKE, 1) != 1)
			sched_yield();
	return NULL;
}

static void run_brood(long count)
{
	void *word = mmap(NULL, 4, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_t waker;

	MUST(word != MAP_FAILED);
	MUST(pthread_create(&waker, NULL, wake_child, word) == 0);
	for (; operations < count; operations++) {
		pid_t child = fork();

		if (!child)
			_exit((int)syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL));
		MUST(child > 0 && waitpid(child, NULL, 0) == child);
	}
	stop = true;
	MUST(pthread_join(waker, NULL) == 0);
}

int main(int argc, char **argv)
{
	double number = argc == 3 ? strtod(argv[2], NULL) : 0;
	uint64_t ns = (uint64_t)(number * NS_PER_S), start = clock_now();
	const char *load = argc == 3 ? argv[1] : "";

	if (strcmp(load, "pairs") == 0) {
		play_pairs(ns);
	} else if (strcmp(load, "switches") == 0) {
		start_echo();
		repeat(switch_twice, ns);
	} else if (strcmp(load, "getppid") == 0) {
		repeat(call_getppid, ns);
	} else if (strcmp(load, "open") == 0) {
		repeat(open_and_close, ns);
	} else if (strcmp(load, "nap") == 0) {
		MUST(prctl(PR_SET_TIMERSLACK, 1) == 0);
		repeat(nap, ns);
	} else if (strcmp(load, "herd") == 0) {
		run_herd((unsigned int)number);
	} else if (strcmp(load, "twins") == 0) {
		run_twins((long)number);
	} else if (strcmp(load, "brood") == 0) {
		run_brood((long)number);
	} else {
		errx(2, "give one of the loads in " __FILE__);
	}
	printf("{\"event\": \"counted\", \"sleeps\": %ld, \"per_second\": %.0f, \"best_ns\": %.1f}\n",
	       (long)sleeps, (double)operations * NS_PER_S / (double)(clock_now() - start),
	       (double)quickest / BATCH);
	return 0;
}
