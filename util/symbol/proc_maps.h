/* What procfs says that a running process has mapped. */
#ifndef UTIL_SYMBOL_PROC_MAPS_H
#define UTIL_SYMBOL_PROC_MAPS_H

#include "util/symbol/address_space.h"

/*
 * Adds the executable mappings that procfs shows now. Unless start_stack is 0, it adds nothing if
 * the process's differs, which means that it has called exec since, or is another. Returns whether
 * it could read them.
 */
bool address_space_read_proc(struct address_space *space, uint64_t start_stack);
/* False for the names that procfs, perf and the probe give to anonymous memory. */
bool mapping_names_a_file(const char *path);

#endif
