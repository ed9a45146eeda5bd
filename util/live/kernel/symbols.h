/* The running kernel's symbols, from wherever the user said, and only if they fit it. */
#ifndef UTIL_LIVE_KERNEL_SYMBOLS_H
#define UTIL_LIVE_KERNEL_SYMBOLS_H

#include <pthread.h>

#include "util/request.h"
#include "util/symbol/ksyms.h"

struct live_symbols {
	struct ksyms *ksyms; /* empty if the request needs none, or there are none to be had */
	char *problem;	     /* why there are none, to be told once tracing is sure to start */
	char *modules;	     /* /proc/modules when they were read */
	pthread_t thread;
	bool is_reading;
};

enum status live_symbols_load(const struct request *request, struct live_symbols *symbols);
/*
 * The same in two steps, between which the symbols must not be looked at. The kernel takes as long
 * to list them as to verify the probe, so a thread reads them meanwhile. It is lockstat's only one,
 * and has ended before anything is traced or forked.
 */
enum status live_symbols_start(const struct request *request, struct live_symbols *symbols);
enum status live_symbols_wait(const struct request *request, struct live_symbols *symbols);
/* Takes in the modules loaded since, and forgets addresses that two modules have had. */
void live_symbols_refresh(struct live_symbols *symbols);
void live_symbols_free(struct live_symbols *symbols);

#endif
