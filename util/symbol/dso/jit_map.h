/*
 * The /tmp/perf-PID.map in which a JIT compiler names its code, one "START SIZE NAME" a line. A map
 * owns the names that it returns.
 */
#ifndef UTIL_SYMBOL_DSO_JIT_MAP_H
#define UTIL_SYMBOL_DSO_JIT_MAP_H

#include <sys/stat.h>

#include "util/symbol/dso.h"

struct jit_map;

/* Returns a map for the caller to free, or NULL if the process has none that can be trusted. */
struct jit_map *jit_map_open(int pid);
void jit_map_free(struct jit_map *map);
/* From the process's own root. */
const char *jit_map_path(const struct jit_map *map);
const struct stat *jit_map_status(const struct jit_map *map);

/* A user is an address space, whose process may add to the map. */
void jit_map_add_user(struct jit_map *map);
void jit_map_drop_user(struct jit_map *map);
/* Says that a frame is in generated code, so that the lines there are now must not be lost. */
void jit_map_will_be_named(struct jit_map *map);
/* Reads what is there, and lets go of the file. It is opened again whenever more may be needed. */
void jit_map_close(struct jit_map *map);
/* Closes the file if it is time to. Returns whether the map has any need of another call. */
bool jit_map_tend(struct jit_map *map);

struct dso_symbol jit_map_function_at(struct jit_map *map, uint64_t address);
void jit_map_for_each_function(struct jit_map *map, void (*visit)(struct dso_symbol, void *),
			       void *context);

#endif
