/* What the tests of DSOs share. They build the files that they read in their scratch directory. */
#ifndef TESTS_UNIT_DSO_SUPPORT_H
#define TESTS_UNIT_DSO_SUPPORT_H

#include "tests/unit/support.h"
#include "util/symbol/dso.h"

/* Runs a shell command, which must succeed. */
void shell(const char *format, ...) PRINTF_LIKE(1);
void write_text(const char *path, const char *text);

/* Builds a file with the functions first, hidden and last, in that order, and the array table. */
void build_sample(const char *output, const char *flags);
/* What nm says. */
uint64_t nm_address(const char *path, const char *symbol);

/* A file as an exited process had it mapped. The path lasts until the next call. */
struct mapped_file mapping_of(const char *path);
struct dso *dso_of(struct dsos *dsos, const char *path);
/* "none" if no symbol covers the address. */
const char *name_at(struct dso *dso, uint64_t address);

#endif
