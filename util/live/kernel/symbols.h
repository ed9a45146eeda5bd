/* The running kernel's symbols, from wherever the user said, and only if they fit it. */
#ifndef UTIL_LIVE_KERNEL_SYMBOLS_H
#define UTIL_LIVE_KERNEL_SYMBOLS_H

#include "util/request.h"
#include "util/symbol/ksyms.h"

struct live_symbols {
	struct ksyms *ksyms; /* empty if the request needs none, or there are none to be had */
	char *problem;	     /* why there are none, to be told once tracing is sure to start */
	char *modules;	     /* /proc/modules when they were read */
};

enum status live_symbols_load(const struct request *request, struct live_symbols *symbols);
/* Takes in the modules loaded since, and forgets addresses that two modules have had. */
void live_symbols_refresh(struct live_symbols *symbols);
void live_symbols_free(struct live_symbols *symbols);

#endif
