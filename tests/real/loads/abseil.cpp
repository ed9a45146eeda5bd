/* abseil's Mutex. */
#include <absl/synchronization/mutex.h>

#include "scene.h"

static absl::Mutex mutex;

void prepare()
{
}

void use_lock(void (*inside)())
{
	absl::MutexLock guard(&mutex);

	inside();
}
