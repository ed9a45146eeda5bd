/*
 * Linked into the static binary alone. libtraceevent can load plugins, which lockstat never asks it
 * to, and a static program could do so only beside the very glibc that it was linked with.
 */
#include <stddef.h>

void *__wrap_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused)))
{
	return NULL;
}
