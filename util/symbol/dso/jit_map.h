/*
 * The /tmp/perf-PID.map in which a JIT compiler names its code, one "START SIZE NAME" a line. A map
 * owns the names that it returns.
 */
#ifndef UTIL_SYMBOL_DSO_JIT_MAP_H
#define UTIL_SYMBOL_DSO_JIT_MAP_H

#include "util/symbol/dso.h"
#include "util/symbol/dso/handle.h"
#include "util/symbol/dso/lines/spans.h"

struct jit_map {
	char *path;	    /* from the process's own root */
	struct stat status; /* as first seen */
	size_t nr_users;    /* the caller counts the address spaces whose processes may add to it */
	bool has_new_frames; /* and sets this, so that the lines that are there now are not lost */

	bool is_absent; /* the file has not been written yet */

	struct handle handle;
	int pid;
	uint64_t user;
	bool is_awaited; /* it is absent, and its process may still write it */
	bool is_apart;	 /* its process has another /tmp or another id than lockstat sees */
	bool needs_indexing;
	uint64_t seen;	 /* the file's size when last read */
	uint64_t parsed; /* up to the end of its last whole line */
	uint64_t rest_until;
	VEC(struct dso_symbol) functions;
	struct spans spans;
	struct strings storage;
};

/*
 * Returns a map for the caller to free, or NULL if the process has none that can be trusted. With
 * `may_come_later`, a process that has no file yet gets an empty map, which waits for one.
 */
struct jit_map *jit_map_open(int pid, bool may_come_later);
void jit_map_free(struct jit_map *map);
/* Reads what is there, and lets go of the file. It is opened again whenever more may be needed. */
void jit_map_close(struct jit_map *map);
/* Closes the file if it is time to. Returns whether the map has any need of another call. */
bool jit_map_tend(struct jit_map *map);

struct dso_symbol jit_map_function_at(struct jit_map *map, uint64_t address);
void jit_map_for_each_function(struct jit_map *map, void (*visit)(struct dso_symbol, void *),
			       void *context);

#endif
