/* Waits in the futex calls themselves, as a language's own runtime makes them. */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"

#define FUTEX_WAITV_CALL 449
#define FUTEX_WAIT_CALL	 455
#define PRIVATE_WORD	 (FUTEX_32 | FUTEX_PRIVATE_FLAG)

/* They stay 0, but for the PI lock, so only a wake-up ends a wait. */
static uint32_t first_word, second_word, pi_word;

/* A macro, so that the function which uses it is the caller. */
#define ERROR_OF(...) (syscall(__VA_ARGS__) < 0 ? errno : 0)

static FRAME int wait_plain(void *word)
{
	return ERROR_OF(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static FRAME int wait_bitset(void *word)
{
	return ERROR_OF(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, 1);
}

static FRAME int wait_requeue_pi(void *word)
{
	return ERROR_OF(SYS_futex, word, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, NULL, &pi_word);
}

static FRAME int wait_vector(void *word)
{
	struct futex_waitv words[] = {
		{ .uaddr = (uintptr_t)&first_word, .flags = PRIVATE_WORD },
		{ .uaddr = (uintptr_t)word, .flags = PRIVATE_WORD },
	};

	return ERROR_OF(FUTEX_WAITV_CALL, words, 2, 0, NULL, 0);
}

static FRAME int wait_futex2(void *word)
{
	return ERROR_OF(FUTEX_WAIT_CALL, word, 0L, 1L, PRIVATE_WORD, NULL, 0);
}

static FRAME int never_wait(void *word)
{
	for (int i = 0; i < 1000; i++)
		MUST(ERROR_OF(SYS_futex, word, FUTEX_WAIT_PRIVATE, 1, NULL) == EAGAIN);
	return EAGAIN;
}

static void wake(void *word)
{
	MUST(syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1) >= 0);
}

static void requeue(void *word)
{
	while (syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1L, &second_word, 0) != 1)
		usleep(1000);
}

static void wake_requeued(void *unused __attribute__((unused)))
{
	wake(&second_word);
}

static void requeue_pi(void *word)
{
	pi_word = 0;
	MUST(syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 0L, &pi_word, 0) == 1);
}

static void do_nothing(int number __attribute__((unused)))
{
}

static void interrupt(void *unused __attribute__((unused)))
{
	MUST(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL) == 0);
	MUST(tgkill(getpid(), scene_waiter(), SIGUSR1) == 0);
}

const struct scene futex_scenes[] = {
	{ "plain", &first_word, NULL, wait_plain, wake, NULL, 0 },
	{ "bitset", &first_word, NULL, wait_bitset, wake, NULL, 0 },
	{ "requeue", &first_word, NULL, wait_plain, wake_requeued, requeue, 0 },
	{ "requeue-pi", &first_word, NULL, wait_requeue_pi, requeue_pi, NULL, 0 },
	{ "waitv", &second_word, NULL, wait_vector, wake, NULL, 0 },
	{ "futex2", &first_word, NULL, wait_futex2, wake, NULL, 0 },
	{ "eagain", &first_word, NULL, never_wait, NULL, NULL, 0 },
	{ "interrupted", &first_word, NULL, wait_plain, interrupt, NULL, 0 },
	{ 0 },
};
