/*
 * Scenes with the locks that processes share: on the file that LOCKED_FILE names, and System V
 * semaphores. A child called "keeper" holds each.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"

#define SEMAPHORE 1 /* of two in the set */

struct way {
	int command; /* of fcntl(), or 0 for flock(), or -1 for a semaphore */
	short flags; /* the semaphore's */
};

static struct way by_flock = { 0 }, by_posix = { F_SETLKW, 0 }, by_ofd = { F_OFD_SETLKW, 0 };
static struct way by_undoing = { -1, SEM_UNDO }, by_counting = { -1, 0 };
static int semaphores, order[2];
static pid_t keeper;

static int open_locked_file(const struct way *way)
{
	int fd = way->command < 0 ? semaphores :
				    open(getenv("LOCKED_FILE") ?: "", O_RDWR | O_CREAT, 0600);

	MUST(fd >= 0);
	return fd;
}

static inline __attribute__((always_inline)) int change(const struct way *way, int fd, bool take)
{
	struct sembuf operation = { SEMAPHORE, take ? -1 : 1, way->flags };
	struct flock range = { .l_type = take ? F_WRLCK : F_UNLCK };
	int failed = way->command < 0 ? semop(fd, &operation, 1) :
		     way->command     ? fcntl(fd, way->command, &range) :
					flock(fd, take ? LOCK_EX : LOCK_UN);

	return failed ? errno : 0;
}

static FRAME void keeper_lets_go(const struct way *way, int fd)
{
	MUST(change(way, fd, false) == 0);
	_exit(0);
}

static void start_keeper(void *lock)
{
	const struct way *way = lock;
	int ready[2], fd;
	char byte = 0;

	if (way->command < 0) {
		semaphores = semget(IPC_PRIVATE, 2, 0600);
		MUST(semaphores >= 0 && semctl(semaphores, SEMAPHORE, SETVAL, 1) == 0);
	}
	MUST(pipe(ready) == 0 && pipe(order) == 0 && (keeper = fork()) >= 0);
	if (!keeper) {
		fd = open_locked_file(way);
		MUST(prctl(PR_SET_NAME, "keeper") == 0 && change(way, fd, true) == 0);
		MUST(close(order[1]) == 0 && write(ready[1], &byte, 1) == 1 &&
		     read(order[0], &byte, 1) == 0);
		keeper_lets_go(way, fd);
	}
	MUST(read(ready[0], &byte, 1) == 1 && !close(ready[0]) && !close(ready[1]) &&
	     !close(order[0]));
}

static FRAME int wait_for_keeper(void *lock)
{
	const struct way *way = lock;
	int fd = open_locked_file(way), error = change(way, fd, true);

	MUST(way->command < 0 || close(fd) == 0);
	return error;
}

static void end_keeper(void *lock)
{
	MUST(close(order[1]) == 0);
	until_wait_returns(NULL);
	MUST(waitpid(keeper, NULL, 0) == keeper);
	MUST(((struct way *)lock)->command >= 0 || semctl(semaphores, 0, IPC_RMID) == 0);
}

static void ignore_signal(int number __attribute__((unused)))
{
}

static void interrupt_waiter(void *lock)
{
	MUST(sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ignore_signal }, NULL) == 0);
	MUST(tgkill(getpid(), scene_waiter(), SIGUSR2) == 0);
	until_wait_returns(NULL);
	end_keeper(lock);
}

const struct scene process_scenes[] = {
	{ "flock", &by_flock, start_keeper, wait_for_keeper, end_keeper, NULL, SYS_flock },
	{ "posix", &by_posix, start_keeper, wait_for_keeper, end_keeper, NULL, SYS_fcntl },
	{ "ofd", &by_ofd, start_keeper, wait_for_keeper, end_keeper, NULL, SYS_fcntl },
	{ "flock-cut", &by_flock, start_keeper, wait_for_keeper, interrupt_waiter, NULL,
	  SYS_flock },
	{ "sysv", &by_undoing, start_keeper, wait_for_keeper, end_keeper, NULL, SYS_semtimedop },
	{ "sysv-cut", &by_undoing, start_keeper, wait_for_keeper, interrupt_waiter, NULL,
	  SYS_semtimedop },
	{ "sysv-count", &by_counting, start_keeper, wait_for_keeper, end_keeper, NULL,
	  SYS_semtimedop },
	{ 0 },
};
