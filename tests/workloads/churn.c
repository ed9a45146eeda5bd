/* A mixed load: threads that map memory, use pipes and look up paths, on many kinds of lock. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define THREADS	    4
#define REGION_SIZE ((size_t)64 * 1024)

struct churn {
	const struct settings *settings;
	int pipe[2];
	int sockets[2];
	uint64_t until;
	_Atomic uint64_t turns;
};

static void touch_memory(void)
{
	char *region =
		mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(region);
	region[0] = region[REGION_SIZE - 1] = 1;
	CHECK(munmap(region, REGION_SIZE));
}

static void pass_byte(const int ends[2])
{
	char byte = 0;

	CHECK(write(ends[1], &byte, 1));
	CHECK(read(ends[0], &byte, 1));
}

static void open_file(void)
{
	int fd = (int)CHECK(open("/proc/self/comm", O_RDONLY));

	CHECK(close((int)CHECK(dup(fd))));
	CHECK(close(fd));
}

static void *churn_away(void *argument)
{
	struct churn *churn = argument;

	name_thread(churn->settings->name);
	for (unsigned int turn = 0; clock_now() < churn->until; turn++) {
		if (turn % 16 == 0)
			touch_memory();
		pass_byte(churn->pipe);
		pass_byte(churn->sockets);
		open_file();
		churn->turns++;
	}
	return NULL;
}

int run_churn(const struct settings *settings)
{
	struct churn churn = { .settings = settings };
	pthread_t threads[THREADS];
	char details[64];

	CHECK(pipe(churn.pipe));
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, churn.sockets));
	churn.until = clock_now() + (uint64_t)(settings->seconds * (double)NS_PER_S);
	for (int i = 0; i < THREADS; i++)
		CHECK_PTHREAD(pthread_create(&threads[i], NULL, churn_away, &churn));
	for (int i = 0; i < THREADS; i++)
		CHECK_PTHREAD(pthread_join(threads[i], NULL));
	snprintf(details, sizeof(details), "\"per_second\": %.0f",
		 (double)churn.turns / settings->seconds);
	announce(settings, "done", details);
	return 0;
}
