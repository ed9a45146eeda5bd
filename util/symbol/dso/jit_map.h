/*
 * The /tmp/perf-PID.map in which a JIT compiler names its code, one "START SIZE NAME" a line. A map
 * owns the names that it returns.
 */
#ifndef UTIL_SYMBOL_DSO_JIT_MAP_H
#define UTIL_SYMBOL_DSO_JIT_MAP_H

#include <sys/stat.h>

#include "util/symbol/dso.h"

struct jit_map;

/* Returns a descriptor and a path for the caller to free, or -1 if there is no map to trust. */
int jit_map_open(int pid, struct stat *status, char **path);
/* Takes over the descriptor. Unless it may keep it, it reads the file now and never again. */
struct jit_map *jit_map_new(int fd, bool keep_open);
void jit_map_free(struct jit_map *map);

struct dso_symbol jit_map_function_at(struct jit_map *map, uint64_t address);
void jit_map_for_each_function(struct jit_map *map, void (*visit)(struct dso_symbol, void *),
			       void *context);

#endif
