/*
 * Finds which of a list of address ranges covers an address, by binary search. The ranges may nest
 * and overlap: the one added last wins. All zeros is an empty list.
 */
#ifndef UTIL_SYMBOL_DSO_LINES_SPANS_H
#define UTIL_SYMBOL_DSO_LINES_SPANS_H

#include "util/base/vec.h"

#define NO_ITEM SIZE_MAX
/* Ranges past this many are ignored, so that no file can use up the memory. */
#define MAX_SPANS (1 << 22)

struct span {
	uint64_t start;
	uint64_t end;
	size_t item;
};

struct spans {
	VEC(struct span) added;
	struct numbers edges; /* every start and end, in order */
	size_t *owners;	      /* the item from each edge up to the next */
};

void spans_add(struct spans *spans, uint64_t start, uint64_t end, size_t item);
/* Makes what has been added so far visible to spans_find(). */
void spans_index(struct spans *spans);
size_t spans_find(const struct spans *spans, uint64_t address);
void spans_free(struct spans *spans);

/* How many of the sorted numbers are at most `value`. */
size_t numbers_up_to(const struct numbers *numbers, uint64_t value);

#endif
