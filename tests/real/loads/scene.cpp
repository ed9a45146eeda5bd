/*
 * One slow holder and three quick waiters on some library's lock, beside two pools of threads that
 * wait for work: one never gets any, and one often does. With "idle", only the holder runs.
 */
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <thread>
#include <unistd.h>

#include "scene.h"

struct pool {
	std::mutex mutex;
	std::condition_variable has_work;
	int work = 0;
};

static pool unused_pool, busy_pool;

__attribute__((noinline)) static void wait_for_work(pool *from)
{
	std::unique_lock<std::mutex> guard(from->mutex);

	while (!from->work)
		from->has_work.wait(guard);
	from->work--;
}

static void give_work()
{
	usleep(5000);
	busy_pool.mutex.lock();
	busy_pool.work++;
	busy_pool.mutex.unlock();
	busy_pool.has_work.notify_one();
}

static void hold_slowly()
{
	use_lock([] { usleep(10000); });
	usleep(2000);
}

static void hold_briefly()
{
	use_lock([] {});
	usleep(1000);
}

static void repeat(int threads, void (*step)())
{
	while (threads--)
		std::thread([step] {
			for (;;)
				step();
		}).detach();
}

int main(int argc, char **argv)
{
	prepare();
	repeat(8, [] { wait_for_work(&unused_pool); });
	repeat(8, [] { wait_for_work(&busy_pool); });
	repeat(1, give_work);
	repeat(1, hold_slowly);
	repeat(argc > 1 && !strcmp(argv[1], "idle") ? 0 : 3, hold_briefly);
	puts("ready");
	fflush(stdout);
	getchar();
	_exit(0);
}
