/* A scene is one wait for a lock, by a new thread that times it and has the scene's name. */
#ifndef TESTS_WORKLOADS_USER_SCENE_H
#define TESTS_WORKLOADS_USER_SCENE_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* A function that tests look for in stacks: never inlined, cloned or merged with its like. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define MUST(condition) must(condition, #condition)

/* Each function is given `lock`. All but `wait` run in the main thread, and may be NULL. */
struct scene {
	const char *name;
	void *lock;
	void (*hold)(void *lock);
	int (*wait)(void *lock); /* returns 0 or an error number, with the lock released */
	void (*release)(void *lock);
	void (*once_asleep)(void *lock);
	long call; /* the system call that the waiter sleeps in, or 0 for a futex's */
};

/* How often the calling thread has left its CPU. */
struct switches {
	long sleeps, preemptions;
};

void must(bool condition, const char *text);
struct switches switches_so_far(void);
void hold_mutex(void *mutex);
void release_mutex(void *mutex);

/* Keeps the waiter asleep for `hold_ms`, and prints a "done" event as tests/workloads/ does. */
void play(const struct scene *scene, int hold_ms);
pid_t scene_waiter(void);
/* Returns once the thread sleeps on that futex, or on any if it is NULL. */
void until_asleep(pid_t tid, const void *futex);
void until_in_call(pid_t tid, long call);
void until_wait_returns(void *unused);

/* Each list ends with a scene that has no name. */
extern const struct scene lock_scenes[], futex_scenes[], stack_scenes[], process_scenes[],
	kernel_scenes[];
void prepare_lock_scenes(void);

#endif
