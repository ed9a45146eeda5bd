#include "tests/unit/support.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/profile/fields.h"
#include "util/profile/types.h"
#include "util/reader/read.h"
#include "util/report/columns.h"

#define HEAP_LOCK 0xffff888000001000

static struct tally *tally;
static struct ksyms *ksyms;
static struct filters filters;
static struct rules rules;
static struct reader reader;
static struct profile *profile;
static struct cgroups *cgroups;

static void set_up(void)
{
	tally = tally_new(100);
	ksyms = small_kernel();
	reader = (struct reader){
		.filters = &filters, .rules = &rules, .stacks = true, .max_stack = 8, .ksyms = ksyms
	};
}

static void tear_down(void)
{
	profile_free(profile);
	filters_free(&filters);
	rules_free(&rules);
	cgroups_free(cgroups);
	ksyms_free(ksyms);
	tally_free(tally);
}

static const struct raw_stack *stack_of(const uint64_t *frames, size_t size, bool truncated)
{
	return store_stack(&tally->store, frames, (uint32_t)(size / sizeof(*frames)), truncated);
}

#define FRAMES(...)                                                       \
	(const uint64_t[])                                                \
	{                                                                 \
		IN_BPF_PROGRAM, IN_DISPATCHER, IN_MUTEX_LOCK, __VA_ARGS__ \
	}
#define STACK(...)     stack_of(FRAMES(__VA_ARGS__), sizeof(FRAMES(__VA_ARGS__)), false)
#define CUT_STACK(...) stack_of(FRAMES(__VA_ARGS__), sizeof(FRAMES(__VA_ARGS__)), true)

static const struct raw_task *task(int32_t tid, uint64_t start, const char *name)
{
	static uint64_t now;
	struct raw_task raw = { start, (uint32_t)tid, tid, tid / 10 * 10, ++now, "" };

	snprintf(raw.name, sizeof(raw.name), "%s", name);
	return store_task(&tally->store, &raw);
}

/* The type is a mutex unless the key says otherwise. */
static void wait_for(uint64_t ns, struct raw_key key)
{
	key.type = key.type ?: LOCK_MUTEX;
	figures_add_wait(tally_figures(tally, &key), ns, WAIT_ACQUIRED);
}

/* Reads the tally, and compares the rows in order, each as its names and its total. */
static void assert_rows(const char *list, const char *expected)
{
	struct keys keys = keys_of(list);
	struct reader by_keys = reader;
	char *rows = NULL;

	by_keys.keys = &keys;
	profile_free(profile);
	profile = reader_read(&by_keys, tally);
	profile_sort(profile, &(struct fields){ 0 });
	vec_for_each(entry, &profile->entries) {
		AUTO_FREE char *total = must_format("%" PRIu64, (*entry)->figures.total);

		for (size_t i = 0; i < keys.nr; i++)
			text_append(&rows, i ? " " : "; ", (*entry)->labels[keys.items[i]].name);
		text_append(&rows, " ", total);
	}
	assert_made_text(rows ?: must_strdup(""), expected);
}

static const struct entry *row(size_t index)
{
	return profile->entries.items[index];
}

static void assert_stack(size_t index, size_t part, const char *expected)
{
	assert_made_text(stack_cell(row(index)->stacks.items[part]->stack, " < "), expected);
}

static void add_three_waits(void)
{
	const struct raw_task *first = task(10, 1, "server"), *second = task(11, 2, "worker");

	wait_for(400, (struct raw_key){ first, first, STACK(IN_PIPE_IOCTL, IN_SYSCALL),
					.lock = HEAP_LOCK, .numbers.cgroup = 5 });
	wait_for(20, (struct raw_key){ second, first, STACK(IN_PIPE_IOCTL, IN_EXT4),
				       .lock = HEAP_LOCK, .numbers.cgroup = 5 });
	wait_for(1, (struct raw_key){ second, first, STACK(IN_PIPE_WRITE, IN_SYSCALL),
				      .lock = AT_TASKLIST_LOCK, .numbers.cgroup = 6,
				      .type = LOCK_RWLOCK_READ });
}

START_TEST(names_rows_by_each_key)
{
	add_three_waits();
	assert_rows("caller", "pipe_ioctl+0x32 420; pipe_write+0x20 1");
	assert_stack(0, 0, "pipe_ioctl+0x32 < do_syscall_64+0x40");
	assert_stack(0, 1, "pipe_ioctl+0x32 < sync_file+0x10 [ext4]");
	assert_rows("task", "server 400; worker 21");
	ck_assert(row(1)->tid == 11 && row(1)->pid == 10);
	ck_assert_str_eq(types_name(row(1)->types), "mixed");
	assert_rows("addr", "0xffff888000001000 420; tasklist_lock 1");
	ck_assert_uint_eq(row(1)->addr, AT_TASKLIST_LOCK);
	assert_rows("process", "server 421");
	ck_assert(row(0)->tid == NO_ID && row(0)->pid == 10);
	assert_rows("type", "mutex 420; rwlock:R 1");
	ck_assert_uint_eq(profile_lost_total(profile), 0);
}
END_TEST

static uint64_t cgroup_id(const char *path)
{
	struct stat directory;

	ck_assert_int_eq(stat(path, &directory), 0);
	return directory.st_ino;
}

START_TEST(a_cgroup_shows_its_path_or_else_its_id)
{
	reader.cgroups = cgroups = cgroups_at(".");
	ck_assert(mkdir("jobs", 0700) == 0 && mkdir("jobs/a", 0700) == 0);
	wait_for(300, (struct raw_key){ .numbers.cgroup = cgroup_id("jobs/a") });
	wait_for(20, (struct raw_key){ .numbers.cgroup = cgroup_id(".") });
	wait_for(1, (struct raw_key){ .numbers.cgroup = 0 });
	cgroups_scan(cgroups);
	cgroups_keep(cgroups, cgroup_id("jobs/a"));
	ck_assert_int_eq(rmdir("jobs/a"), 0);
	cgroups_scan(cgroups);
	assert_rows("cgroup", "/jobs/a 300; / 20; [cgroup 0] 1");
}
END_TEST

/* The names all pass through one buffer, and outlive the tally and the symbols. */
START_TEST(each_key_of_a_row_keeps_its_own_name)
{
	add_three_waits();
	assert_rows("task,caller,type,addr,process",
		    "server pipe_ioctl+0x32 mutex 0xffff888000001000 server 400; "
		    "worker pipe_ioctl+0x32 mutex 0xffff888000001000 server 20; "
		    "worker pipe_write+0x20 rwlock:R tasklist_lock server 1");
	tally_free(tally);
	tally = NULL;
	ksyms_clear(ksyms);
	ck_assert_str_eq(row(2)->labels[KEY_ADDR].name, "tasklist_lock");
	assert_stack(1, 0, "pipe_ioctl+0x32 < sync_file+0x10 [ext4]");
}
END_TEST

START_TEST(a_caller_is_split_by_type_and_module)
{
	wait_for(4, (struct raw_key){ .kernel_stack = STACK(IN_EXT4) });
	wait_for(3, (struct raw_key){ .kernel_stack = STACK(IN_XFS) });
	wait_for(2, (struct raw_key){ .kernel_stack = STACK(IN_XFS), .type = LOCK_SPINLOCK });
	assert_rows("caller", "sync_file+0x10 4; sync_file+0x10 3; sync_file+0x10 2");
	ck_assert_str_eq(row(1)->labels[KEY_CALLER].dso, "[xfs]");
	ck_assert(!profile_has_kernel_addresses(profile));
}
END_TEST

START_TEST(an_address_is_one_row_for_each_kind_of_lock)
{
	reader.stacks = false;
	wait_for(40, (struct raw_key){ .lock = 0x10, .type = LOCK_RWSEM_READ });
	wait_for(3, (struct raw_key){ .lock = 0x10, .type = LOCK_RWSEM_WRITE });
	wait_for(2, (struct raw_key){ .lock = 0x10, .type = LOCK_SPINLOCK });
	assert_rows("addr", "0x10 43; 0x10 2");
	ck_assert_str_eq(types_name(row(0)->types), "rwsem");
	ck_assert_uint_eq(profile_lost_total(profile), 0);
}
END_TEST

START_TEST(callers_without_symbols_are_addresses)
{
	add_three_waits();
	ksyms_clear(ksyms);
	assert_rows("caller", "0xffffffff81400032 420; 0xffffffff81400220 1");
	ck_assert(profile_has_kernel_addresses(profile));
}
END_TEST

START_TEST(tasks_are_told_apart_by_identity_not_name)
{
	wait_for(100, (struct raw_key){ .thread = task(11, 1, "worker") });
	wait_for(50, (struct raw_key){ .thread = task(12, 1, "worker") });
	wait_for(30, (struct raw_key){ .thread = task(12, 2, "worker") });
	wait_for(4, (struct raw_key){ .thread = task(13, 1, "sh") });
	wait_for(5, (struct raw_key){ .thread = task(13, 1, "\x1b[2J\xff") });
	assert_rows("task", "worker 100; worker 50; worker 30; \\x1b[2J\\xff 9");
}
END_TEST

START_TEST(waits_without_a_caller_are_kept_and_counted)
{
	wait_for(10, (struct raw_key){ 0 });
	wait_for(20, (struct raw_key){ .kernel_stack = CUT_STACK(IN_MUTEX_SLOW_PATH) });
	wait_for(1, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_IOCTL) });
	tally->lost[LOST_SLOT] = 5;
	tally->lost[LOST_MISSED_EVENTS] = 100;
	assert_rows("caller", "[no stack] 30; pipe_ioctl+0x32 1");
	ck_assert_uint_eq(profile->lost[LOST_STACK], 2);
	ck_assert_uint_eq(profile->lost[LOST_MISSED_EVENTS], 100);
	ck_assert_uint_eq(profile_lost_total(profile), 7);
}
END_TEST

START_TEST(overflow_is_a_row_that_no_task_can_join)
{
	tally->store.limit = 1;
	wait_for(100, (struct raw_key){ .thread = task(11, 1, "[other]"),
					.kernel_stack = STACK(IN_PIPE_IOCTL) });
	wait_for(10, (struct raw_key){ .lock = 1 });
	wait_for(20, (struct raw_key){ .lock = 2 });
	assert_rows("task", "[other] 100; [other] 30");
	assert_rows("caller,addr,type", "pipe_ioctl+0x32 0x0 mutex 100; [other] [other] mutex 30");
	ck_assert_uint_eq(profile->lost[LOST_TABLE], 2);
	ck_assert_uint_eq(profile_lost_total(profile), 2);
}
END_TEST

START_TEST(skipped_frames_count_as_the_lock)
{
	strings_add(&filters.skip_frames, "*_lock");
	rules_add_frames(&rules, RULE_SKIP, &filters.skip_frames);
	wait_for(300, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_LOCK, IN_PIPE_WRITE) });
	wait_for(20, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_IOCTL, IN_PIPE_LOCK) });
	wait_for(1, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_LOCK, IN_SPIN_LOCK) });
	assert_rows("caller", "pipe_write+0x20 300; pipe_ioctl+0x32 20; [no stack] 1");
	assert_stack(1, 0, "pipe_ioctl+0x32 < pipe_lock+0x10");
}
END_TEST

START_TEST(stack_filters_see_the_frames_of_the_lock)
{
	add_three_waits();
	strings_add(&filters.functions, "mutex_lock");
	assert_rows("caller", "pipe_ioctl+0x32 420; pipe_write+0x20 1");
	ck_assert_pstr_eq(profile->entries.items[0]->via, "mutex_lock");
	strings_add(&filters.excluded, "pipe_write");
	assert_rows("caller", "pipe_ioctl+0x32 420");
	strings_add(&filters.excluded, "mutex_lock");
	assert_rows("caller", "");
}
END_TEST

START_TEST(rules_judge_a_sleep_in_the_kernel)
{
	struct raw_key sleep = { .kernel_stack = STACK(IN_PIPE_LOCK, IN_PIPE_WRITE) };
	AUTO_STRINGS locks = { 0 }, idlers = { 0 };

	sleep.type = LOCK_SLEEP;
	sleep.verdict = SLEPT_UNSURE;
	figures_add_wait(tally_figures(tally, &sleep), 50, WAIT_ACQUIRED);
	assert_rows("caller", "");
	ck_assert_uint_eq(profile->unsure.nr, 1);
	strings_add(&idlers, "pipe_write");
	rules_add_frames(&rules, RULE_IDLE, &idlers);
	assert_rows("caller", "");
	ck_assert(!profile->unsure.nr && profile->meta.idle.total == 50);
	strings_add(&locks, "pipe_l*");
	rules_add_frames(&rules, RULE_LOCK, &locks);
	assert_rows("caller", "pipe_write+0x20 50");
}
END_TEST

START_TEST(the_stack_filter_works_with_any_key)
{
	add_three_waits();
	strings_add(&filters.functions, "bpf_trace");
	assert_rows("caller", "");
	strings_add(&filters.functions, "syscall");
	assert_rows("caller", "pipe_ioctl+0x32 400; pipe_write+0x20 1");
	assert_rows("task", "server 400; worker 1");
	assert_rows("addr", "0xffff888000001000 400; tasklist_lock 1");
	wait_for(7, (struct raw_key){ 0 });
	assert_rows("caller", "pipe_ioctl+0x32 400; [no stack] 7; pipe_write+0x20 1");
}
END_TEST

START_TEST(max_stack_counts_from_the_caller)
{
	reader.max_stack = 2;
	wait_for(5, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_IOCTL, IN_SYSCALL, IN_EXT4) });
	wait_for(4, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_IOCTL, IN_SYSCALL, IN_XFS) });
	wait_for(6, (struct raw_key){ .kernel_stack = STACK(IN_PIPE_IOCTL, IN_SYSCALL) });
	wait_for(1, (struct raw_key){ .kernel_stack = CUT_STACK(IN_PIPE_IOCTL) });
	assert_rows("caller", "pipe_ioctl+0x32 16");
	ck_assert_uint_eq(row(0)->stacks.nr, 3);
	assert_stack(0, 0, "pipe_ioctl+0x32 < do_syscall_64+0x40 < [truncated]");
	assert_stack(0, 1, "pipe_ioctl+0x32 < do_syscall_64+0x40");
	assert_stack(0, 2, "pipe_ioctl+0x32 < [truncated]");
}
END_TEST

void add_reader_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, names_rows_by_each_key);
	tcase_add_test(tests, a_cgroup_shows_its_path_or_else_its_id);
	tcase_add_test(tests, each_key_of_a_row_keeps_its_own_name);
	tcase_add_test(tests, a_caller_is_split_by_type_and_module);
	tcase_add_test(tests, an_address_is_one_row_for_each_kind_of_lock);
	tcase_add_test(tests, callers_without_symbols_are_addresses);
	tcase_add_test(tests, tasks_are_told_apart_by_identity_not_name);
	tcase_add_test(tests, waits_without_a_caller_are_kept_and_counted);
	tcase_add_test(tests, overflow_is_a_row_that_no_task_can_join);
	tcase_add_test(tests, skipped_frames_count_as_the_lock);
	tcase_add_test(tests, the_stack_filter_works_with_any_key);
	tcase_add_test(tests, stack_filters_see_the_frames_of_the_lock);
	tcase_add_test(tests, rules_judge_a_sleep_in_the_kernel);
	tcase_add_test(tests, max_stack_counts_from_the_caller);
}
