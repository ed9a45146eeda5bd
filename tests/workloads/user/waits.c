/*
 * Known waits, most of them for user locks. It takes its arguments in turn:
 *
 *   SCENE       play that scene of locks.c, futexes.c, stacks.c, processes.c or kernel.c
 *   hold=MS     keep later waiters asleep for so long (100 at first)
 *   as=NAME     give the next waiter that name
 *   load=PATH   dlopen a build of plugin.c; `plugin` waits in it, and `unload` closes it
 *   run=SCRIPT  run that with the shell
 *   exec=PATH   leave the other arguments to that program
 *   forks=N     leave them to so many children at once
 *   twice       take them in a child, and then in this process
 *   deadlock    leave two threads waiting for each other
 *   mmap        contend for the kernel's mmap_lock
 *   pause       print a "paused" event, and wait for a line on stdin
 *   stuck       play the scene `mutex`, and pause once its waiter is asleep
 *   stuck=SCENE the same for that scene
 */
#include <dlfcn.h>
#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define MAPPERS 4

struct rival {
	pthread_mutex_t own;
	struct rival *other;
	const char *name;
	_Atomic pid_t tid;
};

static int hold_ms = 100;
static const char *next_name;
static void *library;

static const char *take_name(const char *usual)
{
	const char *name = next_name ? next_name : usual;

	next_name = NULL;
	return name;
}

static void play_scene(struct scene scene)
{
	scene.name = take_name(scene.name);
	play(&scene, hold_ms);
}

static const struct scene *find_scene(const char *name)
{
	const struct scene *lists[] = { lock_scenes, futex_scenes, stack_scenes, process_scenes,
					kernel_scenes };

	for (size_t i = 0; i < sizeof(lists) / sizeof(const struct scene *); i++)
		for (const struct scene *scene = lists[i]; scene->name; scene++)
			if (strcmp(scene->name, name) == 0)
				return scene;
	errx(2, "'%s' is none of the steps in " __FILE__, name);
}

static void load(const char *path)
{
	library = dlopen(path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
}

static void wait_in_plugin(void)
{
	play_scene((struct scene){ "plugin", dlsym(library, "plugin_lock"), hold_mutex,
				   dlsym(library, "plugin_enter"), release_mutex, NULL, 0 });
}

static void reap(void)
{
	for (int status; wait(&status) > 0;)
		MUST(status == 0);
}

/* Returns true in each child, and false in the parent once they have all ended. */
static bool in_children(int count)
{
	for (int i = 0; i < count; i++) {
		pid_t child = fork();

		MUST(child >= 0);
		if (!child)
			return true;
	}
	reap();
	return false;
}

static FRAME void *lock_both(void *argument)
{
	struct rival *rival = argument;

	MUST(prctl(PR_SET_NAME, rival->name) == 0);
	hold_mutex(&rival->own);
	rival->tid = gettid();
	while (!rival->other->tid)
		usleep(1000);
	pthread_mutex_lock(&rival->other->own);
	abort();
}

static void deadlock(void)
{
	struct rival *rivals = calloc(2, sizeof(*rivals));
	const char *name = take_name("deadlock");
	pthread_t thread;

	if (!rivals)
		err(1, "calloc");
	for (int i = 0; i < 2; i++)
		rivals[i] = (struct rival){ PTHREAD_MUTEX_INITIALIZER, &rivals[!i], name, 0 };
	for (int i = 0; i < 2; i++)
		MUST(pthread_create(&thread, NULL, lock_both, &rivals[i]) == 0);
	while (!rivals[0].tid || !rivals[1].tid)
		usleep(1000);
	for (int i = 0; i < 2; i++)
		until_asleep(rivals[i].tid, &rivals[!i].own);
	usleep((useconds_t)hold_ms * 1000);
}

static FRAME void *map_and_unmap(void *unused)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	const size_t size = 1 << 20;

	for (uint64_t start = clock_now(); clock_now() - start < NS_PER_S / 2;) {
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

		MUST(memory != MAP_FAILED && munmap(memory, size) == 0);
	}
	return unused;
}

static void contend_for_mmap_lock(void)
{
	pthread_t threads[MAPPERS];

	for (int i = 0; i < MAPPERS; i++)
		MUST(pthread_create(&threads[i], NULL, map_and_unmap, NULL) == 0);
	for (int i = 0; i < MAPPERS; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
}

static void pause_for_line(void)
{
	dprintf(STDOUT_FILENO, "{\"event\": \"paused\", \"pid\": %d}\n", getpid());
	for (char c = 0; c != '\n' && read(STDIN_FILENO, &c, 1) > 0;)
		;
}

static void pause_in_mid_wait(void *lock __attribute__((unused)))
{
	pause_for_line();
}

static void get_stuck(const char *name)
{
	struct scene scene = *find_scene(name);

	scene.once_asleep = pause_in_mid_wait;
	play_scene(scene);
}

static void take_step(char **words)
{
	char *value = *words;
	const char *step = strsep(&value, "=");

	if (!value) {
		if (strcmp(step, "plugin") == 0)
			wait_in_plugin();
		else if (strcmp(step, "unload") == 0)
			MUST(dlclose(library) == 0);
		else if (strcmp(step, "twice") == 0)
			in_children(1);
		else if (strcmp(step, "deadlock") == 0)
			deadlock();
		else if (strcmp(step, "mmap") == 0)
			contend_for_mmap_lock();
		else if (strcmp(step, "pause") == 0)
			pause_for_line();
		else if (strcmp(step, "stuck") == 0)
			get_stuck("mutex");
		else
			play_scene(*find_scene(step));
	} else if (strcmp(step, "hold") == 0) {
		hold_ms = (int)strtol(value, NULL, 10);
	} else if (strcmp(step, "stuck") == 0) {
		get_stuck(value);
	} else if (strcmp(step, "as") == 0) {
		next_name = value;
	} else if (strcmp(step, "load") == 0) {
		load(value);
	} else if (strcmp(step, "run") == 0) {
		MUST(system(value) == 0);
	} else if (strcmp(step, "exec") == 0) {
		*words = value;
		MUST(execv(value, words) == 0);
	} else if (strcmp(step, "forks") == 0) {
		if (!in_children((int)strtol(value, NULL, 10)))
			exit(0);
	} else {
		errx(2, "'%s=' is none of the steps in " __FILE__, step);
	}
}

int main(int argc, char **argv)
{
	prepare_lock_scenes();
	for (int i = 1; i < argc; i++)
		take_step(&argv[i]);
	return 0;
}
