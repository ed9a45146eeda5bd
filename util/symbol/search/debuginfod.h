/*
 * Fetching debug files from debuginfod servers. The library has no firm limit on time or size,
 * starts threads, and brings in curl and TLS. So it is loaded only by a child process, for one
 * file at a time, which the kernel holds to the limits.
 */
#ifndef UTIL_SYMBOL_SEARCH_DEBUGINFOD_H
#define UTIL_SYMBOL_SEARCH_DEBUGINFOD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/status.h"

#define DEFAULT_FETCH_SECONDS 60
#define DEFAULT_FETCH_MIB     1024

struct debuginfod {
	bool wanted;
	const char *urls;  /* not owned; NULL for those in the environment */
	uint64_t time;	   /* that is left, for all files together */
	size_t max_mib;	   /* of one file */
	bool has_given_up; /* and has said why */
};

/* Fails if there is no server to ask, or no library to ask with. It sends nothing. */
enum status debuginfod_check(struct debuginfod *server);
/* Returns the path of a file in the library's cache, for the caller to free, or NULL. */
char *debuginfod_fetch(struct debuginfod *server, const char *build_id);

#endif
