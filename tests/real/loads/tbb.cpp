/* oneTBB's mutex, beside its idle workers. */
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/parallel_for.h>
#include <unistd.h>

#include "scene.h"

static tbb::mutex mutex;

void prepare()
{
	tbb::parallel_for(0, 16, [](int) { usleep(1000); });
}

void use_lock(void (*inside)())
{
	tbb::mutex::scoped_lock guard(mutex);

	inside();
}
