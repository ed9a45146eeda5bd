/* The typed meta: what it keeps of a file, and its sums. */
#include "tests/unit/support.h"

#include "util/base/text.h"

/* Each field's possible values in turn, among them those of the wrong type and of a later release.
 */
static const char *const choices[][4] = {
	{ "kernel", "'6.1'", "'6.12'", "5" },
	{ "start", "'2026-01-02T03:04:05Z'", "'2025-01-02T03:04:05Z'", "null" },
	{ "cpus", "2", "4", "'many'" },
	{ "duration_ns", "1", "10", "9223372036854775807" },
	{ "locks", "['kernel']", "['user']", "['kernel','user']" },
	{ "scope", "{'pids':[1]}", "{'command':['a',1]}", "{'all_cpus':true,'later':1}" },
	{ "filters", "{}", "{'types':['mutex']}",
	  "{'min_wait_ns':5,'recorded_with':{'locks':['a']}}" },
	{ "exit_status", "0", "7", "null" },
	{ "stopped", "'before_start'", "'in_repeats'", "null" },
	{ "idle", "{'contended':1,'wait_total_ns':2}",
	  "{'contended':0,'wait_total_ns':0,'later':3}", "null" },
	{ "blocked", "[{'comm':'a','deadlock':1}]", "[{'comm':'b','deadlock':1}]",
	  "[{'comm':'c'}]" },
	{ "later", "{'x':1,'y':2}", "{'y':2,'x':1}", "[]" },
};

static json_t *parsed(const char *text)
{
	AUTO_FREE char *copy = must_strdup(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return must(json_loads(copy, JSON_DECODE_ANY, NULL));
}

static struct meta random_meta(uint64_t *state)
{
	json_auto_t *object = must(json_object());
	struct meta meta = { 0 };

	array_for_each(choice, choices) {
		uint64_t which = random_next(state) % 4;

		if (which)
			json_put(object, (*choice)[0], parsed((*choice)[which]));
	}
	meta_from_json(&meta, object);
	return meta;
}

/* Frees the meta. The caller frees the text. */
static char *text_of(struct meta *meta)
{
	json_auto_t *json = meta_to_json(meta);

	meta_free(meta);
	return must(json_dumps(json, JSON_SORT_KEYS));
}

/* A blocked wait is written with all of its fields, so those are left out here. */
START_TEST(every_value_is_written_as_it_was_read)
{
	array_for_each(choice, choices) {
		for (size_t i = 1; i < 4 && strcmp((*choice)[0], "blocked") != 0; i++) {
			json_auto_t *object =
				must(json_pack("{so}", (*choice)[0], parsed((*choice)[i])));
			json_auto_t *written = NULL;
			struct meta meta = { 0 }, copy = { 0 };

			meta_from_json(&meta, object);
			meta_update(&copy, &meta);
			meta_free(&meta);
			written = meta_to_json(&copy);
			meta_free(&copy);
			ck_assert_msg(
				json_equal(json_object_get(written, (*choice)[0]) ?: json_null(),
					   json_object_get(object, (*choice)[0])),
				"%s", (*choice)[i]);
		}
	}
}
END_TEST

START_TEST(neither_order_nor_grouping_changes_a_sum)
{
	uint64_t state = 1;

	for (int round = 0; round < 500; round++) {
		struct meta parts[] = { random_meta(&state), random_meta(&state),
					random_meta(&state) };
		struct meta forwards = { 0 }, backwards = { 0 }, pair = { 0 }, grouped = { 0 };
		AUTO_FREE char *expected = NULL;

		for (size_t i = 0; i < 3; i++) {
			meta_add(&forwards, &parts[i]);
			meta_add(&backwards, &parts[2 - i]);
			meta_add(i ? &pair : &grouped, &parts[i]);
		}
		meta_add(&grouped, &pair);
		expected = text_of(&forwards);
		assert_made_text(text_of(&backwards), expected);
		assert_made_text(text_of(&grouped), expected);
		meta_free(&pair);
		array_for_each(part, parts)
			meta_free(part);
	}
}
END_TEST

START_TEST(borrowed_text_is_escaped_when_it_is_copied)
{
	struct meta meta = { 0 };

	meta_update(&meta, &(struct meta){ .kernel = (char[]){ "a\033b" } });
	ck_assert_str_eq(meta.kernel, "a\\x1bb");
	meta_free(&meta);
}
END_TEST

void add_meta_tests(TCase *tests)
{
	tcase_add_test(tests, every_value_is_written_as_it_was_read);
	tcase_add_test(tests, neither_order_nor_grouping_changes_a_sum);
	tcase_add_test(tests, borrowed_text_is_escaped_when_it_is_copied);
}
