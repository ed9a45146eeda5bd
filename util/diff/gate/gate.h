/* The gate: which of a diff's rows got worse by more than a threshold, and more than by chance. */
#ifndef UTIL_DIFF_GATE_GATE_H
#define UTIL_DIFF_GATE_GATE_H

#include "util/base/clock.h"
#include "util/diff/diff.h"

#define GATE_DEFAULT_FLOOR NS_PER_MS

struct gate {
	struct fields fields;	   /* none: there is no gate */
	double percent[NR_FIELDS]; /* the threshold of each of those */
	uint64_t floor;		   /* on a row's median wait_total */
};

/* Watches a figure. A later threshold for it replaces an earlier one. */
void gate_watch(struct gate *gate, const struct field *field, double percent);
/* Sets the verdicts of a diff that has the gate's fields. */
void gate_judge(const struct gate *gate, struct diff *diff);
/* A row's change in the gate's figure number i. */
struct change *gate_change(const struct gate *gate, const struct diff *diff,
			   const struct diff_row *row, size_t i);
/* Adds to a judged and sorted diff a warning for each large rise that is only noise. */
void gate_add_doubts(const struct gate *gate, struct diff *diff);
/* Names on stderr the rows that stop a judged diff, and returns the exit status. */
enum status gate_announce(const struct gate *gate, const struct diff *diff);

#endif
