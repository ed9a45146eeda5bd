/* Seeded properties of profiles that have runs, and of merging. */
#include "tests/unit/support.h"

#include <string.h>

#include "util/json/value.h"
#include "util/profile/combine/merge.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/combine/sum.h"
#include "util/profile/file.h"
#include "util/profile/types.h"

#define ALL_KEYS "caller,task,addr,process,cgroup,type"
#define RUNS	 3

static const char *const lists[] = { "caller", "task", "addr", "type", "task,caller", ALL_KEYS };

static struct profile *repeated(uint64_t seed, const char *list, struct selection only)
{
	struct keys keys = keys_of(list);
	struct profile *sum = profile_new(&keys);

	for (uint64_t i = 0; i < RUNS; i++) {
		struct profile *run = random_profile(seed * RUNS + i, list, only);

		profile_add_run(sum, run);
		profile_free(run);
	}
	return sum;
}

/* Frees the profile. */
static char *text_of(struct profile *profile)
{
	char *text = profile_json(profile);

	profile_free(profile);
	return text;
}

static struct profile *parsed(const char *text)
{
	struct profile *profile = NULL;

	ck_assert_int_eq(profile_parse("it", text, strlen(text), &profile), STATUS_OK);
	return profile;
}

/* From documents to a document. `c` may be NULL. */
static char *merged(const char *a, const char *b, const char *c)
{
	char name[] = "it";
	struct merge_input inputs[] = { { name, parsed(a) },
					{ name, parsed(b) },
					{ name, c ? parsed(c) : NULL } };
	struct profile *sum = NULL;

	ck_assert_int_eq(profiles_merge(inputs, c ? 3 : 2, &sum), STATUS_OK);
	array_for_each(input, inputs)
		profile_free(input->profile);
	return text_of(sum);
}

START_TEST(each_run_keeps_its_figures_and_absent_rows_take_no_room)
{
	struct profile *sum = repeated(0, ALL_KEYS, (struct selection){ 0 });
	size_t kept = 0, rows = 0;

	ck_assert_uint_eq(profile_run_count(sum), RUNS);
	for (size_t i = 0; i < RUNS; i++) {
		struct profile *run = random_profile(i, ALL_KEYS, (struct selection){ 0 });

		ck_assert_uint_eq(profile_run_count(run), 1);
		vec_for_each(entry, &run->entries) {
			struct figures runs[RUNS] = { 0 };

			run_log_add_to(&profile_row_like(sum, *entry)->runs, runs);
			assert_same_figures(&(*entry)->figures, &runs[i]);
			array_for_each(figures, runs)
				figures_free(figures);
		}
		rows += run->entries.nr;
		profile_free(run);
	}
	vec_for_each(entry, &sum->entries) {
		struct run_parts parts = run_log_parts(&(*entry)->runs);

		kept += parts.nr;
		run_parts_free(&parts);
	}
	ck_assert_uint_eq(kept, rows);
	ck_assert_uint_lt(kept, RUNS * sum->entries.nr);
	profile_free(sum);
}
END_TEST

START_TEST(a_plain_profile_becomes_the_first_run)
{
	AUTO_FREE char *expected = text_of(repeated(0, "task", (struct selection){ 0 }));
	struct profile *sum = random_profile(0, "task", (struct selection){ 0 });

	for (uint64_t i = 1; i < RUNS; i++) {
		struct profile *run = random_profile(i, "task", (struct selection){ 0 });

		profile_add_run(sum, run);
		profile_free(run);
	}
	assert_made_text(text_of(sum), expected);
}
END_TEST

START_TEST(saving_then_loading_changes_nothing)
{
	for (uint64_t seed = 0; seed < ARRAY_SIZE(lists); seed++) {
		AUTO_FREE char *text =
			text_of(repeated(seed, lists[seed], (struct selection){ 0 }));
		AUTO_FREE char *again = text_of(parsed(text));

		ck_assert_ptr_nonnull(strstr(text, "\"runs\""));
		ck_assert(strcmp(text, again) == 0);
	}
}
END_TEST

START_TEST(regrouping_gives_the_runs_that_recording_would)
{
	for (uint64_t seed = 0; seed < 2 * ARRAY_SIZE(lists); seed++) {
		struct filters filters = { .types = seed % 2 ? TYPE_BIT(LOCK_MUTEX) : 0 };
		struct profile *source = repeated(seed, ALL_KEYS, (struct selection){ 0 }),
			       *result = NULL;
		struct keys keys = keys_of(lists[seed / 2]);
		AUTO_FREE char *direct = text_of(repeated(
			seed, lists[seed / 2], (struct selection){ .types = filters.types }));
		AUTO_FREE char *regrouped = NULL;

		ck_assert_int_eq(profile_regroup(source, "it", &keys, &filters, &result),
				 STATUS_OK);
		regrouped = text_of(result);
		ck_assert(strcmp(regrouped, direct) == 0);
		profile_free(source);
	}
}
END_TEST

/* All equally long, so that only their rows can order the runs. */
static char *random_input(uint64_t *state, const char *list)
{
	static const char *const boots[] = { "one", "one", "two", NULL };
	uint64_t seed = random_next(state) % 1000;
	struct profile *profile = seed % 4 ? random_profile(seed, list, (struct selection){ 0 }) :
					     repeated(seed, list, (struct selection){ 0 });

	meta_update(&profile->meta,
		    &(struct meta){ .boot_id = (char *)boots[random_next(state) % 4] });
	if (!profile->runs.nr) {
		profile->meta.duration_ns = 1;
		memset(profile->lost, 0, sizeof(profile->lost));
	}
	return text_of(profile);
}

START_TEST(merging_is_commutative_and_associative)
{
	log_set_level(LOG_ALWAYS);
	for (uint64_t seed = 0; seed < 10; seed++) {
		uint64_t state = seed << 32;
		const char *list = lists[seed % (ARRAY_SIZE(lists) - 1)];
		AUTO_FREE char *a = random_input(&state, list);
		AUTO_FREE char *b = random_input(&state, list);
		AUTO_FREE char *c = random_input(&state, seed % 2 ? "type,addr,task,caller" : list);
		AUTO_FREE char *all = merged(a, b, c);
		AUTO_FREE char *ab = merged(a, b, NULL);
		AUTO_FREE char *bc = merged(b, c, NULL);
		char *others[] = { merged(c, b, a), merged(ab, c, NULL), merged(a, bc, NULL) };

		array_for_each(other, others) {
			ck_assert(strcmp(*other, all) == 0);
			free(*other);
		}
	}
}
END_TEST

void add_runs_tests(TCase *tests)
{
	tcase_add_test(tests, each_run_keeps_its_figures_and_absent_rows_take_no_room);
	tcase_add_test(tests, a_plain_profile_becomes_the_first_run);
	tcase_add_test(tests, saving_then_loading_changes_nothing);
	tcase_add_test(tests, regrouping_gives_the_runs_that_recording_would);
	tcase_add_test(tests, merging_is_commutative_and_associative);
}
