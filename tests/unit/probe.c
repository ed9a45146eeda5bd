/* The size of the probe's tables, from their definitions. Nothing here is loaded. */
#include "tests/unit/support.h"

#include "util/live/configure.h"

#define LARGE_MACHINE 256

static size_t memory_for(uint32_t nr_cpus, uint32_t max_entries)
{
	struct request request = {
		.keys = keys_of("caller,task,addr,process,cgroup,type"),
		.command = (char *[]){ (char[]){ "true" }, NULL },
		.max_entries = max_entries,
		.max_stack = DEFAULT_MAX_STACK,
		.want_stacks = true,
	};
	struct probe_config config;
	struct probe *probe = NULL;
	size_t bytes;

	ck_assert_int_eq(configure_tables(&request, nr_cpus, &config), STATUS_OK);
	ck_assert_uint_eq(config.task_scope, SCOPE_DESCENDANTS);
	ck_assert_uint_gt(config.stack_depth, 0);
	ck_assert_int_eq(probe_open(&config, &probe), STATUS_OK);
	bytes = probe_memory(probe);
	probe_free(probe);
	return bytes;
}

START_TEST(the_defaults_take_under_64_mb_on_256_cpus)
{
	size_t bytes = memory_for(LARGE_MACHINE, DEFAULT_MAX_ENTRIES);

	ck_assert_uint_lt(bytes, 64000000);
	ck_assert_uint_gt(bytes, DEFAULT_MAX_ENTRIES * sizeof(struct row));
	ck_assert_uint_gt(bytes, memory_for(2, DEFAULT_MAX_ENTRIES));
}
END_TEST

START_TEST(memory_grows_no_faster_than_the_tables)
{
	size_t usual = memory_for(LARGE_MACHINE, DEFAULT_MAX_ENTRIES);
	size_t tenfold = memory_for(LARGE_MACHINE, 10 * DEFAULT_MAX_ENTRIES);

	ck_assert_uint_gt(tenfold, usual);
	ck_assert_uint_le(tenfold, 10 * usual);
}
END_TEST

void add_probe_tests(TCase *tests)
{
	tcase_add_test(tests, the_defaults_take_under_64_mb_on_256_cpus);
	tcase_add_test(tests, memory_grows_no_faster_than_the_tables);
}
