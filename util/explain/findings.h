/*
 * What `lockstat explain` makes of a profile: a finding for each lock, with its waiters, holders
 * and causes. A part stays empty if the profile lacks its key. All of it points into the profile.
 */
#ifndef UTIL_EXPLAIN_FINDINGS_H
#define UTIL_EXPLAIN_FINDINGS_H

#include "util/profile/cause.h"
#include "util/profile/profile.h"

/* A function's name is shortened to this many characters. */
#define LONGEST_FUNCTION_NAME 60

struct named_part {
	char *name; /* first, for set_same_name() */
	struct figures figures;
	const struct entry *largest; /* of its rows */
};

/* The largest first, once the findings are made. */
struct named_parts {
	VEC_MEMBERS(struct named_part *);
	struct set index;
};

struct finding {
	struct named_part lock; /* whose name is only what tells it from the others */
	uint32_t types;		/* of all its rows, such as the readers' and the writers' */
	struct numbers rows;	/* their places among the profile's entries, unless it is unsure */
	struct set instances;	/* the locks that have that name */
	struct named_parts waiters, holders;
	struct figures by_cause[NR_CAUSES];
	struct named_parts places[NR_CAUSES];
	const struct long_wait *longest; /* or NULL */
};

struct findings {
	VEC(struct finding *) list; /* the largest first */
	struct set index;
	struct figures totals; /* of the locks, without those that are unsure */
	size_t threads;	       /* that waited for those, or 0 if that is not known */
};

/* Unsure rows count where their waits are handed over. */
struct findings findings_of(const struct profile *profile);
void findings_free(struct findings *findings);

/* The lock's name or else its address, or NULL if the profile has neither. */
const char *finding_lock_name(const struct finding *finding);

#endif
