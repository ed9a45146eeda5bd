/* A lock of the C++ library, or one like it, which the build names in MUTEX. */
#include <mutex>
#include <shared_mutex>
#ifdef HEADER
#include HEADER
#endif

#include "scene.h"

#ifndef MUTEX
#define MUTEX std::mutex
#endif

static MUTEX mutex;

void prepare()
{
}

void use_lock(void (*inside)())
{
	std::lock_guard<MUTEX> guard(mutex);

	inside();
}
