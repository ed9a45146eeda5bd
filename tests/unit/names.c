/* The names that users type: lock types, keys and figures. */
#include "tests/unit/support.h"

#include "util/base/text.h"
#include "util/profile/fields.h"
#include "util/profile/filter.h"
#include "util/profile/types.h"

START_TEST(each_type_is_named_by_its_flags)
{
	static const char *const by_flags[] = {
		[0] = "semaphore",   [1] = "spinlock",	   [2] = "rwsem:R",
		[3] = "rwlock:R",    [4] = "rwsem:W",	   [5] = "rwlock:W",
		[8] = "rt-mutex",    [10] = "rwlock-rt:R", [12] = "rwlock-rt:W",
		[18] = "pcpu-sem:R", [20] = "pcpu-sem:W",  [32] = "mutex",
		[33] = "mutex",	     [64] = NULL,
	};

	for (uint32_t flags = 0; flags < ARRAY_SIZE(by_flags); flags++) {
		uint32_t type = TYPE_BIT(lock_type_of_flags(flags));
		const char *name = by_flags[flags] ?: "unknown";

		ck_assert_str_eq(types_name(type), name);
		ck_assert_uint_eq(types_of_name(name), type);
	}
}
END_TEST

START_TEST(a_bare_name_takes_both_sides)
{
	static const char *const locks[] = { "rwlock", "rwsem", "rwlock-rt", "pcpu-sem" };

	array_for_each(lock, locks) {
		AUTO_FREE char *sides = must_format("%s:R, %s:W", *lock, *lock);
		AUTO_STRINGS names = { 0 };
		uint32_t both;

		text_split(sides, &names);
		both = types_of_names(&names);
		ck_assert_int_eq(__builtin_popcount(both), 2);
		ck_assert_uint_eq(types_of_name(*lock), both);
		ck_assert_str_eq(types_name(both), *lock);
		ck_assert_uint_eq(types_family(both & -both), both);
	}
	ck_assert_uint_eq(types_family(TYPE_BIT(LOCK_MUTEX)), TYPE_BIT(LOCK_MUTEX));
	ck_assert_str_eq(types_name(TYPE_BIT(LOCK_MUTEX) | TYPE_BIT(LOCK_SPINLOCK)), "mixed");
}
END_TEST

START_TEST(takes_the_spellings_of_perf)
{
	ck_assert_uint_eq(types_of_name("rtmutex"), TYPE_BIT(LOCK_RT_MUTEX));
	ck_assert_uint_eq(types_of_name("percpu-rwsem:W"), TYPE_BIT(LOCK_PERCPU_WRITE));
	ck_assert_uint_eq(types_of_name("mutex-spin"), TYPE_MUTEX_SPIN);
	ck_assert_uint_eq(types_of_name("mutex:spin"), TYPE_MUTEX_SPIN);
	ck_assert_str_eq(field_of_name("avg_wait")->json_name, "wait_avg_ns");
}
END_TEST

START_TEST(keys_keep_their_order_without_repeats)
{
	struct keys keys = keys_of("type,address, task,addr,cgroup,caller,process,type");

	assert_made_text(keys_text(&keys), "type,addr,task,cgroup,caller,process");
}
END_TEST

START_TEST(unknown_names_are_refused)
{
	struct fields fields = { 0 };
	struct keys keys = { 0 };

	ck_assert_uint_eq(types_of_name("rw") | types_of_name("mixed"), 0);
	assert_fails(keys_parse("task,", &keys), STATUS_USAGE, "unknown key ''");
	assert_fails(fields_parse("wait", &fields), STATUS_USAGE, "unknown figure 'wait'");
}
END_TEST

START_TEST(a_lock_name_can_look_like_a_number)
{
	uint64_t address = 0;

	ck_assert(!filter_lock_address("face", &address));
	ck_assert(!filter_lock_address("sixteen_letters_", &address));
	ck_assert(filter_lock_address("ffff888000000040", &address));
	ck_assert_uint_eq(address, 0xffff888000000040);
	ck_assert(filter_lock_address("0x40", &address));
	ck_assert_uint_eq(address, 0x40);
}
END_TEST

void add_names_tests(TCase *tests)
{
	tcase_add_test(tests, each_type_is_named_by_its_flags);
	tcase_add_test(tests, a_bare_name_takes_both_sides);
	tcase_add_test(tests, takes_the_spellings_of_perf);
	tcase_add_test(tests, keys_keep_their_order_without_repeats);
	tcase_add_test(tests, unknown_names_are_refused);
	tcase_add_test(tests, a_lock_name_can_look_like_a_number);
}
