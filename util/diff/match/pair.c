#include "util/diff/match/pair.h"

#include "util/diff/match/match.h"
#include "util/profile/types.h"

static int compare_grouped(const void *left, const void *right, void *keys)
{
	const struct grouped_row *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: match_compare(keys, a->row, b->row);
}

void pair_groups(struct diff *diff, uint64_t (*group_of)(const struct diff_row *),
		 void (*visit)(struct diff *diff, const struct grouped_row *rows, size_t nr))
{
	AUTO_FREE struct grouped_row *rows = must_alloc(diff->rows.nr, sizeof(*rows));
	size_t nr = 0;

	vec_for_each(row, &diff->rows) {
		rows[nr] =
			(struct grouped_row){ diff_row_is_empty(*row) ? 0 : group_of(*row), *row };
		nr += rows[nr].group != 0;
	}
	qsort_r(rows, nr, sizeof(*rows), compare_grouped, &diff->keys);
	for (size_t first = 0, end = 1; first < nr; first = end++) {
		while (end < nr && rows[end].group == rows[first].group)
			end++;
		if (end - first > 1)
			visit(diff, rows + first, end - first);
	}
}

static bool took_over(const struct diff_row *row)
{
	return !diff_row_total(row, SIDE_OLD) && diff_row_total(row, SIDE_NEW);
}

static bool gave_up(const struct diff_row *row)
{
	return diff_row_total(row, SIDE_NEW) < diff_row_total(row, SIDE_OLD) / 2;
}

static uint64_t group_by_names(const struct diff_row *row)
{
	const struct diff_entry *like = row->key.like;
	uint64_t group = like->is_user;

	if (!row->key.type || (!took_over(row) && !gave_up(row)))
		return 0;
	for (enum key key = 0; key < NR_KEYS; key++)
		group = hash_string(hash_string(group, like->names[key]), like->dsos[key]);
	return group;
}

/* What some rows are called together: "pthread-rwlock" for both of its sides. */
static struct diff_key joint_key(const struct grouped_row *rows, size_t nr,
				 bool (*is_among)(const struct diff_row *))
{
	struct diff_key joint = { 0 };
	uint32_t types = 0;

	for (size_t i = 0; i < nr; i++) {
		const struct diff_key *key = &rows[i].row->key;

		if (!is_among(rows[i].row))
			continue;
		types |= key->like->is_later_type ? UINT32_MAX : key->like->types;
		joint = (struct diff_key){ key->like, joint.like ? types_name(types) : key->type };
	}
	return joint;
}

static void join_types(struct diff *diff, const struct grouped_row *rows, size_t nr)
{
	struct diff_key now = joint_key(rows, nr, took_over), before = joint_key(rows, nr, gave_up);

	if (!now.like || !before.like)
		return;
	for (size_t i = 1; i < nr; i++)
		diff_row_absorb(diff, rows[0].row, rows[i].row);
	rows[0].row->key = now;
	rows[0].row->was = before;
}

void pair_types(struct diff *diff)
{
	pair_groups(diff, group_by_names, join_types);
}
