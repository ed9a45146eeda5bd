/*
 * Two profiles side by side: their rows matched up, with each one's figures run by run. A diff owns
 * its rows, and points into the profiles, which must outlive it.
 */
#ifndef UTIL_DIFF_DIFF_H
#define UTIL_DIFF_DIFF_H

#include "util/profile/fields.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	NR_SIDES,
};

/* From best to worst: a row takes the worst of its figures', and a diff the worst of its rows'. */
enum verdict {
	VERDICT_NONE,	      /* no gate watches it */
	VERDICT_IGNORED,      /* under the floor */
	VERDICT_PASSED,	      /* not over the threshold */
	VERDICT_NOISE,	      /* over it, but chance could have done that */
	VERDICT_INCONCLUSIVE, /* over it, with too few runs to tell */
	VERDICT_FAILED,
};

/* One figure of one row. */
struct change {
	uint64_t *values; /* of the old side's runs, then the new side's */
	uint64_t median[NR_SIDES];
	enum verdict verdict;
};

struct diff_row {
	char *key[NR_KEYS]; /* what it was matched by, in the order of the diff's keys */
	const char *type;   /* NULL unless that was part of it */
	VEC(const struct entry *) entries[NR_SIDES];
	struct change *changes; /* one for each of the diff's fields */
	enum verdict verdict;
};

/* diff->fields starts with wait_total. */
#define CHANGE_OF_TOTAL 0

struct diff {
	const struct profile *profiles[NR_SIDES];
	size_t runs[NR_SIDES];
	struct keys keys;
	struct fields fields;
	VEC(struct diff_row *) rows;
	struct diff_row totals;
	struct strings warnings; /* how the sides differ other than in their waits */
	enum verdict verdict;
};

/*
 * With no keys it picks them. `fields` are the figures wanted beside wait_total and wait_avg, and
 * `names` are for messages. The caller frees the result.
 */
enum status diff_new(struct profile *const profiles[NR_SIDES], const char *const names[NR_SIDES],
		     const struct keys *keys, const struct fields *fields, struct diff **result);
void diff_free(struct diff *diff);
/*
 * Worst first: those that a gate stops, then by the rise in wait_total, then by key. Those whose
 * medians are both zero come last.
 */
void diff_sort(struct diff *diff);

/* The row's key as one line, for the caller to free. */
char *diff_row_name(const struct diff *diff, const struct diff_row *row);
/* "new", "vanished" or "both". */
const char *diff_row_presence(const struct diff *diff, const struct diff_row *row);
/* Infinite for a rise from zero. */
double change_percent(const struct change *change);
/* NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);

#endif
