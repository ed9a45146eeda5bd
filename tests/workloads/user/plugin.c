/*
 * A library to dlopen. Its builds differ only in the name of the function that waits, which is not
 * exported and lies between two that are.
 */
#include "tests/workloads/user/scene.h"

#ifndef WAITER
#define WAITER wait_in_plugin
#endif

int plugin_before(void);
int plugin_enter(void *mutex);

pthread_mutex_t plugin_lock = PTHREAD_MUTEX_INITIALIZER;

int plugin_before(void)
{
	return 0;
}

static FRAME int WAITER(void *mutex)
{
	return pthread_mutex_lock(mutex) ?: pthread_mutex_unlock(mutex);
}

int plugin_enter(void *mutex)
{
	return WAITER(mutex) != 0;
}
