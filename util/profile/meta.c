#include "util/profile/meta.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/blocked.h"
#include "util/profile/figures.h"
#include "util/profile/json_value.h"

/* Each rule returns a new reference, or NULL to leave the field out. Either value may be NULL. */

static json_t *agreed(json_t *a, json_t *b)
{
	return json_equal(a, b) ? json_incref(a) : NULL;
}

static json_t *agreed_or_null(json_t *a, json_t *b)
{
	return agreed(a, b) ?: json_null();
}

static json_t *agreed_or_mixed(json_t *a, json_t *b)
{
	if (!a && !b)
		return NULL;
	return agreed(a, b) ?: must(json_pack("{sb}", "mixed", 1));
}

/* Dates in UTC sort as text. */
static json_t *earliest(json_t *a, json_t *b)
{
	const char *first = json_string_value(a), *second = json_string_value(b);

	return json_text(!first || (second && strcmp(second, first) < 0) ? second : first);
}

/* The names of the places where a run can be stopped sort as they come. */
static json_t *earliest_if_any(json_t *a, json_t *b)
{
	return json_is_string(a) || json_is_string(b) ? earliest(a, b) : NULL;
}

static uint64_t count_of(const json_t *value)
{
	return (uint64_t)MAX(json_integer_value(value), 0);
}

static json_t *added(json_t *a, json_t *b)
{
	return json_count(saturating_add(count_of(a), count_of(b)));
}

static json_t *worst(json_t *a, json_t *b)
{
	if (!json_is_integer(a) && !json_is_integer(b))
		return json_null();
	return json_count(MAX(count_of(a), count_of(b)));
}

static json_t *each_added(json_t *a, json_t *b)
{
	json_t *sides[] = { a, b }, *sum, *count;
	const char *name;

	if (!a && !b)
		return NULL;
	sum = must(json_object());
	array_for_each(side, sides)
		json_object_foreach(*side, name, count)
			json_put(sum, name, added(json_object_get(sum, name), count));
	return sum;
}

/* What is missing from a part is missing from the sum. */
static json_t *gaps_added(json_t *a, json_t *b)
{
	json_t *sum;

	if (!a && !b)
		return NULL;
	sum = must(json_object());
	json_put(sum, "cut_short",
		 json_boolean(json_is_true(json_object_get(a, "cut_short")) ||
			      json_is_true(json_object_get(b, "cut_short"))));
	json_put(sum, "left_out",
		 added(json_object_get(a, "left_out"), json_object_get(b, "left_out")));
	return sum;
}

bool meta_lists_locks(const json_t *locks, const char *space)
{
	const json_t *name;
	size_t i;

	json_array_foreach(locks, i, name)
		if (text_compare(json_string_value(name), space) == 0)
			return true;
	return !json_array_size(locks) && strcmp(space, "kernel") == 0;
}

static json_t *all_locks(json_t *a, json_t *b)
{
	static const char *const spaces[] = { "kernel", "user" };
	json_t *locks = must(json_array());

	array_for_each(space, spaces)
		if (meta_lists_locks(a, *space) || meta_lists_locks(b, *space))
			json_push(locks, json_text(*space));
	return locks;
}

/* Threads of different runs do not block each other, so lists do not add up. One deadlock is kept.
 */
static json_t *a_deadlock(json_t *a, json_t *b)
{
	AUTO_FREE char *first = NULL;
	AUTO_FREE char *second = NULL;

	if (!blocked_list_deadlocked(a) || !blocked_list_deadlocked(b))
		return blocked_list_deadlocked(a) ? json_incref(a) :
		       blocked_list_deadlocked(b) ? json_incref(b) :
						    agreed(a, b);
	/* By their text, so that the order of the parts does not show. */
	first = must(json_dumps(a, JSON_SORT_KEYS));
	second = must(json_dumps(b, JSON_SORT_KEYS));
	return json_incref(strcmp(first, second) <= 0 ? a : b);
}

static const struct rule {
	const char *name;
	json_t *(*sum)(json_t *a, json_t *b); /* NULL for what the writer fills in */
} rules[] = {
	{ "kernel", agreed_or_null },  { "boot_id", agreed_or_null },
	{ "cpus", agreed_or_null },    { "start", earliest },
	{ "duration_ns", added },      { "locks", all_locks },
	{ "scope", agreed_or_mixed },  { "filters", agreed_or_mixed },
	{ "exit_status", worst },      { "kernel_stacks", each_added },
	{ "user_stacks", each_added }, { "idle", each_added },
	{ "perf_data", gaps_added },   { "aggregate", NULL },
	{ "histogram", NULL },	       { "truncated", NULL },
	{ "blocked", a_deadlock },     { "stopped", earliest_if_any },
};

static bool has_rule(const char *name)
{
	array_for_each(rule, rules)
		if (strcmp(rule->name, name) == 0)
			return true;
	return false;
}

json_t *meta_sum(json_t *a, json_t *b)
{
	json_t *sum = must(json_object()), *value;
	const char *name;

	array_for_each(rule, rules) {
		json_t *second = json_object_get(b, rule->name);
		bool counts =
			rule->sum == added || rule->sum == each_added || rule->sum == gaps_added;
		/* Alone, a value is added to nothing, or agrees with itself. */
		json_t *first = a || counts ? json_object_get(a, rule->name) : second;

		value = rule->sum ? rule->sum(first, second) : NULL;
		if (value)
			json_put(sum, rule->name, value);
	}
	json_object_foreach(b, name, value)
		if (!has_rule(name) && (!a || json_equal(json_object_get(a, name), value)))
			json_put(sum, name, json_incref(value));
	return sum;
}
