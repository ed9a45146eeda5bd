/*
 * gates: two locks that a program has made for itself, and two pools that wait for work. One lock
 * is built from a condvar, and the other naps between tries. One pool is often given work, and the
 * other never is, and both sleep for longer than the locks' waiters do. It prints what it timed.
 */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define WAITERS	 3
#define WORKERS	 8
#define ROUNDS	 20
#define HOLD_NS	 (3 * NS_PER_MS)
#define POLL_NS	 NS_PER_MS
#define PAUSE_NS (200 * NS_PER_US)

struct counter {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	int count;
};

#define COUNTER(count)                                                     \
	{                                                                  \
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count \
	}

static struct counter gate = COUNTER(1), busy_pool = COUNTER(0), unused_pool = COUNTER(0);
static atomic_flag polled = ATOMIC_FLAG_INIT;
static _Atomic uint64_t polling_ns, polls;

/* Inlined, so that each caller has a condvar wait of its own. */
static inline __attribute__((always_inline)) void take(struct counter *counter)
{
	MUST(!pthread_mutex_lock(&counter->mutex));
	while (!counter->count)
		MUST(!pthread_cond_wait(&counter->changed, &counter->mutex));
	counter->count--;
	MUST(!pthread_mutex_unlock(&counter->mutex));
}

static void give(struct counter *counter)
{
	MUST(!pthread_mutex_lock(&counter->mutex));
	counter->count++;
	MUST(!pthread_mutex_unlock(&counter->mutex));
	MUST(!pthread_cond_signal(&counter->changed));
}

static FRAME void gate_enter(void)
{
	take(&gate);
}

static FRAME void next_task(struct counter *pool)
{
	take(pool);
}

static FRAME void poll_lock(void)
{
	while (atomic_flag_test_and_set(&polled)) {
		uint64_t start = clock_now();

		clock_sleep(POLL_NS);
		polling_ns += clock_now() - start;
		polls++;
	}
}

static FRAME void *use_gate(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		gate_enter();
		clock_sleep(HOLD_NS);
		give(&gate);
		give(&busy_pool);
		clock_sleep(PAUSE_NS);
	}
	return unused;
}

static FRAME void *use_polled(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		poll_lock();
		clock_sleep(HOLD_NS);
		atomic_flag_clear(&polled);
	}
	return unused;
}

static FRAME void *work(void *pool)
{
	for (;;)
		next_task(pool);
	return NULL;
}

int main(void)
{
	pthread_t users[2 * WAITERS], worker;

	for (int i = 0; i < 2 * WORKERS; i++)
		MUST(!pthread_create(&worker, NULL, work, i % 2 ? &busy_pool : &unused_pool));
	for (int i = 0; i < 2 * WAITERS; i++)
		MUST(!pthread_create(&users[i], NULL, i % 2 ? use_gate : use_polled, NULL));
	for (int i = 0; i < 2 * WAITERS; i++)
		MUST(!pthread_join(users[i], NULL));
	printf("{\"polls\": %" PRIu64 ", \"polling_ns\": %" PRIu64 ", \"other_naps\": %d}\n",
	       (uint64_t)polls, (uint64_t)polling_ns, 3 * WAITERS * ROUNDS);
	return 0;
}
