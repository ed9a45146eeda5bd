/* GLib's mutex, beside a thread that waits on an empty queue. */
#include <glib.h>

#include "scene.h"

static GMutex mutex;

void prepare()
{
	g_thread_new(
		"popper",
		[](gpointer queue) { return (gpointer)!g_async_queue_pop((GAsyncQueue *)queue); },
		g_async_queue_new());
}

void use_lock(void (*inside)())
{
	g_mutex_lock(&mutex);
	inside();
	g_mutex_unlock(&mutex);
}
