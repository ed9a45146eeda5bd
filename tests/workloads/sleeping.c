/*
 * Waits of known length on sleeping locks. A holder makes a system call that touches a userfaultfd
 * page with a lock held, and so keeps it until the fault is resolved. The hold is timed from when
 * every waiter is asleep, so each wait is at least that long, and at most what its waiter timed.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define SMALL_STACK ((size_t)128 * 1024)

struct scene;

struct actor {
	struct scene *scene;
	void (*act)(struct actor *);
	const char *name;
	int cpu;
	int fd;
	pthread_t thread;
	pid_t process; /* 0 for a thread */
	sem_t go;
	volatile pid_t tid;
	volatile bool acting;
	uint64_t ns;
};

struct lock_kind {
	void (*set_up)(struct scene *);
	void (*hold)(struct actor *);
	void (*queue_first)(struct actor *); /* someone who must be waiting before the waiters */
	void (*wait)(struct actor *);
	bool own_directory_fd; /* readers of one descriptor would wait for its position instead */
};

struct scene {
	int faults;
	char *page;
	size_t page_size;
	int fd;
	int other_fd;
};

static void *play(void *argument)
{
	struct actor *actor = argument;
	uint64_t start;

	name_thread(actor->name);
	if (actor->cpu >= 0)
		pin_to_nth_cpu(actor->cpu);
	actor->tid = gettid();
	CHECK(sem_wait(&actor->go));
	actor->acting = true;
	start = clock_now();
	actor->act(actor);
	actor->ns = clock_now() - start;
	return NULL;
}

static void cast(struct actor *actor, bool as_process)
{
	pthread_attr_t attributes;

	CHECK(sem_init(&actor->go, true, 0));
	if (as_process) {
		pid_t child = (pid_t)CHECK(fork());

		if (!child)
			_exit(play(actor) != NULL);
		actor->process = child;
	} else {
		CHECK_PTHREAD(pthread_attr_init(&attributes));
		CHECK_PTHREAD(pthread_attr_setstacksize(&attributes, SMALL_STACK));
		CHECK_PTHREAD(pthread_create(&actor->thread, &attributes, play, actor));
		CHECK_PTHREAD(pthread_attr_destroy(&attributes));
	}
}

static void await_exit(struct actor *actor)
{
	if (actor->process)
		CHECK(waitpid(actor->process, NULL, 0));
	else
		CHECK_PTHREAD(pthread_join(actor->thread, NULL));
}

static bool is_blocked(const struct actor *actor)
{
	char path[64], stat[256] = "";
	int fd;

	if (!actor->acting)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", actor->tid, actor->tid);
	fd = (int)CHECK(open(path, O_RDONLY));
	CHECK(read(fd, stat, sizeof(stat) - 1));
	CHECK(close(fd));
	return strstr(stat, ") D ");
}

static void start_and_await_block(struct actor *actors, int count)
{
	for (int i = 0; i < count; i++)
		CHECK(sem_post(&actors[i].go));
	for (int i = 0; i < count; i++)
		while (!is_blocked(&actors[i]))
			clock_sleep(NS_PER_MS);
}

static void arm_page(struct scene *scene)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	scene->page = mmap(NULL, scene->page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(scene->page);
	range.range = (struct uffdio_range){ (uintptr_t)scene->page, scene->page_size };
	CHECK(ioctl(scene->faults, UFFDIO_REGISTER, &range));
}

static void release_page(struct scene *scene)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)scene->page, scene->page_size } };

	CHECK(ioctl(scene->faults, UFFDIO_ZEROPAGE, &zero));
}

static void announce_waiters(const struct settings *settings, const char *event,
			     const struct actor *waiters)
{
	char *details = NULL;
	size_t size;
	FILE *text = open_memstream(&details, &size);

	CHECK(text ? 0 : -1);
	fputs("\"waiters\": [", text);
	for (int i = 0; i < settings->waiters; i++)
		fprintf(text, "%s{\"tid\": %d, \"ns\": %" PRIu64 "}", i ? ", " : "", waiters[i].tid,
			waiters[i].ns);
	fputs("]", text);
	CHECK(fclose(text));
	announce(settings, event, details);
	free(details);
}

static void cast_waiters(const struct settings *settings, const struct lock_kind *kind,
			 struct scene *scene, struct actor *waiters)
{
	for (int i = 0; i < settings->waiters; i++) {
		waiters[i] = (struct actor){ .scene = scene,
					     .act = kind->wait,
					     .name = settings->name,
					     .cpu = settings->cpu,
					     .fd = scene->other_fd };
		if (kind->own_directory_fd)
			waiters[i].fd = (int)CHECK(openat(scene->fd, ".", O_RDONLY));
		cast(&waiters[i], settings->processes);
	}
	for (int i = 0; i < settings->waiters; i++)
		while (!waiters[i].tid)
			clock_sleep(NS_PER_MS);
}

static void play_round(const struct settings *settings, const struct lock_kind *kind,
		       struct scene *scene, struct actor *waiters)
{
	struct actor holder = { .scene = scene, .act = kind->hold, .name = "holder", .cpu = -1 };
	struct actor first = {
		.scene = scene, .act = kind->queue_first, .name = "first", .cpu = -1
	};
	struct uffd_msg fault;

	cast_waiters(settings, kind, scene, waiters);
	arm_page(scene);
	cast(&holder, false);
	CHECK(sem_post(&holder.go));
	CHECK(read(scene->faults, &fault, sizeof(fault)));
	announce_waiters(settings, "armed", waiters);

	if (first.act) {
		first.fd = scene->other_fd;
		cast(&first, false);
		start_and_await_block(&first, 1);
	}
	start_and_await_block(waiters, settings->waiters);
	announce(settings, "blocked", "");
	clock_sleep((uint64_t)settings->hold_ms * NS_PER_MS);
	for (int i = 0; settings->kill && i < settings->waiters; i++) {
		CHECK(kill(waiters[i].process, SIGKILL));
		await_exit(&waiters[i]);
	}

	release_page(scene);
	await_exit(&holder);
	if (first.act)
		await_exit(&first);
	for (int i = 0; !settings->kill && i < settings->waiters; i++)
		await_exit(&waiters[i]);
	for (int i = 0; kind->own_directory_fd && i < settings->waiters; i++)
		CHECK(close(waiters[i].fd));
	CHECK(munmap(scene->page, scene->page_size));
	announce_waiters(settings, "done", waiters);
}

static int run(const struct settings *settings, const struct lock_kind *kind)
{
	struct actor *waiters = shared_memory((size_t)settings->waiters * sizeof(*waiters));
	struct scene scene = { .page_size = (size_t)sysconf(_SC_PAGESIZE) };
	struct uffdio_api api = { .api = UFFD_API };

	scene.faults = (int)CHECK(syscall(SYS_userfaultfd, 0));
	CHECK(ioctl(scene.faults, UFFDIO_API, &api));
	kind->set_up(&scene);
	for (int round = 0; round < settings->rounds; round++)
		play_round(settings, kind, &scene, waiters);
	return 0;
}

static void open_pipe(struct scene *scene)
{
	int ends[2];

	CHECK(pipe(ends));
	scene->other_fd = ends[0];
	scene->fd = ends[1];
}

/* Reading copies to the page with the pipe's mutex held. */
static void read_pipe_into_page(struct actor *actor)
{
	CHECK(write(actor->scene->fd, "x", 1));
	CHECK(read(actor->scene->other_fd, actor->scene->page, 1));
}

static void count_pipe_bytes(struct actor *actor)
{
	int bytes;

	CHECK(ioctl(actor->fd, FIONREAD, &bytes));
}

int run_mutex(const struct settings *settings)
{
	return run(settings, &(struct lock_kind){ open_pipe, read_pipe_into_page, NULL,
						  count_pipe_bytes, false });
}

/* The root of a private tmpfs: a directory that nobody else can lock, and that leaves no trace. */
static void open_directory(struct scene *scene)
{
	enum {
		CREATE = 6
	}; /* FSCONFIG_CMD_CREATE */
	int context = (int)CHECK(syscall(SYS_fsopen, "tmpfs", 0));
	int mount;

	CHECK(syscall(SYS_fsconfig, context, CREATE, NULL, NULL, 0));
	mount = (int)CHECK(syscall(SYS_fsmount, context, 0, 0));
	scene->fd = (int)CHECK(openat(mount, ".", O_RDONLY));
	scene->other_fd = (int)CHECK(openat(mount, ".", O_RDONLY));
}

/* Listing holds the directory's rwsem for reading. */
static void list_into_page(struct actor *actor)
{
	CHECK(lseek(actor->scene->fd, 0, SEEK_SET));
	CHECK(syscall(SYS_getdents64, actor->scene->fd, actor->scene->page,
		      actor->scene->page_size));
}

static void change_mode(struct actor *actor)
{
	CHECK(fchmod(actor->fd, 0700));
}

static void list(struct actor *actor)
{
	char entries[256];

	CHECK(syscall(SYS_getdents64, actor->fd, entries, sizeof(entries)));
}

int run_rwsem_write(const struct settings *settings)
{
	return run(settings,
		   &(struct lock_kind){ open_directory, list_into_page, NULL, change_mode, false });
}

/* Readers queue behind a waiting writer, and are released all at once. */
int run_rwsem_read(const struct settings *settings)
{
	return run(settings,
		   &(struct lock_kind){ open_directory, list_into_page, change_mode, list, true });
}
