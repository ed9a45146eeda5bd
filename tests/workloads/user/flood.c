/*
 * flood: stops its parent, which is lockstat, and naps until the copies of its large stack would
 * have filled the ring twice. Then a thread with as large a stack waits for a mutex.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/user/scene.h"
#include "util/base/clock.h"

#define FRAME_BYTES (60 << 10)
#define NAPS	    600
#define NAP_NS	    (100 * NS_PER_US)
#define HOLD_MS	    10

static FRAME void nap_deeply(void)
{
	volatile char frame[FRAME_BYTES] = { 0 };

	clock_sleep(NAP_NS);
	MUST(!frame[0]);
}

static FRAME int wait_deeply(void *mutex)
{
	volatile char frame[FRAME_BYTES] = { 0 };

	MUST(!pthread_mutex_lock(mutex));
	MUST(!pthread_mutex_unlock(mutex));
	return frame[0];
}

/* Started from a shell by mistake, it must not stop the shell. */
static bool parent_is_lockstat(void)
{
	char path[64], name[32] = "";
	FILE *comm;

	MUST(snprintf(path, sizeof(path), "/proc/%d/comm", getppid()) > 0);
	MUST((comm = fopen(path, "re")));
	MUST(fgets(name, sizeof(name), comm));
	MUST(!fclose(comm));
	return !strcmp(name, "lockstat\n");
}

int main(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	MUST(parent_is_lockstat());
	MUST(!kill(getppid(), SIGSTOP));
	for (int i = 0; i < NAPS; i++)
		nap_deeply();
	play(&(struct scene){ .name = "deep",
			      .lock = &mutex,
			      .hold = hold_mutex,
			      .wait = wait_deeply,
			      .release = release_mutex },
	     HOLD_MS);
	MUST(!kill(getppid(), SIGCONT));
	return 0;
}
