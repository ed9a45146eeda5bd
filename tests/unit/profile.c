/* The profile model: rows, their order, and regrouping. */
#include "tests/unit/support.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/fields.h"
#include "util/profile/types.h"

#define ALL_KEYS "caller,ucaller,task,addr,process,cgroup,type,lock,owner,holder,cause"

static const struct selection everything;

/* Frees both. */
static void assert_same_profiles(struct profile *a, struct profile *b)
{
	AUTO_FREE char *first = profile_json(a), *second = profile_json(b);

	ck_assert_uint_gt(a->entries.nr, 0);
	ck_assert(strcmp(strstr(first, "\"totals\""), strstr(second, "\"totals\"")) == 0);
	profile_free(a);
	profile_free(b);
}

/* Frees the source, to show that the result does not point into it. */
static struct profile *regrouped(struct profile *source, const char *list,
				 const struct filters *filters)
{
	struct keys keys = keys_of(list);
	struct profile *result = NULL;

	ck_assert_int_eq(profile_regroup(source, "it", &keys, filters, &result), STATUS_OK);
	profile_free(source);
	return result;
}

START_TEST(regrouping_equals_recording_by_those_keys)
{
	for (uint64_t subset = 1; subset < 1 << NR_KEYS; subset++) {
		struct profile *source = random_profile(subset, ALL_KEYS, everything), *result;
		struct figures before = profile_totals(source), after;
		AUTO_FREE char *list = NULL;

		for (enum key key = NR_KEYS; key--;)
			if (subset >> key & 1)
				text_append(&list, ",", key_name(key));
		result = regrouped(source, list, &(struct filters){ 0 });
		after = profile_totals(result);
		assert_same_figures(&before, &after);
		assert_same_profiles(result, random_profile(subset, list, everything));
		figures_free(&before);
		figures_free(&after);
	}
}
END_TEST

START_TEST(filtering_equals_recording_with_those_filters)
{
	struct selection only = { types_of_name("rwsem"), "sync" };
	struct filters filters = { .types = only.types };

	strings_add(&filters.functions, only.function);
	for (enum key key = 0; key < NR_KEYS; key++)
		assert_same_profiles(regrouped(random_profile(key, ALL_KEYS, everything),
					       key_name(key), &filters),
				     random_profile(key, key_name(key), only));
	filters_free(&filters);
}
END_TEST

static struct entry *add_row(struct profile *profile, const char *name, enum lock_type type,
			     int32_t tid, const struct stack *stack, uint64_t ns)
{
	struct entry like = { .types = TYPE_BIT(type), .tid = tid, .pid = 1 }, *entry;
	struct figures wait = { 0 };

	like.labels[KEY_TASK] = (struct label){ must_strdup(name), .id = (uint64_t)(100 - tid) };
	entry = profile_row(profile, &like);
	figures_add_wait(&wait, ns, WAIT_ACQUIRED);
	profile_add(profile, entry, stack, &wait);
	figures_free(&wait);
	return entry;
}

static void assert_order(struct profile *profile, const char *by, const char *tids)
{
	struct fields fields = { 0 };
	char found[16] = "";

	ck_assert(!by || fields_parse(by, &fields) == STATUS_OK);
	profile_sort(profile, &fields);
	for (size_t i = 0; i < profile->entries.nr; i++)
		found[i] = (char)('0' + profile->entries.items[i]->tid);
	ck_assert_str_eq(found, tids);
}

START_TEST(sorts_by_figure_then_name_type_and_id)
{
	struct keys keys = keys_of("task");
	struct profile *profile = profile_new(&keys);

	add_row(profile, "b", LOCK_SPINLOCK, 1, NULL, 10);
	add_row(profile, "b", LOCK_MUTEX, 3, NULL, 10);
	add_row(profile, "b", LOCK_MUTEX, 2, NULL, 10);
	add_row(profile, "a", LOCK_SPINLOCK, 4, NULL, 10);
	add_row(profile, "z", LOCK_MUTEX, 5, NULL, 11);
	add_row(profile, "y", LOCK_MUTEX, 6, NULL, 1);
	add_row(profile, "y", LOCK_MUTEX, 6, NULL, 2);
	assert_order(profile, NULL, "542316");
	assert_order(profile, "contended", "642315");
	assert_order(profile, "contended,wait_max", "654231");
	profile_free(profile);
}
END_TEST

START_TEST(the_order_is_total)
{
	struct profile *profile = random_profile(1, ALL_KEYS, everything);
	size_t nr = profile->entries.nr, size = nr * sizeof(void *);
	struct entry **rows = profile->entries.items;
	AUTO_FREE struct entry **sorted = NULL;
	struct fields by = { 0 };

	/* Most rows tie on this figure. */
	fields_add(&by, field_of_name("aborted"));
	profile_sort(profile, &by);
	sorted = must_copy(rows, size);
	for (size_t i = 0; i < nr; i++)
		rows[i] = sorted[nr - 1 - i];
	profile_sort(profile, &by);
	ck_assert(memcmp(rows, sorted, size) == 0);
	profile_free(profile);
}
END_TEST

START_TEST(stacks_add_up_when_only_some_waits_have_one)
{
	struct keys keys = keys_of("task");
	struct profile *profile = profile_new(&keys);
	const struct frame *frame = pool_frame(&profile->pool, &(struct frame){ .function = "f" });
	const struct stack *stack = pool_stack(&profile->pool, &frame, 1, false, MISSING_NONE);
	struct entry *entry = add_row(profile, "a", LOCK_MUTEX, 1, NULL, 1);

	add_row(profile, "a", LOCK_MUTEX, 1, stack, 20);
	add_row(profile, "a", LOCK_MUTEX, 1, NULL, 300);
	ck_assert_uint_eq(entry->figures.total, 321);
	ck_assert_uint_eq(entry->stacks.nr, 2);
	vec_for_each(part, &entry->stacks)
		ck_assert_uint_eq((*part)->figures.total, (*part)->stack->nr ? 20 : 301);
	profile_free(profile);
}
END_TEST

void add_profile_tests(TCase *tests)
{
	tcase_add_test(tests, regrouping_equals_recording_by_those_keys);
	tcase_add_test(tests, filtering_equals_recording_with_those_filters);
	tcase_add_test(tests, sorts_by_figure_then_name_type_and_id);
	tcase_add_test(tests, the_order_is_total);
	tcase_add_test(tests, stacks_add_up_when_only_some_waits_have_one);
}
