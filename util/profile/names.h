/* The parts of a name that stay the same from one build to the next. */
#ifndef UTIL_PROFILE_NAMES_H
#define UTIL_PROFILE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* These shorten a name in place: by its offset and a compiler's suffixes, and by a final ".123". */
void name_cut_suffixes(char *name);
void name_cut_number(char *name);
/* Of the function's own name, without its namespace, its class or its parameters. */
uint64_t name_stem_hash(const char *function);

/* The caller frees what these return. */

/* A copy that name_cut_suffixes() has shortened. */
char *name_of_function(const char *name);
/* Without the numbers that a compiler gives to lambdas and their like, or NULL if it has none. */
char *name_without_ordinals(const char *name);
/* Without what a change of signature alters. */
char *name_without_parameters(const char *name);
/* "libz.so" for "/lib/libz-1.2.so.1", after as many of its directories as are asked for. */
char *name_of_file(const char *path, bool with_directory);

#endif
