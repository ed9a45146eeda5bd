/* Pairing a new row with one that has vanished, where they look like one row with a new name. */
#include "util/diff/match/pair.h"

#include <math.h>

#include "util/base/text.h"
#include "util/diff/match/match.h"
#include "util/profile/names.h"

/* Medians that are within this factor are alike, and so are runs whose ranges overlap. */
#define ALIKE 1.5
/* Of two rows that fit, the larger is taken unless the other is nearer by this factor. */
#define SAME_SIZE 1.2
/* How many vanished rows of about its size a new one is held against, in each direction. */
#define NEIGHBOURS ((size_t)16)

struct spread {
	uint64_t low, median, high;
};

struct candidate {
	struct diff_row *row;
	struct spread total, waits;
	double size;	/* the logarithm of its mean time */
	bool is_common; /* it is in at least a quarter of the runs */
	uint64_t callers, parents;
};

struct candidates {
	VEC_MEMBERS(struct candidate);
};

typedef bool could_be_fn(const struct candidate *old, const struct candidate *new);

static bool is_one_sided(const struct diff_row *row)
{
	return !row->entries[SIDE_OLD].nr || !row->entries[SIDE_NEW].nr;
}

static struct spread spread_of(struct diff *diff, const char *figure, enum side side)
{
	size_t nr = diff->runs[side];
	uint64_t *values = diff_series(diff, field_of_name(figure)) + diff_first_run(diff, side);
	uint64_t median = diff_series_change(diff).median[side];

	return (struct spread){ values[0], median, values[nr - 1] };
}

static struct candidate candidate_of(struct diff *diff, struct diff_row *row, enum side side)
{
	struct candidate made = { .row = row };
	double sum = 1;

	diff_load_runs(diff, row);
	made.waits = spread_of(diff, "contended", side);
	made.total = spread_of(diff, "wait_total", side);
	made.is_common = diff->series[diff_first_run(diff, side) + diff->runs[side] * 3 / 4];
	vec_for_each(entry, &row->entries[side]) {
		sum += (double)(*entry)->total;
		made.callers |= (*entry)->callers;
		made.parents |= (*entry)->parents;
	}
	made.size = log(sum / (double)diff->runs[side]);
	return made;
}

static int compare_sizes(const void *left, const void *right, void *keys)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->size, a->size) ?: match_compare(keys, a->row, b->row);
}

/* From the largest down. */
static struct candidates candidates_of(struct diff *diff, const struct grouped_row *rows, size_t nr,
				       enum side side)
{
	struct candidates found = { 0 };

	for (size_t i = 0; i < nr; i++) {
		struct candidate candidate;

		if (!rows[i].row->entries[side].nr)
			continue;
		candidate = candidate_of(diff, rows[i].row, side);
		if (candidate.is_common)
			vec_push(&found, candidate);
	}
	if (found.nr)
		qsort_r(found.items, found.nr, sizeof(*found.items), compare_sizes, &diff->keys);
	return found;
}

/* Both lists are in order of size, so many renamed rows pair up in that order. */
static void pair_in_order(struct diff *diff, const struct grouped_row *rows, size_t nr,
			  could_be_fn *could_be)
{
	struct candidates old = candidates_of(diff, rows, nr, SIDE_OLD);
	struct candidates new = candidates_of(diff, rows, nr, SIDE_NEW);
	size_t next = 0;

	vec_for_each(taker, &new) {
		size_t near = vec_partition(&old, other, other->size > taker->size);
		struct candidate *best = NULL;

		while (next < old.nr && !old.items[next].row)
			next++;
		near = MAX(next, near - MIN(near, NEIGHBOURS));
		for (size_t i = near; i < MIN(old.nr, near + 2 * NEIGHBOURS); i++) {
			struct candidate *other = &old.items[i];

			if (other->row && could_be(other, taker) &&
			    (!best || fabs(other->size - taker->size) <
					      fabs(best->size - taker->size) - log(SAME_SIZE)))
				best = other;
		}
		if (!best)
			continue;
		taker->row->was = best->row->key;
		diff_row_absorb(diff, taker->row, best->row);
		best->row = NULL;
	}
	vec_free(&old);
	vec_free(&new);
}

/* Of all that a row is told by, but for the names that a programmer gives. */
static uint64_t hash_rest(const struct diff_row *row)
{
	const struct diff_entry *like = row->key.like;
	uint64_t hash = like->is_user;
	bool has_given_name = false;

	for (enum key key = 0; key < NR_KEYS && is_one_sided(row); key++) {
		bool is_given = (key_is_code(key) || key_is_lock(key)) && like->names[key] &&
				like->names[key][0] != '[';

		has_given_name |= is_given;
		hash = hash_string(hash, is_given ? NULL : like->names[key]);
	}
	return has_given_name ? hash : 0;
}

static uint64_t group_by_function(const struct diff_row *row)
{
	uint64_t group = hash_string(0, row->key.type);

	if (!is_one_sided(row))
		return 0;
	array_for_each(name, row->key.like->names) {
		AUTO_FREE char *bare = *name ? name_without_parameters(*name) : NULL;

		group = hash_string(group, bare);
	}
	return group;
}

static uint64_t group_by_type(const struct diff_row *row)
{
	uint64_t rest = hash_rest(row);

	return rest ? hash_string(rest, row->key.type) : 0;
}

static bool always(const struct candidate *old UNUSED, const struct candidate *new UNUSED)
{
	return true;
}

static bool are_alike(struct spread a, struct spread b)
{
	return (a.low <= b.high && b.low <= a.high) ||
	       (double)MAX(a.median, b.median) <= ALIKE * (double)MIN(a.median, b.median);
}

/* They may share a caller, or either may have been inlined into the other's. */
static bool stacks_agree(const struct candidate *old, const struct candidate *new)
{
	return !old->parents || !new->parents ||
	       (old->parents | old->callers) & (new->parents | new->callers);
}

static bool looks_the_same(const struct candidate *old, const struct candidate *new)
{
	return are_alike(old->total, new->total) && are_alike(old->waits, new->waits) &&
	       stacks_agree(old, new);
}

static bool is_a_better_type(const struct candidate *old, const struct candidate *new)
{
	return text_compare(old->row->key.type, new->row->key.type) != 0 && new->size < old->size &&
	       (!old->callers || !new->callers || old->callers &new->callers);
}

static void pair_all(struct diff *diff, const struct grouped_row *rows, size_t nr)
{
	pair_in_order(diff, rows, nr, always);
}

static void pair_alike(struct diff *diff, const struct grouped_row *rows, size_t nr)
{
	pair_in_order(diff, rows, nr, looks_the_same);
}

static void pair_better_types(struct diff *diff, const struct grouped_row *rows, size_t nr)
{
	pair_in_order(diff, rows, nr, is_a_better_type);
}

void pair_renames(struct diff *diff)
{
	/* The same function, with other parameters or in a library of another name. */
	pair_groups(diff, group_by_function, pair_all);
	pair_groups(diff, group_by_type, pair_alike);
	/* A variable is often renamed with its type. */
	if (keys_name_locks(&diff->keys))
		pair_groups(diff, hash_rest, pair_better_types);
}
