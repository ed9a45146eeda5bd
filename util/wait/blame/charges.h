/* What the parts of one wait are blamed on, with the blame interned in the tally's store. */
#ifndef UTIL_WAIT_BLAME_CHARGES_H
#define UTIL_WAIT_BLAME_CHARGES_H

#include "util/base/vec.h"
#include "util/wait/store.h"

struct charge {
	const struct raw_blame *blame; /* NULL if nothing is known */
	uint64_t ns;
	uint64_t throttled; /* the part of that */
};

struct charges {
	VEC_MEMBERS(struct charge);
};

void charges_add(struct charges *charges, struct charge charge);
/*
 * The largest charge of the holder and cause that have the most time, whatever their places. There
 * must be one at least.
 */
const struct charge *charges_main(const struct charges *charges);

#endif
