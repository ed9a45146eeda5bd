/* An allocator's lock, which nobody can hold for long. The blocks are too large for a cache. */
#include <cstdlib>

#include "scene.h"

#ifndef BLOCK_BYTES
#define BLOCK_BYTES 5000
#endif

static void *volatile block;

void prepare()
{
}

void use_lock(void (*)())
{
	for (int i = 0; i < 100000; i++) {
		void *own = malloc(BLOCK_BYTES);

		block = own;
		free(own);
	}
}
