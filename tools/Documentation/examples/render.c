/*
 * The program of ../tutorial.md: four threads that share no data, and yet wait for each
 * other in the kernel. `render --fixed` has the cure.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define THREADS	    4
#define TILES	    4000
#define BUFFER_SIZE ((size_t)64 * 1024)

static bool fixed;

static char *new_buffer(void)
{
	char *buffer =
		mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer == MAP_FAILED)
		err(1, "mmap");
	return buffer;
}

static void free_buffer(char *buffer)
{
	if (munmap(buffer, BUFFER_SIZE))
		err(1, "munmap");
}

static void draw(char *buffer, int tile)
{
	memset(buffer, tile, BUFFER_SIZE);
}

static void render_tiles(void)
{
	for (int tile = 0; tile < TILES; tile++) {
		char *buffer = new_buffer();

		draw(buffer, tile);
		free_buffer(buffer);
	}
}

static void render_tiles_fixed(void)
{
	char *buffer = new_buffer();

	for (int tile = 0; tile < TILES; tile++)
		draw(buffer, tile);
	free_buffer(buffer);
}

static void *worker(void *unused)
{
	if (fixed)
		render_tiles_fixed();
	else
		render_tiles();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	fixed = argc == 2 && strcmp(argv[1], "--fixed") == 0;
	if (argc > 1 && !fixed)
		errx(2, "the only option is --fixed");

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, worker, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		if (pthread_join(threads[i], NULL))
			errx(1, "cannot join a thread");
	return 0;
}
