#include "util/wait/blame/charges.h"

/* A long wait can have many places. Its main charge is among the largest, and repeats are recent.
 */
#define CHARGES_TO_SEARCH 32

void charges_add(struct charges *charges, struct charge charge)
{
	for (size_t i = charges->nr; i && i + CHARGES_TO_SEARCH > charges->nr; i--) {
		struct charge *known = &charges->items[i - 1];

		if (known->blame == charge.blame) {
			known->ns += charge.ns;
			known->throttled += charge.throttled;
			return;
		}
	}
	vec_push(charges, charge);
}

static uint64_t group_of(const struct charge *charge)
{
	return charge->blame ? charge->blame->group : 0;
}

const struct charge *charges_main(const struct charges *charges)
{
	struct group {
		uint64_t ns;
		const struct charge *largest;
	} groups[CHARGES_TO_SEARCH];
	size_t nr = 0, best = 0;

	vec_for_each(charge, charges) {
		size_t i = 0;

		while (i < nr && group_of(groups[i].largest) != group_of(charge))
			i++;
		/* With no room for another, it competes with the last. */
		if (i == CHARGES_TO_SEARCH && charge->ns <= groups[--i].ns)
			continue;
		if (i == nr || group_of(groups[i].largest) != group_of(charge))
			groups[i] = (struct group){ 0, charge };
		nr = MAX(nr, i + 1);
		groups[i].ns += charge->ns;
		if (charge->ns > groups[i].largest->ns)
			groups[i].largest = charge;
		if (groups[i].ns > groups[best].ns)
			best = i;
	}
	return nr ? groups[best].largest : NULL;
}
