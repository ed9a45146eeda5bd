/*
 * A program for building with any C library, linker and layout, so it uses nothing else of the
 * project. Each argument is a step. One that is the name of a wait makes a thread of that name
 * sleep once; the others change where the code is, or wait for a line on stdin.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"

#define PAGE		((size_t)getpagesize())
#define FRAME		__attribute__((noinline))
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t queue_ready = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t round_end;
static sem_t tickets;
static pthread_mutex_t *heap_lock;
static volatile int sink;

static inline __attribute__((always_inline)) void lock_table(void)
{
	sink += pthread_mutex_lock(&table_lock); /* the line of lock_table */
}

static FRAME void take_table(void)
{
	lock_table(); /* the line of take_table */
	sink += pthread_mutex_unlock(&table_lock);
}

static FRAME void read_index(void)
{
	sink += pthread_rwlock_rdlock(&index_lock) ?: pthread_rwlock_unlock(&index_lock);
}

static FRAME void write_index(void)
{
	sink += pthread_rwlock_wrlock(&index_lock) ?: pthread_rwlock_unlock(&index_lock);
}

static FRAME void await_work(void)
{
	sink += pthread_mutex_lock(&table_lock) ?: pthread_cond_wait(&queue_ready, &table_lock);
	sink += pthread_mutex_unlock(&table_lock);
}

static FRAME void await_ticket(void)
{
	sink += sem_wait(&tickets);
}

static FRAME void await_round(void)
{
	sink += pthread_barrier_wait(&round_end);
}

static FRAME void write_log(void)
{
	sink += fputs("", stderr);
	sink += fputc('\n', stderr);
}

static FRAME void use_session(void)
{
	sink += pthread_mutex_lock(heap_lock) ?: pthread_mutex_unlock(heap_lock);
}

static FRAME void use_buffer(void)
{
	sink -= pthread_mutex_lock(heap_lock) ?: pthread_mutex_unlock(heap_lock);
}

/* It starts a page, and nothing that runs during a move comes after it there. */
static FRAME __attribute__((section("movable"), aligned(LARGEST_PAGE))) void
serve(void (*wait)(void))
{
	wait();
	sink++;
}

/* Called through this, it stays one function at one address. */
static void (*volatile server)(void (*)(void)) = serve;

struct waiter {
	const char *name;
	void (*wait)(void);
	pthread_t thread;
	volatile long tid;
};

static void *run_waiter(void *context)
{
	struct waiter *waiter = context;

	MUST(prctl(PR_SET_NAME, waiter->name) == 0);
	waiter->tid = syscall(SYS_gettid);
	server(waiter->wait);
	return NULL;
}

/* The file starts with the number of the system call that the thread sleeps in. */
static int sleeps_on_futex(long tid)
{
	char path[64], text[16] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%ld/syscall", tid);
	fd = open(path, O_RDONLY);
	MUST(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
	return strtol(text, NULL, 10) == SYS_futex;
}

static void start(struct waiter *waiter)
{
	MUST(pthread_create(&waiter->thread, NULL, run_waiter, waiter) == 0);
	while (!waiter->tid || !sleeps_on_futex(waiter->tid))
		usleep(1000);
}

#define WAIT_ONCE(step, function, hold, release)                               \
	do {                                                                   \
		struct waiter waiter = { .name = (step), .wait = (function) }; \
                                                                               \
		(void)(hold);                                                  \
		start(&waiter);                                                \
		(void)(release);                                               \
		MUST(pthread_join(waiter.thread, NULL) == 0);                  \
	} while (0)

/* Each lock is freed, so the next has the same address. `second` may be NULL. */
static void wait_on_heap(void (*first)(void), void (*second)(void))
{
	struct waiter waiters[] = { { .name = "heap", .wait = first },
				    { .name = "heap", .wait = second } };
	size_t nr = second ? 2 : 1;

	heap_lock = malloc(sizeof(pthread_mutex_t));
	MUST(heap_lock && !pthread_mutex_init(heap_lock, NULL) && !pthread_mutex_lock(heap_lock));
	for (size_t i = 0; i < nr; i++)
		start(&waiters[i]);
	MUST(pthread_mutex_unlock(heap_lock) == 0);
	for (size_t i = 0; i < nr; i++)
		MUST(pthread_join(waiters[i].thread, NULL) == 0);
	free(heap_lock);
}

/* Returns whether the step is a wait. */
static int make_wait(const char *step)
{
	if (!strcmp(step, "mutex"))
		WAIT_ONCE(step, take_table, pthread_mutex_lock(&table_lock),
			  pthread_mutex_unlock(&table_lock));
	else if (!strcmp(step, "read") || !strcmp(step, "write"))
		WAIT_ONCE(step, *step == 'r' ? read_index : write_index,
			  pthread_rwlock_wrlock(&index_lock), pthread_rwlock_unlock(&index_lock));
	else if (!strcmp(step, "condvar"))
		WAIT_ONCE(step, await_work, 0, pthread_cond_signal(&queue_ready));
	else if (!strcmp(step, "sem"))
		WAIT_ONCE(step, await_ticket, sem_init(&tickets, 0, 0), sem_post(&tickets));
	else if (!strcmp(step, "barrier"))
		WAIT_ONCE(step, await_round, pthread_barrier_init(&round_end, NULL, 2),
			  pthread_barrier_wait(&round_end));
	else if (!strcmp(step, "stdio"))
		WAIT_ONCE(step, write_log, flockfile(stderr), funlockfile(stderr));
	else if (!strcmp(step, "session") || !strcmp(step, "buffer"))
		wait_on_heap(*step == 's' ? use_session : use_buffer, NULL);
	else if (!strcmp(step, "together"))
		wait_on_heap(use_session, use_buffer);
	else
		return 0;
	return 1;
}

/* Maps the page of serve() from its own file again, but not as code. */
static void map_as_data(char *page)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4400];

	MUST(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *rest;
		unsigned long from = strtoul(line, &rest, 16), to = strtoul(rest + 1, &rest, 16);
		unsigned long offset = strtoul(rest + strlen(" r-xp"), NULL, 16);

		line[strcspn(line, "\n")] = '\0';
		if (from > (unsigned long)page || (unsigned long)page >= to)
			continue;
		MUST(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED,
			  open(strchr(line, '/'), O_RDONLY),
			  (off_t)(offset + (unsigned long)page - from)) == page);
		break;
	}
	MUST(fclose(maps) == 0);
}

/* These are the ways in which programs put their code on huge pages. */
static void move_code(const char *how, char *page)
{
	static const char generated[] = CALLS_FIRST_ARGUMENT;
	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, writable = PROT_READ | PROT_WRITE;
	char *copy = mmap(NULL, PAGE, writable, anonymous, -1, 0);

	MUST(copy != MAP_FAILED);
	memcpy(copy, page, PAGE);
	if (!strcmp(how, "overwrite"))
		memcpy(copy, generated, sizeof(generated));
	if (!strcmp(how, "mremap")) {
		MUST(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
	} else if (!strcmp(how, "memfd")) {
		int fd = (int)syscall(SYS_memfd_create, "text", 0);

		MUST(write(fd, copy, PAGE) == (ssize_t)PAGE);
		MUST(mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
		     page);
	} else if (!strcmp(how, "mprotect")) {
		map_as_data(page);
	} else {
		MUST(strcmp(how, "munmap") != 0 || munmap(page, PAGE) == 0);
		MUST(mmap(page, PAGE, writable, anonymous | MAP_FIXED, -1, 0) == page);
		memcpy(page, copy, PAGE);
	}
	MUST(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "pause")) {
			MUST(puts("{\"event\": \"paused\"}") >= 0 && fflush(stdout) == 0);
			for (int c = 0; c != '\n' && c != EOF;)
				c = getchar();
		} else if (!strncmp(argv[i], "move=", strlen("move="))) {
			move_code(argv[i] + strlen("move="), (char *)server);
		} else {
			MUST(make_wait(argv[i]));
		}
	}
	return 0;
}
