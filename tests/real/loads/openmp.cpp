/* A critical section of OpenMP, beside an idle team. */
#include <unistd.h>

#include "scene.h"

void prepare()
{
#pragma omp parallel num_threads(4)
	usleep(1000);
}

void use_lock(void (*inside)())
{
#pragma omp critical(shared)
	inside();
}
