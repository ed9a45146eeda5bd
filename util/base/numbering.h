/* Numbers for things in the order that they are first met, for files that refer to them by one. */
#ifndef UTIL_BASE_NUMBERING_H
#define UTIL_BASE_NUMBERING_H

#include "util/base/set.h"

/* All zeros is an empty one. It keeps copies of the keys. */
struct numbering {
	struct set known;
};

/* Sets *number, counting from 0, and returns whether these bytes are new. */
bool numbering_add(struct numbering *numbering, const void *key, size_t size, uint64_t *number);
void numbering_free(struct numbering *numbering);

#endif
