/*
 * holds [FACTOR]: what a regression gate is tried on. Threads compete for four mutexes, and hold
 * each across a short sleep, as if for I/O. FACTOR multiplies the time that update_index() holds
 * its mutex for. A run takes about 50 ms.
 */
#include <err.h>
#include <stdlib.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define THREADS_PER_LOCK 2
#define ROUNDS		 12
#define HOLD_NS		 (1500 * NS_PER_US)
/* Long enough for the waiter to wake and take the mutex before its holder is back for it. */
#define REST_NS	   (500 * NS_PER_US)
#define MAX_FACTOR 100

static uint64_t factor = 1;

#define WORKER(name, mutex, hold_ns)                               \
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  \
	static FRAME void *name(void *unused)                      \
	{                                                          \
		for (int round = 0; round < ROUNDS; round++) {     \
			MUST(pthread_mutex_lock(&(mutex)) == 0);   \
			clock_sleep(hold_ns);                      \
			MUST(pthread_mutex_unlock(&(mutex)) == 0); \
			clock_sleep(REST_NS);                      \
		}                                                  \
		return unused;                                     \
	}

WORKER(update_index, index_lock, (factor * HOLD_NS))
WORKER(append_log, log_lock, HOLD_NS)
WORKER(fill_cache, cache_lock, HOLD_NS)
WORKER(take_job, queue_lock, HOLD_NS)

int main(int argc, char **argv)
{
	static void *(*const workers[])(void *) = { update_index, append_log, fill_cache,
						    take_job };
	pthread_t threads[sizeof(workers) / sizeof(workers[0]) * THREADS_PER_LOCK];
	const size_t nr = sizeof(threads) / sizeof(threads[0]);
	char *end = NULL;

	if (argc > 1)
		factor = strtoul(argv[1], &end, 10);
	if (argc > 2 || (end && *end) || !factor || factor > MAX_FACTOR)
		errx(2, "usage: holds [FACTOR], from 1 to %d", MAX_FACTOR);
	for (size_t i = 0; i < nr; i++)
		MUST(pthread_create(&threads[i], NULL, workers[i / THREADS_PER_LOCK], NULL) == 0);
	for (size_t i = 0; i < nr; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
	return 0;
}
