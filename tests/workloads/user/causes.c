/*
 * causes SCENE [PATH]: one thread holds table_lock for a known reason, while another waits for it.
 * At the end it prints its own account of those waits, from the scheduler's statistics.
 *
 *   running    the holder computes
 *   asleep     it naps
 *   mixed      it computes in one function, and naps three times as long in another
 *   io PATH    it reads a file past the page cache, or has the guests' module wait as for I/O
 *   preempted  it computes at a low priority, on one CPU with a hog
 *   lock       it waits for index_lock, which a third thread holds while it naps
 *   wakeup     it lets go at once, and the waiter has a low priority and a hog on its CPU
 *
 * With LONG_HOLDS in the environment, those holds are three times as long. These four have no
 * account:
 *
 *   stall      threads take turns at table_lock all the time, and once one keeps it for 300 ms
 *   rare       two threads take turns, and for each line of stdin a third keeps it for 300 ms
 *   flock PATH one slow and three quick threads take turns at that file's lock
 *   stuck      the holder never lets go, until stdin ends
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define ROUNDS	   5
#define HOLD	   (80 * NS_PER_MS)
#define PAGE	   4096
#define BLOCK	   (4 << 20)
#define LOWEST	   19
#define QUICK_ONES 3
#define CONTENDED  2 /* the word of a pthread mutex that has a waiter */

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t table_is_held, table_was_read, index_is_wanted, index_is_held;
static _Atomic pid_t reader, writer;
static atomic_bool over;
static const char *scene, *path;

struct times {
	uint64_t all, running, runnable;
};

static uint64_t round_hold = HOLD;
static struct times held;
static uint64_t longest_hold, released, woken_for, woken_for_undisturbed;
/* The reader starts to wait a little before the holder starts its account. */
static uint64_t asked, unaccounted;

static uint64_t time_runnable(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[128] = "";

	MUST(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
	return strtoull(strchrnul(line, ' '), NULL, 10);
}

/* The three agree only if the thread kept its CPU while it read them. */
static struct times times_now(void)
{
	struct timespec running;
	struct times now;

	do {
		now.runnable = time_runnable();
		MUST(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &running) == 0);
		now.running = (uint64_t)running.tv_sec * NS_PER_S + (uint64_t)running.tv_nsec;
		now.all = clock_now();
	} while (time_runnable() != now.runnable);
	return now;
}

static uint64_t add_since(struct times *sum, struct times start)
{
	struct times now = times_now();

	sum->all += now.all - start.all;
	sum->running += now.running - start.running;
	sum->runnable += now.runnable - start.runnable;
	return now.all - start.all;
}

static bool is(const char *name)
{
	return strcmp(scene, name) == 0;
}

static void name_self(const char *name)
{
	MUST(pthread_setname_np(pthread_self(), name) == 0);
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	MUST(pthread_create(&thread, NULL, body, NULL) == 0);
	return thread;
}

static void take(sem_t *semaphore)
{
	MUST(sem_wait(semaphore) == 0);
}

static void give(sem_t *semaphore)
{
	MUST(sem_post(semaphore) == 0);
}

static void move_to_first_cpu(void)
{
	cpu_set_t allowed, one;
	size_t cpu = 0;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	MUST(sched_setaffinity(0, sizeof(one), &one) == 0);
}

static void *hog(void *unused)
{
	move_to_first_cpu();
	while (!over)
		;
	return unused;
}

static void stand_behind_hog(void)
{
	move_to_first_cpu();
	MUST(setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST) == 0);
}

static FRAME void rehash(uint64_t ns)
{
	for (uint64_t end = clock_now() + ns; clock_now() < end;)
		for (volatile int turn = 0; turn < 1000; turn++)
			;
}

static FRAME void ask_server(uint64_t ns)
{
	clock_sleep(ns);
	__asm__ volatile("");
}

/* The reads are large, because the scheduler's statistics are off by microseconds at each waking.
 */
static FRAME void read_from_disk(uint64_t ns)
{
	static char block[BLOCK] __attribute__((aligned(PAGE)));
	bool is_module = strcmp(path, "/proc/known") == 0;
	int fd = open(path, is_module ? O_WRONLY : O_RDONLY | O_DIRECT);

	MUST(fd >= 0);
	for (uint64_t end = clock_now() + ns; clock_now() < end;)
		MUST(is_module ? dprintf(fd, "io 20") > 0 : pread(fd, block, BLOCK, 0) == BLOCK);
	MUST(close(fd) == 0);
}

static FRAME void look_up_index(void)
{
	MUST(pthread_mutex_lock(&index_lock) == 0);
	MUST(pthread_mutex_unlock(&index_lock) == 0);
}

static FRAME void *rebuild_index(void *unused)
{
	name_self("indexer");
	for (int round = 0; round < ROUNDS; round++) {
		take(&index_is_wanted);
		MUST(pthread_mutex_lock(&index_lock) == 0);
		give(&index_is_held);
		until_asleep(writer, &index_lock);
		ask_server(round_hold);
		MUST(pthread_mutex_unlock(&index_lock) == 0);
	}
	return unused;
}

/* A thread that has had more than its share of a CPU looks awake to /proc long after it slept. */
static void until_reader_waits(void)
{
	if (!is("wakeup")) {
		until_asleep(reader, &table_lock);
		return;
	}
	while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != CONTENDED)
		clock_sleep(NS_PER_MS);
	clock_sleep(NS_PER_MS);
}

static FRAME void update_table(void)
{
	struct times before;
	uint64_t ns;

	if (is("lock")) {
		give(&index_is_wanted);
		take(&index_is_held);
	}
	MUST(pthread_mutex_lock(&table_lock) == 0);
	give(&table_is_held);
	until_reader_waits();
	before = times_now();
	unaccounted += before.all - asked;
	if (is("running") || is("preempted") || is("mixed"))
		rehash(is("mixed") ? round_hold / 2 : round_hold);
	if (is("asleep") || is("mixed"))
		ask_server(is("mixed") ? 3 * round_hold / 2 : round_hold);
	if (is("io"))
		read_from_disk(round_hold);
	if (is("lock"))
		look_up_index();
	ns = add_since(&held, before);
	longest_hold = ns > longest_hold ? ns : longest_hold;
	released = clock_now();
	MUST(pthread_mutex_unlock(&table_lock) == 0);
	take(&table_was_read);
}

/* A waiter that is preempted on its way into or out of the lock spends time that is no wait. */
static void account_for_wakeup(struct switches before)
{
	uint64_t ns = clock_now() - released;
	struct switches after = switches_so_far();

	woken_for += ns;
	if (after.sleeps == before.sleeps + 1 && after.preemptions == before.preemptions)
		woken_for_undisturbed += ns;
}

static FRAME void *read_table(void *unused)
{
	struct switches before;

	name_self("reader");
	reader = gettid();
	if (is("wakeup")) {
		stand_behind_hog();
		MUST(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) == 0);
	}
	for (int round = 0; round < ROUNDS; round++) {
		take(&table_is_held);
		/* Having had its share of the CPU, it will not get it back soon. */
		if (is("wakeup"))
			rehash(NS_PER_MS);
		before = switches_so_far();
		asked = clock_now();
		MUST(pthread_mutex_lock(&table_lock) == 0);
		account_for_wakeup(before);
		MUST(pthread_mutex_unlock(&table_lock) == 0);
		give(&table_was_read);
	}
	return unused;
}

static void play_rounds(void)
{
	pthread_t threads[2] = { start(read_table) };
	size_t nr = 1;

	if (getenv("LONG_HOLDS"))
		round_hold *= 3;
	if (is("preempted") || is("wakeup") || is("lock"))
		threads[nr++] = start(is("lock") ? rebuild_index : hog);
	if (is("preempted"))
		stand_behind_hog();
	name_self("writer");
	writer = gettid();
	while (!reader)
		clock_sleep(NS_PER_MS);
	for (int round = 0; round < ROUNDS; round++)
		update_table();
	over = true;
	while (nr--)
		MUST(pthread_join(threads[nr], NULL) == 0);
	MUST(printf("{\"event\": \"account\", \"holds\": %d, \"held\": %" PRIu64
		    ", \"longest\": %" PRIu64 ", \"running\": %" PRIu64 ", \"preempted\": %" PRIu64
		    ", \"wakeup\": %" PRIu64 ", \"wakeup_undisturbed\": %" PRIu64
		    ", \"unaccounted\": %" PRIu64 "}\n",
		    ROUNDS, held.all, longest_hold, held.running, held.runnable, woken_for,
		    woken_for_undisturbed, unaccounted) > 0);
}

static FRAME void rotate_file(void)
{
	MUST(dprintf(STDOUT_FILENO,
		     "{\"event\": \"stall\", \"tid\": %d, \"time_ns\": %" PRIu64 "}\n", gettid(),
		     clock_time_of_day()) > 0);
	clock_sleep(300 * NS_PER_MS);
	__asm__ volatile("");
}

static FRAME void append(bool rotates)
{
	MUST(pthread_mutex_lock(&table_lock) == 0);
	if (rotates)
		rotate_file();
	else
		MUST(sched_yield() == 0);
	MUST(pthread_mutex_unlock(&table_lock) == 0);
}

static void *keep_appending(void *unused)
{
	while (!over)
		append(false);
	return unused;
}

static FRAME void answer_request(void)
{
	MUST(pthread_mutex_lock(&table_lock) == 0);
	clock_sleep(HOLD / 10);
	MUST(pthread_mutex_unlock(&table_lock) == 0);
}

static void *keep_answering(void *unused)
{
	name_self("server");
	for (; !over; clock_sleep(HOLD / 20))
		answer_request();
	return unused;
}

static void play_rare(void)
{
	const pthread_t threads[] = { start(keep_answering), start(keep_answering) };

	name_self("rotator");
	clock_sleep(HOLD);
	for (int c; (c = getchar()) != EOF;)
		if (c == '\n')
			append(true);
	over = true;
	for (size_t i = 0; i < sizeof(threads) / sizeof(threads[0]); i++)
		MUST(pthread_join(threads[i], NULL) == 0);
}

static FRAME void slow_holder(int fd)
{
	MUST(flock(fd, LOCK_EX) == 0);
	ask_server(HOLD / 4);
	MUST(flock(fd, LOCK_UN) == 0);
}

static FRAME void quick_holder(int fd)
{
	MUST(flock(fd, LOCK_EX) == 0);
	MUST(flock(fd, LOCK_UN) == 0);
}

static int open_locked_file(void)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	MUST(fd >= 0);
	return fd;
}

static void *keep_locking(void *unused)
{
	for (int fd = open_locked_file(); !over; clock_sleep(NS_PER_MS))
		quick_holder(fd);
	return unused;
}

static void play_among_quick_ones(void)
{
	pthread_t threads[QUICK_ONES];
	int fd = is("flock") ? open_locked_file() : -1;

	for (int i = 0; i < QUICK_ONES; i++)
		threads[i] = start(is("flock") ? keep_locking : keep_appending);
	for (int round = 0; is("flock") && round < 4 * ROUNDS; round++) {
		slow_holder(fd);
		clock_sleep(HOLD / 16);
	}
	if (is("stall")) {
		clock_sleep(5 * HOLD);
		append(true);
		clock_sleep(5 * HOLD);
	}
	over = true;
	for (int i = 0; i < QUICK_ONES; i++)
		MUST(pthread_join(threads[i], NULL) == 0);
}

static FRAME void wait_for_operator(void)
{
	MUST(dprintf(STDOUT_FILENO, "{\"event\": \"stuck\"}\n") > 0);
	while (getchar() != EOF)
		;
}

static void play_stuck(void)
{
	start(read_table);
	name_self("writer");
	MUST(pthread_mutex_lock(&table_lock) == 0);
	give(&table_is_held);
	while (!reader)
		clock_sleep(NS_PER_MS);
	until_asleep(reader, &table_lock);
	wait_for_operator();
}

int main(int argc, char **argv)
{
	sem_t *const semaphores[] = { &table_is_held, &table_was_read, &index_is_wanted,
				      &index_is_held };

	scene = argc > 1 ? argv[1] : "";
	path = argc > 2 ? argv[2] : NULL;
	if (argc < 2 || ((is("io") || is("flock")) && !path))
		errx(2, "name one of the scenes in " __FILE__);
	for (size_t i = 0; i < sizeof(semaphores) / sizeof(semaphores[0]); i++)
		MUST(sem_init(semaphores[i], 0, 0) == 0);
	if (is("stall") || is("flock"))
		play_among_quick_ones();
	else if (is("rare"))
		play_rare();
	else if (is("stuck"))
		play_stuck();
	else
		play_rounds();
	return 0;
}
