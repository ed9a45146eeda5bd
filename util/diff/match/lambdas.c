/* Lining up the lambdas of a function, whose numbers may have changed but whose order has not. */
#include "util/diff/match/pair.h"

#include <math.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/profile/names.h"

/* The work grows with the square of this. A function with more keeps to their numbers. */
#define MAX_LAMBDAS 256
/* Times well below this are all alike. */
#define SMALL_TIME (100.0 * NS_PER_US)
/* So that, other things being equal, a lambda keeps its number. */
#define RENUMBERING_COST 0.01

struct lambda {
	struct diff_row *row;
	double size; /* the logarithm of its time, which is also the cost of leaving it unpaired */
	struct diff_entries entries;
};

struct lambdas {
	VEC_MEMBERS(struct lambda);
};

static uint64_t group_by_function(const struct diff_row *row)
{
	const struct diff_entry *like = row->key.like;
	uint64_t group = hash_string(0, row->key.type);
	bool is_numbered = false;

	for (enum key key = 0; key < NR_KEYS; key++) {
		AUTO_FREE char *plain = NULL;

		if (!like->names[key])
			continue;
		if (key_is_code(key) || key_is_lock(key))
			plain = name_without_ordinals(like->names[key]);
		is_numbered |= plain != NULL;
		group = hash_string(hash_string(group, plain ?: like->names[key]), like->dsos[key]);
	}
	return is_numbered ? group : 0;
}

static int compare_numbers_in_names(const void *left, const void *right)
{
	const struct diff_entry *a = ((const struct lambda *)left)->row->key.like;
	const struct diff_entry *b = ((const struct lambda *)right)->row->key.like;
	int order = 0;

	for (enum key key = 0; key < NR_KEYS && !order; key++)
		order = strverscmp(a->names[key] ?: "", b->names[key] ?: "");
	return order;
}

static struct lambdas lambdas_of(const struct grouped_row *rows, size_t nr, enum side side)
{
	struct lambdas lambdas = { 0 };

	for (size_t i = 0; i < nr; i++) {
		struct diff_row *row = rows[i].row;
		double size = log1p((double)diff_row_total(row, side) / SMALL_TIME);

		if (row->entries[side].nr)
			vec_push(&lambdas, (struct lambda){ row, size, row->entries[side] });
	}
	vec_sort(&lambdas, compare_numbers_in_names);
	return lambdas;
}

static double pairing_cost(const struct lambda *old, const struct lambda *new)
{
	return fabs(old->size - new->size) + (old->row == new->row ? -1 : 1) * RENUMBERING_COST;
}

/* As for an edit distance: the least cost of the old ones from i on and the new ones from j on. */
static double *tabulate_costs(const struct lambdas *old, const struct lambdas *new)
{
	size_t width = new->nr + 1;
	double *costs = must_alloc((old->nr + 1) * width, sizeof(*costs));

	for (size_t i = old->nr + 1; i--;) {
		for (size_t j = width; j--;) {
			double *cost = &costs[i * width + j];

			*cost = i < old->nr || j < new->nr ? INFINITY : 0;
			if (i < old->nr)
				*cost = cost[width] + old->items[i].size;
			if (j < new->nr)
				*cost = fmin(*cost, cost[1] + new->items[j].size);
			if (i < old->nr && j < new->nr)
				*cost = fmin(*cost, cost[width + 1] + pairing_cost(&old->items[i],
										   &new->items[j]));
		}
	}
	return costs;
}

static void give_old_side(struct diff *diff, const struct lambda *old, struct diff_row *row)
{
	row->entries[SIDE_OLD] = old->entries;
	diff_row_measure(diff, row);
}

static void pair(struct diff *diff, const struct lambda *old, const struct lambda *new)
{
	if (new->row != old->row)
		new->row->was = old->row->key;
	give_old_side(diff, old, new->row);
}

/* An old lambda that has no partner gets a row of its own, since its name may be another's now. */
static void leave_alone(struct diff *diff, const struct lambda *old)
{
	struct diff_row *row = must_copy(&(struct diff_row){ .key = old->row->key }, sizeof(*row));

	vec_push(&diff->rows, row);
	give_old_side(diff, old, row);
}

static void renumber(struct diff *diff, const struct lambdas *old, const struct lambdas *new)
{
	AUTO_FREE double *costs = tabulate_costs(old, new);
	size_t width = new->nr + 1;

	vec_for_each(lambda, old) {
		lambda->row->entries[SIDE_OLD] = (struct diff_entries){ 0 };
		diff_row_measure(diff, lambda->row);
	}
	for (size_t i = 0, j = 0; i < old->nr;) {
		const double *cost = &costs[i * width + j];

		if (j < new->nr &&
		    cost[width + 1] + pairing_cost(&old->items[i], &new->items[j]) <= *cost)
			pair(diff, &old->items[i++], &new->items[j++]);
		else if (j < new->nr && cost[1] + new->items[j].size <= *cost)
			j++;
		else
			leave_alone(diff, &old->items[i++]);
	}
}

/* If every number is on both sides, nothing says that any has changed. */
static void line_up(struct diff *diff, const struct grouped_row *rows, size_t nr)
{
	struct lambdas old = lambdas_of(rows, nr, SIDE_OLD), new = lambdas_of(rows, nr, SIDE_NEW);
	size_t fewer = MIN(old.nr, new.nr);

	if (fewer && fewer < nr && nr <= MAX_LAMBDAS)
		renumber(diff, &old, &new);
	vec_free(&old);
	vec_free(&new);
}

void pair_lambdas(struct diff *diff)
{
	pair_groups(diff, group_by_function, line_up);
}
