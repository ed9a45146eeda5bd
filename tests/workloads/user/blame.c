/*
 * blame SCENE: waits whose culprit is known.
 *
 *   snapshot  workers map, touch and unmap memory while reload_snapshot() populates a large region
 *   split     two functions take one mutex equally often, and one holds it nine times as long
 *   deadlock  two threads take two mutexes in opposite orders, and a third queues behind them
 *   shared    one process holds a mutex in shared memory that another waits for
 *
 * The last two print an event with their threads' ids. A deadlock lasts until stdin ends.
 */
#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define WORKERS	       3
#define RELOADS	       12
#define SNAPSHOT_BYTES (64U << 20)
#define BUFFER_BYTES   (16U << 10)
#define SPLIT_ROUNDS   8
#define SHORT_HOLD     (5 * NS_PER_MS)

static atomic_bool reloading = true;

static void name_self(const char *name)
{
	MUST(pthread_setname_np(pthread_self(), name) == 0);
}

static void run_threads(void *(*const *bodies)(void *), size_t nr)
{
	pthread_t threads[WORKERS + 1];

	for (size_t i = 0; i < nr; i++)
		MUST(pthread_create(&threads[i], NULL, bodies[i], NULL) == 0);
	for (size_t i = 0; i < nr; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
}

static FRAME void *serve_requests(void *unused)
{
	while (reloading) {
		char *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		MUST(buffer != MAP_FAILED);
		memset(buffer, 1, BUFFER_BYTES);
		MUST(munmap(buffer, BUFFER_BYTES) == 0);
		clock_sleep(200 * NS_PER_US);
	}
	return unused;
}

static FRAME void *reload_snapshot(void *unused)
{
	for (int i = 0; i < RELOADS; i++) {
		void *snapshot = mmap(NULL, SNAPSHOT_BYTES, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

		MUST(snapshot != MAP_FAILED);
		MUST(munmap(snapshot, SNAPSHOT_BYTES) == 0);
	}
	reloading = false;
	return unused;
}

static void snapshot(void)
{
	static void *(*const bodies[])(void *) = { serve_requests, serve_requests, serve_requests,
						   reload_snapshot };

	run_threads(bodies, COUNT(bodies));
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

#define HOLDER(name, ns)                                      \
	static FRAME void name(void)                          \
	{                                                     \
		MUST(pthread_mutex_lock(&table_lock) == 0);   \
		clock_sleep(ns);                              \
		MUST(pthread_mutex_unlock(&table_lock) == 0); \
		clock_sleep(SHORT_HOLD / 5);                  \
	}

HOLDER(rebuild_table, 9 * SHORT_HOLD)
HOLDER(look_up, SHORT_HOLD)

static void *use_table(void *unused)
{
	for (int round = 0; round < SPLIT_ROUNDS; round++) {
		rebuild_table();
		look_up();
	}
	return unused;
}

static void split(void)
{
	static void *(*const bodies[])(void *) = { use_table, use_table, use_table };

	run_threads(bodies, COUNT(bodies));
}

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_holding;

struct role {
	const char *name;
	pthread_mutex_t *held;
	pthread_mutex_t *wanted;
	_Atomic pid_t tid;
};

static FRAME void *take_both(void *argument)
{
	struct role *role = argument;

	name_self(role->name);
	role->tid = gettid();
	if (role->held)
		hold_mutex(role->held);
	pthread_barrier_wait(&all_holding);
	hold_mutex(role->wanted);
	return NULL;
}

static void deadlock(void)
{
	static struct role roles[] = { { "forward", &first_lock, &second_lock, 0 },
				       { "backward", &second_lock, &first_lock, 0 },
				       { "bystander", NULL, &first_lock, 0 } };
	pthread_t thread;

	MUST(pthread_barrier_init(&all_holding, NULL, COUNT(roles) + 1) == 0);
	for (struct role *role = roles; role < roles + COUNT(roles); role++)
		MUST(pthread_create(&thread, NULL, take_both, role) == 0);
	pthread_barrier_wait(&all_holding);
	for (struct role *role = roles; role < roles + COUNT(roles); role++)
		until_asleep(role->tid, role->wanted);
	MUST(dprintf(STDOUT_FILENO,
		     "{\"event\": \"stuck\", \"forward\": %d, \"backward\": %d, \"bystander\": %d}\n",
		     roles[0].tid, roles[1].tid, roles[2].tid) > 0);
	while (getchar() != EOF)
		;
}

static FRAME void publish(pthread_mutex_t *mutex, pid_t waiter)
{
	until_asleep(waiter, mutex);
	clock_sleep(10 * SHORT_HOLD);
	MUST(pthread_mutex_unlock(mutex) == 0);
}

static void shared(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;
	pid_t child;

	MUST(mutex != MAP_FAILED && pthread_mutexattr_init(&attributes) == 0);
	MUST(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
	MUST(pthread_mutex_init(mutex, &attributes) == 0);
	name_self("publisher");
	hold_mutex(mutex);
	child = fork();
	MUST(child >= 0);
	if (!child) {
		name_self("subscriber");
		hold_mutex(mutex);
		_exit(0);
	}
	publish(mutex, child);
	MUST(waitpid(child, NULL, 0) == child);
	MUST(dprintf(STDOUT_FILENO, "{\"event\": \"published\", \"publisher\": %d}\n", getpid()) >
	     0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "snapshot", snapshot },
		       { "split", split },
		       { "deadlock", deadlock },
		       { "shared", shared } };

	for (size_t i = 0; i < COUNT(scenes); i++) {
		if (argc == 2 && strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			return 0;
		}
	}
	errx(2, "usage: blame snapshot|split|deadlock|shared");
}
