/*
 * Splitting a comma-separated list of names that may themselves have commas. Both ways append to
 * `items`, drop the spaces around each, and take `\,` for a comma that is part of a name.
 */
#ifndef UTIL_BASE_NAMES_H
#define UTIL_BASE_NAMES_H

#include <stdbool.h>

#include "util/base/vec.h"

/* For functions and variables, or parts of them: a comma between brackets does not split. */
void names_split_symbols(const char *list, struct strings *items);
/* For paths: each item is the longest that exists, or else ends at the next comma. */
void names_split_known(const char *list, bool (*exists)(const char *name, const void *context),
		       const void *context, struct strings *items);

#endif
