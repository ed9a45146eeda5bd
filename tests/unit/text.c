#include "tests/unit/support.h"

#include "util/base/names.h"
#include "util/base/text.h"

static const struct {
	const char *text, *escaped;
} escapes[] = {
	{ "", "" },
	{ "kworker/0:1 \"a\",\\b~", "kworker/0:1 \"a\",\\b~" },
	{ "\xc2\xa0\xc3\xa9\xe6\x97\xa5\xf0\x9f\x94\x92",
	  "\xc2\xa0\xc3\xa9\xe6\x97\xa5\xf0\x9f\x94\x92" },
	{ "\x1b[2J\a", "\\x1b[2J\\x07" },
	{ "\t\r\n\x1f\x7f", "\\x09\\x0d\\x0a\\x1f\\x7f" },
	/* C1 controls, encoded and bare */
	{ "\xc2\x80\xc2\x9b\xc2\x9f", "\\xc2\\x80\\xc2\\x9b\\xc2\\x9f" },
	{ "\x9b", "\\x9b" },
	/* An override and an isolate with their ends, direction marks, and a line separator */
	{ "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac" },
	{ "\xe2\x81\xa6\xe2\x81\xa9", "\\xe2\\x81\\xa6\\xe2\\x81\\xa9" },
	{ "\xe2\x80\x8f\xd8\x9c", "\\xe2\\x80\\x8f\\xd8\\x9c" },
	{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
	/* Overlong forms, a surrogate, the last character and the one after it */
	{ "\xc0\xaf", "\\xc0\\xaf" },
	{ "\xe0\x9f\xbf", "\\xe0\\x9f\\xbf" },
	{ "\xf0\x8f\xbf\xbf", "\\xf0\\x8f\\xbf\\xbf" },
	{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
	{ "\xf4\x8f\xbf\xbf", "\xf4\x8f\xbf\xbf" },
	{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
	/* The kernel cuts a task's name at a byte, not at a character. */
	{ "x\xe6\x97", "x\\xe6\\x97" },
	{ "\xe6x\xff", "\\xe6x\\xff" },
};

START_TEST(escapes_what_is_harmful)
{
	array_for_each(row, escapes)
		assert_made_text(text_escaped(row->text), row->escaped);
}
END_TEST

START_TEST(any_bytes_escape_once_to_valid_utf8)
{
	uint64_t state = 0;

	for (int i = 0; i < 5000; i++) {
		uint64_t bytes[2] = { random_next(&state) | (i % 2 ? 0x8080808080808080 : 0) };
		AUTO_FREE char *once = text_escaped((const char *)bytes);
		json_t *valid = json_string(once);

		ck_assert_ptr_nonnull(valid);
		json_decref(valid);
		assert_made_text(text_escaped(once), once);
	}
}
END_TEST

START_TEST(truncates_at_a_whole_character)
{
	static const char *const by_size[] = { "",
					       "a",
					       "a",
					       "a\xc3\xa9",
					       "a\xc3\xa9",
					       "a\xc3\xa9",
					       "a\xc3\xa9",
					       "a\xc3\xa9\\x1b",
					       "a\xc3\xa9\\x1bz" };

	for (size_t size = 1; size <= ARRAY_SIZE(by_size); size++) {
		char *out = must_alloc(size, 1);

		text_escape(out, size, "a\xc3\xa9\x1bz");
		assert_made_text(out, by_size[size - 1]);
	}
}
END_TEST

START_TEST(splits_lists)
{
	struct strings items = { 0 };
	char *joined = NULL;

	text_split(" a b , c,,  ,d,", &items);
	vec_for_each(item, &items)
		text_append(&joined, "|", *item);
	assert_made_text(joined, "a b|c|||d|");
	strings_free(&items);
}
END_TEST

/* Frees the items. */
static char *joined_items(struct strings *items)
{
	char *joined = NULL;

	vec_for_each(item, items)
		text_append(&joined, "|", *item);
	strings_free(items);
	return joined;
}

START_TEST(a_comma_in_a_symbol_does_not_split)
{
	static const char *const cases[][2] = {
		{ "a, b,c", "a|b|c" },
		{ "Map<int, long>::all", "Map<int, long>::all" },
		{ "A<B<x,y>, z>::f(int, char),g", "A<B<x,y>, z>::f(int, char)|g" },
		{ "f::{lambda(int, int)#1},main.G[a,b]", "f::{lambda(int, int)#1}|main.G[a,b]" },
		{ "Map<int, lo,g", "Map<int, lo|g" },
		{ "g,int, long>::put", "g|int, long>::put" },
		{ "a::operator<,b::operator>", "a::operator<|b::operator>" },
		{ "a::operator<<, b::operator->, c", "a::operator<<|b::operator->|c" },
		{ "F<fn(a) -> b, c>,d", "F<fn(a) -> b, c>|d" },
		{ "my\\,program+0x40,a\\x2d", "my,program+0x40|a\\x2d" },
		{ "a,,b,", "a||b|" },
	};

	array_for_each(pair, cases) {
		struct strings items = { 0 };

		names_split_symbols((*pair)[0], &items);
		assert_made_text(joined_items(&items), (*pair)[1]);
	}
}
END_TEST

static bool is_that(const char *name, const void *known)
{
	return strcmp(name, known) == 0;
}

START_TEST(nor_does_one_in_a_path_that_exists)
{
	struct strings items = { 0 };

	names_split_known("/x,/a, b,c,/y\\,z,/a", is_that, "/a, b,c", &items);
	assert_made_text(joined_items(&items), "/x|/a, b,c|/y,z|/a");
}
END_TEST

START_TEST(measures_and_compares)
{
	ck_assert_uint_eq(text_width("na\xc3\xafve"), 5);
	ck_assert(text_ends_with("/bin/sleep", "/sleep"));
	ck_assert(!text_ends_with("p", "sleep"));
	ck_assert_int_lt(text_compare(NULL, ""), 0);
	ck_assert_int_gt(text_compare("", NULL), 0);
	ck_assert_int_eq(text_compare(NULL, NULL), 0);
}
END_TEST

START_TEST(shows_times_in_the_largest_unit)
{
	static const struct {
		uint64_t ns;
		const char *text;
	} times[] = {
		{ 0, "0 ns" },
		{ 999, "999 ns" },
		{ 1000, "1.00 us" },
		{ 100250000, "100.25 ms" },
		{ 1500000000, "1.50 s" },
		{ 59990000000, "59.99 s" },
		{ 60000000000, "1m 00s" },
		{ 89400000000, "1m 29s" },
		{ 119600000000, "2m 00s" },
		{ 3599400000000, "59m 59s" },
		{ 3599600000000, "1h 00m" },
		{ 7500000000000, "2h 05m" },
		{ UINT64_MAX, "5124095h 35m" },
	};

	array_for_each(time, times) {
		struct short_text shown = text_of_time(time->ns);

		ck_assert_str_eq(shown.text, time->text);
	}
}
END_TEST

START_TEST(numbers_are_written_as_printf_writes_them)
{
	for (uint64_t ns = 1000; ns < 1000000; ns += 5) {
		struct short_text shown = text_of_time(ns), expected;

		snprintf(expected.text, sizeof(expected.text), "%.2f us", (double)ns / 1e3);
		if (strcmp(shown.text, expected.text) != 0)
			ck_abort_msg("%s is not %s", shown.text, expected.text);
	}
	ck_assert(strcmp(text_of_count(0).text, "0") == 0);
	ck_assert(strcmp(text_of_count(100).text, "100") == 0);
	ck_assert(strcmp(text_of_count(UINT64_MAX).text, "18446744073709551615") == 0);
}
END_TEST

START_TEST(messages_are_escaped)
{
	assert_fails(fail_usage("no '%s'", "\x1b[2J\n"), STATUS_USAGE,
		     "lockstat: no '\\x1b[2J\\x0a'");
}
END_TEST

void add_text_tests(TCase *tests)
{
	tcase_add_test(tests, escapes_what_is_harmful);
	tcase_add_test(tests, any_bytes_escape_once_to_valid_utf8);
	tcase_add_test(tests, truncates_at_a_whole_character);
	tcase_add_test(tests, splits_lists);
	tcase_add_test(tests, a_comma_in_a_symbol_does_not_split);
	tcase_add_test(tests, nor_does_one_in_a_path_that_exists);
	tcase_add_test(tests, measures_and_compares);
	tcase_add_test(tests, shows_times_in_the_largest_unit);
	tcase_add_test(tests, numbers_are_written_as_printf_writes_them);
	tcase_add_test(tests, messages_are_escaped);
}
