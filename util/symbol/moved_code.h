/*
 * To get huge pages, some programs copy their code to other memory at the same address. It is then
 * no longer a mapping of its file, and only its bytes tell it from code that a JIT has put there.
 */
#ifndef UTIL_SYMBOL_MOVED_CODE_H
#define UTIL_SYMBOL_MOVED_CODE_H

#include "util/symbol/dso.h"

enum likeness {
	CODE_UNSEEN, /* the process has gone, or its memory may not be read */
	CODE_SAME,
	CODE_DIFFERS,
};

/* Compares a few of a process's bytes with those that the file has for its address `linked`. */
enum likeness moved_code_compare(int pid, uint64_t address, struct dso *dso, uint64_t linked);

#endif
