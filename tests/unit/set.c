#include "tests/unit/support.h"

#include "util/base/set.h"

#define ITEMS 1000

static bool same_number(const void *item, const void *key)
{
	return *(const uint64_t *)item == *(const uint64_t *)key;
}

START_TEST(an_empty_set_has_nothing)
{
	struct set set = { 0 };
	size_t position = 0;

	ck_assert_ptr_null(set_find(&set, 0, NULL, NULL));
	ck_assert_ptr_null(set_next(&set, &position));
}
END_TEST

/* Three hashes for all the items, at the end of the table so that searches wrap around. */
START_TEST(keeps_colliding_items_as_it_grows)
{
	struct set set = { 0 };
	uint64_t sum = 0, *item;

	for (uint64_t i = 0; i < ITEMS; i++) {
		ck_assert_ptr_null(set_find(&set, ~(i % 3), same_number, &i));
		set_add(&set, ~(i % 3), must_copy(&i, sizeof(i)));
	}
	for (uint64_t i = 0; i < ITEMS; i++) {
		item = set_find(&set, ~(i % 3), same_number, &i);
		ck_assert(item && *item == i);
	}
	set_for_each(item, &set)
		sum += *item + 1;
	ck_assert_uint_eq(sum, ITEMS * (ITEMS + 1) / 2);
	set_free(&set, free);
	ck_assert_uint_eq(set.nr, 0);
}
END_TEST

START_TEST(every_byte_and_the_length_count_in_a_hash)
{
	char bytes[19] = { 0 };
	uint64_t zeros = hash_bytes(0, bytes, sizeof(bytes));

	for (size_t i = 0; i < sizeof(bytes); i++) {
		ck_assert_uint_ne(hash_bytes(0, bytes, i), zeros);
		bytes[i] = 1;
		ck_assert_uint_ne(hash_bytes(0, bytes, sizeof(bytes)), zeros);
		bytes[i] = 0;
	}
	ck_assert_uint_eq(hash_string(7, NULL), hash_string(7, ""));
}
END_TEST

void add_set_tests(TCase *tests)
{
	tcase_add_test(tests, an_empty_set_has_nothing);
	tcase_add_test(tests, keeps_colliding_items_as_it_grows);
	tcase_add_test(tests, every_byte_and_the_length_count_in_a_hash);
}
