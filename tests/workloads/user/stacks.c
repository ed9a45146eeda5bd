/* Waits for one mutex at the end of stacks that are hard to unwind or to name. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/user/machine.h"
#include "tests/workloads/user/scene.h"

#define PAGE 4096UL

static pthread_mutex_t stack_lock = PTHREAD_MUTEX_INITIALIZER;
static int (*compiled)(pthread_mutex_t *, int (*)(pthread_mutex_t *));
static volatile sig_atomic_t handled;

static FRAME int lock_wrapper(void *mutex)
{
	return pthread_mutex_lock(mutex) ?: pthread_mutex_unlock(mutex);
}

static FRAME int wait_wrapped(void *mutex)
{
	return lock_wrapper(mutex) != 0;
}

static FRAME int compare_under_lock(const void *left, const void *right)
{
	MUST(pthread_mutex_lock(&stack_lock) == 0);
	release_mutex(&stack_lock);
	return *(const int *)left - *(const int *)right;
}

static FRAME int wait_sorting(void *unused __attribute__((unused)))
{
	int numbers[] = { 7, 6, 5, 4, 3, 2, 1, 0 };

	qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare_under_lock);
	return numbers[0];
}

static inline __attribute__((always_inline)) int inlined_helper(void *mutex)
{
	int error = pthread_mutex_lock(mutex); /* the line of inlined_helper */

	return error ? error : pthread_mutex_unlock(mutex);
}

static FRAME int wait_inlined(void *mutex)
{
	return inlined_helper(mutex) != 0; /* the line of wait_inlined */
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static FRAME int descend(void *mutex, int levels)
{
	volatile char ballast[4 * PAGE];

	for (size_t i = 0; i < sizeof(ballast); i += 512)
		ballast[i] = 0;
	return (levels ? descend(mutex, levels - 1) : lock_wrapper(mutex)) + ballast[0];
}

/* Half a megabyte of stack, which is more than lockstat copies. */
static FRAME int wait_deep(void *mutex)
{
	return descend(mutex, 32) != 0;
}

/* While it waits, its return address is one where nothing is mapped. */
static FRAME int wait_astray(void *mutex)
{
	volatile uintptr_t *return_address = (uintptr_t *)__builtin_frame_address(0) + 1;
	uintptr_t real = *return_address;
	int error;

	*return_address = 0x12345;
	error = lock_wrapper(mutex);
	*return_address = real;
	return error;
}

static FRAME void lock_if_in_vdso(int number __attribute__((unused)),
				  siginfo_t *info __attribute__((unused)), void *context)
{
	uintptr_t at = (uintptr_t)INTERRUPTED_AT((ucontext_t *)context);

	if (!handled && at - getauxval(AT_SYSINFO_EHDR) < 2 * PAGE)
		handled = lock_wrapper(&stack_lock) == 0;
}

/* Reads the clock until a signal arrives in the vDSO, and waits in the handler. */
static FRAME int wait_in_handler(void *unused __attribute__((unused)))
{
	struct sigaction action = { .sa_sigaction = lock_if_in_vdso, .sa_flags = SA_SIGINFO };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
	struct itimerspec often = { { 0, 2000000 }, { 0, 2000000 } };
	struct timespec now;
	timer_t timer;

	handled = false;
	event._sigev_un._tid = gettid();
	MUST(sigaction(SIGALRM, &action, NULL) == 0);
	MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	MUST(timer_settime(timer, 0, &often, NULL) == 0);
	while (!handled)
		clock_gettime(CLOCK_MONOTONIC, &now);
	return timer_delete(timer) != 0;
}

/* Makes a function that calls its second argument, and returns the path of the JIT map. */
static const char *compile(void)
{
	static const char code[] = CALLS_SECOND_ARGUMENT;
	static char path[64];
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(page != MAP_FAILED);
	compiled = memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, (char *)page + sizeof(code));
	MUST(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return path;
}

static void hold_with_map(void *mutex)
{
	FILE *map = fopen(compile(), "wx");

	MUST(map);
	fprintf(map, "%lx %zx Lcom/example/Cache;::get hot\n", (unsigned long)compiled,
		sizeof(CALLS_SECOND_ARGUMENT) - 1);
	MUST(fclose(map) == 0);
	hold_mutex(mutex);
}

static void hold_with_fifo(void *mutex)
{
	MUST(mkfifo(compile(), 0600) == 0);
	hold_mutex(mutex);
}

static FRAME int wait_compiled(void *mutex)
{
	return compiled(mutex, pthread_mutex_lock) ?: pthread_mutex_unlock(mutex);
}

const struct scene stack_scenes[] = {
	{ "wrapped", &stack_lock, hold_mutex, wait_wrapped, release_mutex, NULL, 0 },
	{ "qsort", &stack_lock, hold_mutex, wait_sorting, release_mutex, NULL, 0 },
	{ "inlined", &stack_lock, hold_mutex, wait_inlined, release_mutex, NULL, 0 },
	{ "deep", &stack_lock, hold_mutex, wait_deep, release_mutex, NULL, 0 },
	{ "astray", &stack_lock, hold_mutex, wait_astray, release_mutex, NULL, 0 },
	{ "vdso", &stack_lock, hold_mutex, wait_in_handler, release_mutex, NULL, 0 },
	{ "jit", &stack_lock, hold_with_map, wait_compiled, release_mutex, NULL, 0 },
	{ "jit-fifo", &stack_lock, hold_with_fifo, wait_compiled, release_mutex, NULL, 0 },
	{ 0 },
};
