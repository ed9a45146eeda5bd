/*
 * A spinlock wait long enough to time. Writing to an eventfd wakes its watchers with its spinlock
 * held, which takes milliseconds with enough epoll entries, and reading its fdinfo takes only that
 * lock. A round in which the waiter came too early or too late is reported as it happened.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define COPIES	   500
#define HEAD_START (500 * NS_PER_US)

struct scene {
	const struct settings *settings;
	int event;
	sem_t warmed_up;
	pthread_barrier_t round;
	volatile int begun[3]; /* the round that the writer, and each reader in turn, has begun */
};

struct reader {
	struct scene *scene;
	const char *name;
	int place; /* in the queue, from 1 */
	bool reports;
	pthread_t thread;
};

static void *read_info(void *argument)
{
	struct reader *reader = argument;
	struct scene *scene = reader->scene;
	char text[256];
	int info;

	name_thread(reader->name);
	pin_to_nth_cpu(reader->place);
	/*
	 * Otherwise a thread that has had interrupts off for so long is often preempted before it
	 * can read the clock. Where that is not allowed, the times are only less exact.
	 */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	snprintf(text, sizeof(text), "/proc/self/fdinfo/%d", scene->event);
	info = (int)CHECK(open(text, O_RDONLY));
	CHECK(pread(info, text, sizeof(text), 0));
	CHECK(sem_post(&scene->warmed_up));
	for (int round = 1; round <= scene->settings->rounds; round++) {
		uint64_t start, ns;

		pthread_barrier_wait(&scene->round);
		while (scene->begun[reader->place - 1] != round)
			;
		for (start = clock_now(); clock_now() < start + HEAD_START;)
			;
		scene->begun[reader->place] = round;
		start = clock_now();
		CHECK(pread(info, text, sizeof(text), 0));
		ns = clock_now() - start;
		pthread_barrier_wait(&scene->round);
		snprintf(text, sizeof(text), "\"waiters\": [{\"tid\": %d, \"ns\": %" PRIu64 "}]",
			 gettid(), ns);
		if (reader->reports)
			announce(scene->settings, "done", text);
	}
	return NULL;
}

/* Adds watchers until a write takes as long as the hold, or descriptors would run short. */
static void add_watchers(int event, int hold_ms)
{
	struct epoll_event watch = { .events = EPOLLIN };
	int copies[COPIES];
	uint64_t took = 0;

	for (int i = 0; i < COPIES; i++)
		copies[i] = (int)CHECK(dup(event));
	for (int polls = 1; polls < COPIES && took < (uint64_t)hold_ms * NS_PER_MS; polls++) {
		int poll = (int)CHECK(epoll_create1(0));

		for (int i = 0; i < COPIES; i++)
			CHECK(epoll_ctl(poll, EPOLL_CTL_ADD, copies[i], &watch));
		if (polls % 20 == 0) {
			uint64_t start = clock_now();

			CHECK(eventfd_write(event, 1));
			took = clock_now() - start;
		}
	}
}

int run_spinlock(const struct settings *settings)
{
	struct scene scene = { .settings = settings, .event = (int)CHECK(eventfd(0, 0)) };
	/* A native spinlock's first waiter fires no tracepoint, so a decoy goes first if it can. */
	int count = available_cpus() > 2 ? 2 : 1;
	struct reader readers[] = {
		{ .scene = &scene, .name = settings->name, .place = count, .reports = true },
		{ .scene = &scene, .name = "decoy", .place = 1 },
	};

	add_watchers(scene.event, settings->hold_ms);
	CHECK_PTHREAD(pthread_barrier_init(&scene.round, NULL, (unsigned int)count + 1));
	CHECK(sem_init(&scene.warmed_up, false, 0));
	/* One at a time: a first read takes the lock too, and nobody times a wait there. */
	for (int i = 0; i < count; i++) {
		CHECK_PTHREAD(pthread_create(&readers[i].thread, NULL, read_info, &readers[i]));
		CHECK(sem_wait(&scene.warmed_up));
	}
	pin_to_nth_cpu(0);
	for (int round = 1; round <= settings->rounds; round++) {
		pthread_barrier_wait(&scene.round);
		clock_sleep(5 * NS_PER_MS);
		scene.begun[0] = round;
		CHECK(eventfd_write(scene.event, 1));
		pthread_barrier_wait(&scene.round);
	}
	for (int i = 0; i < count; i++)
		CHECK_PTHREAD(pthread_join(readers[i].thread, NULL));
	announce(settings, "idle", "");
	return 0;
}
