/* Very many rows by task: one thread after another waits for a pipe that is nearly always busy. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

struct crowd {
	int pipe[2];
	volatile bool over;
};

static void *keep_busy(void *argument)
{
	static char bytes[65536];
	struct crowd *crowd = argument;

	pin_to_nth_cpu(0);
	while (!crowd->over)
		CHECK(read(crowd->pipe[0], bytes,
			   (size_t)CHECK(write(crowd->pipe[1], bytes, sizeof(bytes)))));
	return NULL;
}

static void *visit(void *argument)
{
	struct crowd *crowd = argument;
	int bytes;

	CHECK(ioctl(crowd->pipe[0], FIONREAD, &bytes));
	return NULL;
}

int run_crowd(const struct settings *settings)
{
	struct crowd crowd = { 0 };
	pthread_t holder, visitor;

	CHECK(pipe2(crowd.pipe, O_NONBLOCK));
	CHECK_PTHREAD(pthread_create(&holder, NULL, keep_busy, &crowd));
	pin_to_nth_cpu(1);
	for (int i = 0; i < settings->waiters; i++) {
		CHECK_PTHREAD(pthread_create(&visitor, NULL, visit, &crowd));
		CHECK_PTHREAD(pthread_join(visitor, NULL));
	}
	crowd.over = true;
	CHECK_PTHREAD(pthread_join(holder, NULL));
	announce(settings, "done", "");
	return 0;
}
