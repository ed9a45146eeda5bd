/* Waits for the C library's locks, and the waits of its idle threads. */
#include <malloc.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"

#define PAGE 4096

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock, pi_lock, unshared_lock;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static struct {
	char rows[0x40];
	pthread_mutex_t lock;
} table;

/* For the scenes whose `lock` is the address of one of these pointers. */
static void *heap_lock, *shared_lock, *stream, *block;
static int shared_file;
static pthread_t helper;
static _Atomic pid_t helper_tid;
static FILE *real_stderr;

static struct timespec in_ms(clockid_t clock, long ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	ms += time.tv_nsec / 1000000;
	return (struct timespec){ time.tv_sec + ms / 1000, ms % 1000 * 1000000 };
}

static FRAME int wait_mutex(void *mutex)
{
	int error = pthread_mutex_lock(mutex); /* the line of wait_mutex */

	return error ? error : pthread_mutex_unlock(mutex);
}

static FRAME int wait_timed(void *mutex)
{
	struct timespec limit = in_ms(CLOCK_REALTIME, 600000);

	return pthread_mutex_timedlock(mutex, &limit) ?: pthread_mutex_unlock(mutex);
}

static FRAME int wait_in_vain(void *mutex)
{
	struct timespec limit = in_ms(CLOCK_REALTIME, 300);

	return pthread_mutex_timedlock(mutex, &limit) ?: pthread_mutex_unlock(mutex);
}

/* On a PI mutex, this clock takes FUTEX_LOCK_PI2. */
static FRAME int wait_monotonic(void *mutex)
{
	struct timespec limit = in_ms(CLOCK_MONOTONIC, 600000);

	return pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &limit) ?:
									 pthread_mutex_unlock(mutex);
}

static void hold_to_read(void *rwlock)
{
	MUST(pthread_rwlock_rdlock(rwlock) == 0);
}

static void hold_to_write(void *rwlock)
{
	MUST(pthread_rwlock_wrlock(rwlock) == 0);
}

static void release_rwlock(void *rwlock)
{
	MUST(pthread_rwlock_unlock(rwlock) == 0);
}

static FRAME int wait_read(void *rwlock)
{
	return pthread_rwlock_rdlock(rwlock) ?: pthread_rwlock_unlock(rwlock);
}

static FRAME int wait_write(void *rwlock)
{
	return pthread_rwlock_wrlock(rwlock) ?: pthread_rwlock_unlock(rwlock);
}

static void hold_indirect(void *pointer)
{
	hold_mutex(*(void **)pointer);
}

static void release_indirect(void *pointer)
{
	release_mutex(*(void **)pointer);
}

static FRAME int wait_indirect(void *pointer)
{
	return pthread_mutex_lock(*(void **)pointer) ?: pthread_mutex_unlock(*(void **)pointer);
}

static void *map_shared_lock(void)
{
	size_t own_address = (0x100000 + (size_t)getpid()) * PAGE;
	void *memory =
		mmap((void *)own_address, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, shared_file, 0);

	MUST(memory != MAP_FAILED);
	return memory;
}

/* Each process has the one lock at an address of its own. */
static void hold_shared(void *pointer)
{
	*(void **)pointer = map_shared_lock();
	hold_indirect(pointer);
}

static void hold_stream(void *pointer)
{
	*(FILE **)pointer = fopen("/dev/null", "w");
	MUST(*(FILE **)pointer);
	flockfile(*(FILE **)pointer);
}

static void release_stream(void *pointer)
{
	funlockfile(*(FILE **)pointer);
}

static FRAME int wait_stdio(void *pointer)
{
	return fputs("text", *(FILE **)pointer) == EOF;
}

static void *print_arenas(void *unused)
{
	helper_tid = gettid();
	malloc_stats();
	return unused;
}

/* malloc_stats() prints with the main arena locked, and stays there while stderr is locked too. */
static void hold_arena(void *pointer)
{
	*(void **)pointer = malloc(PAGE);
	real_stderr = stderr;
	hold_stream(&stderr);
	helper_tid = 0;
	MUST(pthread_create(&helper, NULL, print_arenas, NULL) == 0);
	while (!helper_tid)
		usleep(1000);
	until_asleep(helper_tid, NULL);
}

static void release_arena(void *unused __attribute__((unused)))
{
	release_stream(&stderr);
	MUST(pthread_join(helper, NULL) == 0);
	stderr = real_stderr;
}

static FRAME int wait_arena(void *pointer)
{
	free(*(void **)pointer);
	return 0;
}

static FRAME int wait_condvar(void *mutex)
{
	hold_mutex(mutex);
	/* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): a second wait would be counted */
	return pthread_cond_wait(&queue_filled, mutex) ?: pthread_mutex_unlock(mutex);
}

static void signal_condvar(void *unused __attribute__((unused)))
{
	MUST(pthread_cond_signal(&queue_filled) == 0);
}

static void signal_with_mutex_held(void *mutex)
{
	hold_mutex(mutex);
	signal_condvar(NULL);
	until_asleep(scene_waiter(), mutex);
}

static FRAME int wait_semaphore(void *lock)
{
	return sem_wait(lock) != 0;
}

static void post_semaphore(void *lock)
{
	MUST(sem_post(lock) == 0);
}

static FRAME int wait_barrier(void *lock)
{
	return pthread_barrier_wait(lock) > 0;
}

static void reach_barrier(void *lock)
{
	pthread_barrier_wait(lock);
}

static void *end_when_posted(void *lock)
{
	while (sem_trywait(lock))
		usleep(1000);
	return NULL;
}

static void start_helper(void *lock)
{
	MUST(pthread_create(&helper, NULL, end_when_posted, lock) == 0);
}

static FRAME int wait_join(void *unused __attribute__((unused)))
{
	return pthread_join(helper, NULL) != 0;
}

void prepare_lock_scenes(void)
{
	pthread_mutexattr_t inherit, shared;

	pthread_mutexattr_init(&inherit);
	pthread_mutexattr_setprotocol(&inherit, PTHREAD_PRIO_INHERIT);
	MUST(pthread_mutex_init(&pi_lock, &inherit) == 0);

	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	shared_file = memfd_create("lock", MFD_CLOEXEC);
	MUST(shared_file >= 0 && ftruncate(shared_file, PAGE) == 0);
	MUST(pthread_mutex_init(map_shared_lock(), &shared) == 0);
	MUST(pthread_mutex_init(&unshared_lock, &shared) == 0);

	heap_lock = malloc(sizeof(pthread_mutex_t));
	MUST(heap_lock && pthread_mutex_init(heap_lock, NULL) == 0);
	MUST(pthread_barrier_init(&barrier, NULL, 2) == 0);
	MUST(sem_init(&semaphore, 0, 0) == 0);
}

const struct scene lock_scenes[] = {
	{ "mutex", &cache_lock, hold_mutex, wait_mutex, release_mutex, NULL, 0 },
	{ "member", &table.lock, hold_mutex, wait_mutex, release_mutex, NULL, 0 },
	{ "unshared", &unshared_lock, hold_mutex, wait_mutex, release_mutex, NULL, 0 },
	{ "timed", &cache_lock, hold_mutex, wait_timed, release_mutex, NULL, 0 },
	{ "timeout", &cache_lock, hold_mutex, wait_in_vain, release_mutex, until_wait_returns, 0 },
	{ "pi", &pi_lock, hold_mutex, wait_mutex, release_mutex, NULL, 0 },
	{ "pi2", &pi_lock, hold_mutex, wait_monotonic, release_mutex, NULL, 0 },
	{ "read", &index_lock, hold_to_write, wait_read, release_rwlock, NULL, 0 },
	{ "write", &index_lock, hold_to_write, wait_write, release_rwlock, NULL, 0 },
	{ "write-on-read", &index_lock, hold_to_read, wait_write, release_rwlock, NULL, 0 },
	{ "heap", &heap_lock, hold_indirect, wait_indirect, release_indirect, NULL, 0 },
	{ "shared", &shared_lock, hold_shared, wait_indirect, release_indirect, NULL, 0 },
	{ "stdio", &stream, hold_stream, wait_stdio, release_stream, NULL, 0 },
	{ "arena", &block, hold_arena, wait_arena, release_arena, NULL, 0 },
	{ "retake", &queue_lock, NULL, wait_condvar, release_mutex, signal_with_mutex_held, 0 },
	{ "condvar", &queue_lock, NULL, wait_condvar, signal_condvar, NULL, 0 },
	{ "sem", &semaphore, NULL, wait_semaphore, post_semaphore, NULL, 0 },
	{ "barrier", &barrier, NULL, wait_barrier, reach_barrier, NULL, 0 },
	{ "join", &semaphore, start_helper, wait_join, post_semaphore, NULL, 0 },
	{ 0 },
};
