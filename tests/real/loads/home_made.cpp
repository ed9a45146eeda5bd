/* A lock that the program has built from a condvar, and that no rule knows. */
#include <condition_variable>
#include <mutex>

#include "scene.h"

static std::mutex mutex;
static std::condition_variable is_free;
static bool is_held;

void prepare()
{
}

void use_lock(void (*inside)())
{
	std::unique_lock<std::mutex> guard(mutex);

	while (is_held)
		is_free.wait(guard);
	is_held = true;
	guard.unlock();
	inside();
	guard.lock();
	is_held = false;
	guard.unlock();
	is_free.notify_one();
}
