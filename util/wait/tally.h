/*
 * Raw entries: waits added up under addresses and ids, before anything has a name. The reader turns
 * a tally into a profile. A tally owns all that it returns.
 */
#ifndef UTIL_WAIT_TALLY_H
#define UTIL_WAIT_TALLY_H

#include "util/profile/profile.h"
#include "util/wait/hand_offs.h"
#include "util/wait/longest.h"
#include "util/wait/over_time.h"
#include "util/wait/overlaps.h"
#include "util/wait/taping.h"

struct raw_entry {
	struct raw_key key;
	struct figures figures;
};

/* A wait that is still open, with the `blocked` and `asleep` of its struct wait. */
struct raw_blocked {
	struct raw_key key;
	uint64_t ns;
	bool asleep;
	unsigned int deadlock;
};

struct tally {
	struct store store; /* whose limit is that on the entries too */
	struct set entries;
	VEC(struct raw_entry *) in_order; /* as made, which is far quicker to go through */
	VEC(struct raw_blocked) blocked;
	struct overlaps overlaps;
	struct longest longest;
	struct over_time over_time;
	struct taping taping;
	struct hand_offs hand_offs;
	uint64_t lost[NR_LOSSES]; /* waits that are in no entry */
};

struct tally *tally_new(size_t limit);
/* Empties it for the next interval. */
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

/* The figures to add a key's waits to: those of an overflow entry if the tally is full. */
struct figures *tally_figures(struct tally *tally, const struct raw_key *key);
/* Gives the keys of each lock whose waiters have a futex each that one lock. Nothing may be added
 * afterwards. */
void tally_join_locks(struct tally *tally);

#endif
