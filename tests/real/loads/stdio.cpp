/* The lock of one FILE. */
#include <cstdio>

#include "scene.h"

static FILE *sink;

void prepare()
{
	sink = fopen("/dev/null", "we");
}

void use_lock(void (*)())
{
	for (int i = 0; i < 50000; i++)
		fprintf(sink, "%d %f\n", i, i / 3.0);
}
