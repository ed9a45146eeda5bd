/*
 * The program of ../tutorial.md: three threads look up a price that a fourth keeps fresh, and
 * now and then a look-up is slow. `prices --fixed` has the cure.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CLIENTS	  3
#define REFRESHES 5

static pthread_mutex_t price_lock = PTHREAD_MUTEX_INITIALIZER;
static int price;
static _Atomic bool done;
static _Atomic int slow_lookups;

static double now_ms(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_MONOTONIC, &now))
		err(1, "clock_gettime");
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Stands for a query to a database. */
static int fetch_price(void)
{
	usleep(50000);
	return 42;
}

static void refresh_price(void)
{
	pthread_mutex_lock(&price_lock);
	price = fetch_price();
	pthread_mutex_unlock(&price_lock);
}

static void refresh_price_fixed(void)
{
	int fresh = fetch_price();

	pthread_mutex_lock(&price_lock);
	price = fresh;
	pthread_mutex_unlock(&price_lock);
}

static int look_up_price(void)
{
	int found;

	pthread_mutex_lock(&price_lock);
	found = price;
	pthread_mutex_unlock(&price_lock);
	return found;
}

static void *client(void *unused)
{
	while (!done) {
		double start = now_ms();

		look_up_price();
		if (now_ms() - start > 10)
			slow_lookups++;
		usleep(1000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	bool fixed = argc == 2 && strcmp(argv[1], "--fixed") == 0;
	pthread_t clients[CLIENTS];

	if (argc > 1 && !fixed)
		errx(2, "the only option is --fixed");

	for (int i = 0; i < CLIENTS; i++)
		if (pthread_create(&clients[i], NULL, client, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < REFRESHES; i++) {
		usleep(50000);
		if (fixed)
			refresh_price_fixed();
		else
			refresh_price();
	}
	done = true;
	for (int i = 0; i < CLIENTS; i++)
		if (pthread_join(clients[i], NULL))
			errx(1, "cannot join a thread");
	printf("%d look-ups took over 10 ms\n", slow_lookups);
	return 0;
}
