/*
 * Two profiles side by side, with their rows matched up. A diff owns its rows. It changes the names
 * in its sides and points into them, so they serve no other diff and must outlive this one.
 */
#ifndef UTIL_DIFF_DIFF_H
#define UTIL_DIFF_DIFF_H

#include "util/diff/side.h"
#include "util/profile/fields.h"

#define NAME_PROGRAM "[program]" /* a program whose name is different on each side */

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
	uint64_t median[NR_SIDES];
	enum verdict verdict;
	bool has_fewer_waits; /* it is over its threshold only because shorter waits have gone */
	uint32_t runs_needed; /* for a large rise that is noise, or 0 */
};

/* What a row was matched by. */
struct diff_key {
	const struct diff_entry *like; /* for its names and DSOs */
	const char *type;	       /* NULL unless that was part of it */
};

struct diff_entries {
	VEC_MEMBERS(const struct diff_entry *);
};

struct diff_row {
	struct diff_key key;
	struct diff_key was; /* on the old side, if that is different; otherwise all zeros */
	struct diff_entries entries[NR_SIDES];
	struct change *changes; /* one for each of the diff's fields */
	enum verdict verdict;
};

/* diff->fields starts with wait_total. */
#define CHANGE_OF_TOTAL 0

struct diff {
	struct diff_side *sides[NR_SIDES];
	size_t runs[NR_SIDES];
	struct keys keys;
	struct fields fields;
	VEC(struct diff_row *) rows;
	struct diff_row totals;
	struct strings problems; /* why no gate can pass it, whatever its rows show */
	struct strings warnings; /* what else its reader should know */
	enum verdict verdict;
	struct diff *unsure; /* of the unsure rows, if they outweigh the others on either side */

	struct stack_pool pool;
	struct figures *loaded; /* one row's, in each old run and then in each new one */
	uint64_t *series;	/* one figure of those */
};

/* The totals are one more row, after the others. */
#define diff_for_each_row(row, diff)                                                      \
	for (size_t nth = 0;                                                              \
	     nth <= (diff)->rows.nr &&                                                    \
	     ((row) = nth < (diff)->rows.nr ? (diff)->rows.items[nth] : &(diff)->totals); \
	     nth++)

/*
 * With no keys it picks them. `fields` are the figures wanted beside wait_total and wait_avg. The
 * caller frees the result.
 */
enum status diff_new(struct diff_side *const sides[NR_SIDES], const struct keys *keys,
		     const struct fields *fields, struct diff **result);
void diff_free(struct diff *diff);
/*
 * Worst first: those that a gate stops, then by the rise in wait_total, then by key. Those whose
 * medians are both zero come last.
 */
void diff_sort(struct diff *diff);

/* A row's runs are unpacked only when they are wanted, into diff->loaded. */
void diff_load_runs(struct diff *diff, const struct diff_row *row);
/* Fills diff->series from those, and returns it. */
uint64_t *diff_series(struct diff *diff, const struct field *field);
/* The medians of diff->series, which is left in order on each side. */
struct change diff_series_change(struct diff *diff);
/* The same if it is in order already. */
struct change diff_sorted_change(const struct diff *diff);
/* Brings a row's changes up to date with its entries. */
void diff_row_measure(struct diff *diff, struct diff_row *row);
/* Moves the other's entries into the row. */
void diff_row_absorb(struct diff *diff, struct diff_row *row, struct diff_row *other);

static inline size_t diff_first_run(const struct diff *diff, enum side side)
{
	return side == SIDE_NEW ? diff->runs[SIDE_OLD] : 0;
}

static inline size_t diff_all_runs(const struct diff *diff)
{
	return diff->runs[SIDE_OLD] + diff->runs[SIDE_NEW];
}

static inline bool diff_row_is_empty(const struct diff_row *row)
{
	return !row->entries[SIDE_OLD].nr && !row->entries[SIDE_NEW].nr;
}

static inline uint64_t diff_row_total(const struct diff_row *row, enum side side)
{
	return row->changes[CHANGE_OF_TOTAL].median[side];
}

static inline const char *diff_key_name(const struct diff_key *key, enum key which)
{
	return which == KEY_TYPE ? key->type : key->like->names[which];
}

/* The row's key as one line, for the caller to free. */
char *diff_row_name(const struct diff *diff, const struct diff_row *row);
/* The kind that all its waits have, on the new side if it is there; or NULL. */
const char *diff_row_kind(const struct diff_row *row);
/* "new", "vanished" or "both". */
const char *diff_row_presence(const struct diff *diff, const struct diff_row *row);
/* Infinite for a rise from zero. */
double change_percent(const struct change *change);
/* NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);

#endif
