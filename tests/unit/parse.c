#include "tests/unit/support.h"

#include "util/base/clock.h"
#include "util/base/parse.h"

START_TEST(reads_times_exactly)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} times[] = {
		{ "0s", 0 },
		{ "7ns", 7 },
		{ "500us", 500000 },
		{ "500\xc2\xb5s", 500000 },
		{ "1.50 ms", 1500000 },
		{ "0.3s", 300000000 },
		{ ".5s", 500000000 },
		{ "010s", 10000000000 },
		{ "2m", 120000000000 },
		{ "1.5h", 5400000000000 },
		{ "0.99999999999999999999999s", 999999999 },
	};
	uint64_t ns;

	array_for_each(time, times) {
		ck_assert_msg(parse_time(time->text, 0, &ns), "%s", time->text);
		ck_assert_uint_eq(ns, time->ns);
	}
}
END_TEST

START_TEST(a_bare_number_needs_a_default_unit)
{
	uint64_t ns;

	ck_assert(!parse_time("5", 0, &ns));
	ck_assert(parse_time("2.5", NS_PER_S, &ns));
	ck_assert_uint_eq(ns, 2500000000);
}
END_TEST

START_TEST(refuses_other_times)
{
	static const char *const bad[] = { "",
					   "s",
					   ".",
					   "1.s",
					   "-1s",
					   "+1s",
					   " 1s",
					   "1 ",
					   "1,5s",
					   "1e3",
					   "0x10",
					   "inf",
					   "1m30s",
					   "1M",
					   "5124096h",
					   "18446744073709551615ns",
					   "18446744073709551616ns",
					   "18446744073.9s" };
	uint64_t ns;

	array_for_each(text, bad)
		ck_assert_msg(!parse_time(*text, NS_PER_S, &ns), "%s", *text);
}
END_TEST

START_TEST(reads_whole_numbers)
{
	static const char *const bad[] = { "",	  "-1", "+1",	" 1", "1 ",
					   "1.0", "0x", "0x-1", "1g", "18446744073709551616" };
	uint64_t value;

	ck_assert(parse_decimal("18446744073709551615", &value));
	ck_assert_uint_eq(value, UINT64_MAX);
	ck_assert(parse_hex("0xFFff888000000040", &value));
	ck_assert_uint_eq(value, 0xffff888000000040);
	ck_assert(parse_hex("10", &value));
	ck_assert_uint_eq(value, 16);
	ck_assert(!parse_decimal("0x10", &value));
	array_for_each(text, bad)
		ck_assert_msg(!parse_decimal(*text, &value) && !parse_hex(*text, &value), "%s",
			      *text);
}
END_TEST

START_TEST(reads_ranges)
{
	static const char *const bad[] = { "",	   "-",	  "3-",
					   "-3",   "7-3", "1-2-3",
					   "1--2", "1,2", "0-18446744073709551616" };
	uint64_t first, last;

	ck_assert(parse_range("3", &first, &last));
	ck_assert(first == 3 && last == 3);
	ck_assert(parse_range("0-17", &first, &last));
	ck_assert(first == 0 && last == 17);
	array_for_each(text, bad)
		ck_assert_msg(!parse_range(*text, &first, &last), "%s", *text);
}
END_TEST

START_TEST(reads_sizes)
{
	static const char *const good[] = { "2097152", "2097152B", "2048K", "2M", "2 MB", "2mib" };
	static const char *const bad[] = {
		"", "M", "2 ", "2X", "2MBs", "-2M", "1.5G", "16777216T"
	};
	uint64_t bytes;

	array_for_each(text, good)
		ck_assert_msg(parse_size(*text, &bytes) && bytes == 2 << 20, "%s", *text);
	array_for_each(text, bad)
		ck_assert_msg(!parse_size(*text, &bytes), "%s", *text);
}
END_TEST

void add_parse_tests(TCase *tests)
{
	tcase_add_test(tests, reads_times_exactly);
	tcase_add_test(tests, a_bare_number_needs_a_default_unit);
	tcase_add_test(tests, refuses_other_times);
	tcase_add_test(tests, reads_whole_numbers);
	tcase_add_test(tests, reads_ranges);
	tcase_add_test(tests, reads_sizes);
}
