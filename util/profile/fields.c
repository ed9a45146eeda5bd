#include "util/profile/fields.h"

#include <string.h>

#include "util/base/text.h"

#define MEMBER_GETTER(member, ...)                                  \
	static uint64_t get_##member(const struct figures *figures) \
	{                                                           \
		return figures->member;                             \
	}

#define FIELD(value, alias, traits, name, json_name, title) \
	{ name,                                             \
	  alias,                                            \
	  json_name,                                        \
	  title,                                            \
	  (traits)&IS_TIME,                                 \
	  (traits)&IS_TYPICAL,                              \
	  (traits) & (NEEDS_HOLDERS | NEEDS_CAUSES),        \
	  value },
#define MEASURED_FIELD(member, how, ...) FIELD(get_##member, NULL, __VA_ARGS__)
#define DERIVED_FIELD(name, ...)	 FIELD(figures_##name, __VA_ARGS__)

FIGURES(MEMBER_GETTER, NO_ROW)

const struct field all_fields[NR_FIELDS] = { FIGURES(MEASURED_FIELD, DERIVED_FIELD) };

const struct field *field_of_name(const char *name)
{
	array_for_each(field, all_fields)
		if (strcmp(name, field->name) == 0 || text_compare(name, field->alias) == 0)
			return field;
	return NULL;
}

size_t fields_place(const struct fields *fields, const struct field *field)
{
	size_t i = 0;

	while (i < fields->nr && fields->items[i] != field)
		i++;
	return i;
}

void fields_add(struct fields *fields, const struct field *field)
{
	if (fields_place(fields, field) == fields->nr)
		fields->items[fields->nr++] = field;
}

enum status fields_parse(const char *list, struct fields *fields)
{
	AUTO_FREE char *known = NULL;
	AUTO_STRINGS names = { 0 };

	array_for_each(field, all_fields)
		text_append(&known, ", ", field->name);
	text_split(list, &names);
	vec_for_each(name, &names) {
		if (!field_of_name(*name))
			return fail_usage("unknown figure '%s': use %s", *name, known);
		fields_add(fields, field_of_name(*name));
	}
	return STATUS_OK;
}

enum status field_check(const struct field *field, const struct meta *meta, const char *name)
{
	const char *key = key_name(field->needs & NEEDS_HOLDERS ? KEY_HOLDER : KEY_CAUSE);

	if (field_is_measured(field, meta))
		return STATUS_OK;
	if (name)
		return fail_usage("%s does not have the figure %s: record again with -a %s", name,
				  field->name, key);
	return fail_usage("the figure %s is measured only by %s: add that key to -a", field->name,
			  key);
}

enum status fields_check(const struct fields *fields, const struct meta *meta, const char *name)
{
	enum status status = STATUS_OK;

	for (size_t i = 0; i < fields->nr; i++)
		status = status ?: field_check(fields->items[i], meta, name);
	return status;
}

struct order {
	const struct profile *profile;
	const struct fields *by;
};

static int compare_figures(const struct figures *a, const struct figures *b,
			   const struct fields *by)
{
	for (size_t i = 0; i < by->nr; i++) {
		uint64_t first = by->items[i]->value(a), second = by->items[i]->value(b);

		if (first != second)
			return COMPARE(second, first);
	}
	return by->nr ? 0 : COMPARE(b->total, a->total);
}

static int compare_entries(const struct entry *a, const struct entry *b, const struct order *order)
{
	const struct profile *profile = order->profile;
	int result = compare_figures(&a->figures, &b->figures, order->by);

	result = result ?: strcmp(entry_name(profile, a), entry_name(profile, b));
	result = result ?: strcmp(entry_type_name(a), entry_type_name(b));
	result = result ?: text_compare(a->kind, b->kind) ?: COMPARE(b->evidence, a->evidence);
	result = result ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->pid, b->pid);
	result = result ?: COMPARE(a->addr, b->addr);
	for (size_t i = 0; i < profile->keys.nr && !result; i++)
		result = label_compare(&a->labels[profile->keys.items[i]],
				       &b->labels[profile->keys.items[i]]);
	return result ?: text_compare(a->boot, b->boot);
}

/* The first figure to sort by decides most comparisons, without a visit to the entry. */
struct ranked_entry {
	uint64_t figure;
	struct entry *entry;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_entry *a = left, *b = right;

	return COMPARE(b->figure, a->figure);
}

static int compare_tied(const void *left, const void *right, void *order)
{
	const struct ranked_entry *a = left, *b = right;

	return compare_entries(a->entry, b->entry, order);
}

/* Ties are settled apart, so that each of their entries is fetched from memory once. */
static void sort_ranked(struct ranked_entry *ranked, size_t nr, struct order *order)
{
	qsort(ranked, nr, sizeof(*ranked), compare_ranks);
	for (size_t first = 0, end = 1; first < nr; first = end++) {
		while (end < nr && ranked[end].figure == ranked[first].figure)
			end++;
		qsort_r(ranked + first, end - first, sizeof(*ranked), compare_tied, order);
	}
}

static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct entry_stack *a = *(struct entry_stack *const *)left;
	const struct entry_stack *b = *(struct entry_stack *const *)right;
	const struct order *order = context;

	return compare_figures(&a->figures, &b->figures, order->by) ?:
		       stack_compare(a->stack, b->stack);
}

static void sort_stacks(struct entry_stacks *stacks, struct order *order)
{
	if (stacks->nr > 1)
		qsort_r(stacks->items, stacks->nr, sizeof(void *), compare_stacks, order);
}

static int compare_parts(const void *left, const void *right)
{
	return COMPARE(((const struct type_part *)left)->type,
		       ((const struct type_part *)right)->type);
}

/* Each step down in evidence makes an unsure row's time count for a hundredth as much. */
uint64_t entry_weight(const struct entry *entry)
{
	static const uint64_t divisors[NR_EVIDENCES] = {
		[EVIDENCE_NONE] = 100,
		[EVIDENCE_NOT_WOKEN] = 10000,
		[EVIDENCE_WOKEN] = 100,
		[EVIDENCE_HANDED_OVER] = 1,
	};

	return entry->figures.total / (entry->unsure ? divisors[entry->evidence] : 1);
}

static void sort_entries(struct entries *entries, struct order *order)
{
	AUTO_FREE struct ranked_entry *ranked = must_alloc(entries->nr, sizeof(*ranked));
	const struct fields *by = order->by;

	for (size_t i = 0; i < entries->nr; i++) {
		struct entry *entry = entries->items[i];

		ranked[i].entry = entry;
		ranked[i].figure =
			by->nr ? by->items[0]->value(&entry->figures) : entry_weight(entry);
		vec_sort(&entry->parts, compare_parts);
		sort_stacks(&entry->stacks, order);
		vec_for_each(part, &entry->stacks)
			sort_stacks(&(*part)->holders, order);
	}
	sort_ranked(ranked, entries->nr, order);
	for (size_t i = 0; i < entries->nr; i++)
		entries->items[i] = ranked[i].entry;
}

void profile_sort(struct profile *profile, const struct fields *by)
{
	struct order order = { profile, by };

	sort_entries(&profile->entries, &order);
	sort_entries(&profile->unsure, &order);
}
