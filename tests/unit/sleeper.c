/* Kernels with ORC tables are covered by the live tests. These are stacks with frame pointers. */
#include "tests/unit/support.h"

#include "util/arch/x86/sleeper.h"
#include "util/symbol/kallsyms.h"

#define SP	 0xffffc90000010000
#define AT(word) (SP + UINT64_C(8) * (word))

/* A switch's frame, two calls, a fault in the kernel, one more call, and the user's registers. */
static const uint64_t whole[64] = {
	[5] = AT(8),	   [6] = IN_MUTEX_SLOW_PATH, [8] = AT(12),	[9] = IN_PIPE_LOCK,
	[12] = AT(14) + 1, [13] = IN_EXT4,	     [14 + 4] = AT(38), [14 + 16] = IN_PIPE_WRITE,
	[14 + 17] = 0x10,  [14 + 19] = AT(36),	     [38] = AT(40) + 1, [39] = IN_SYSCALL,
	[40 + 17] = 0x33,
};

static size_t unwind_words(struct sleepers *sleepers, const uint64_t *words, size_t nr,
			   uint64_t *frames, bool *truncated)
{
	return sleepers_unwind(sleepers, &(struct sleeper_copy){ words, nr, SP }, frames, 16,
			       truncated);
}

START_TEST(follows_frame_pointers_through_a_fault)
{
	static const uint64_t expected[] = { IN_MUTEX_SLOW_PATH, IN_PIPE_LOCK, IN_EXT4,
					     IN_PIPE_WRITE, IN_SYSCALL };
	struct ksyms *ksyms = small_kernel();
	struct sleepers *sleepers = sleepers_new(NULL, ksyms);
	uint64_t frames[16];
	bool truncated;

	/* Until one stack has been followed to its end, nothing shows that there are frame
	 * pointers. */
	ck_assert_uint_eq(unwind_words(sleepers, whole, 20, frames, &truncated), 0);
	ck_assert_uint_eq(unwind_words(sleepers, whole, 64, frames, &truncated), 5);
	ck_assert_mem_eq(frames, expected, sizeof(expected));
	ck_assert(!truncated);
	ck_assert_uint_eq(unwind_words(sleepers, whole, 20, frames, &truncated), 3);
	ck_assert(truncated);
	sleepers_free(sleepers);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(a_system_calls_entry_ends_the_walk)
{
	const uint64_t words[24] = { [5] = AT(8),   [6] = 0x1010,  [8] = AT(12), [9] = 0x1020,
				     [12] = AT(16), [13] = 0x1030, [16] = 0,	 [17] = 0x2010 };
	struct ksyms *ksyms = ksyms_new();
	struct sleepers *sleepers = sleepers_new(NULL, ksyms);
	uint64_t frames[16];
	bool truncated;

	kallsyms_parse(ksyms,
		       must_strdup("0000000000001000 T any\n"
				   "0000000000002000 T entry_SYSCALL_64_after_hwframe\n"),
		       false);
	ksyms_finish(ksyms);
	ck_assert_uint_eq(unwind_words(sleepers, words, 24, frames, &truncated), 4);
	ck_assert(!truncated);
	sleepers_free(sleepers);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(a_loop_or_a_stray_address_ends_the_walk)
{
	const uint64_t looping[16] = { [5] = AT(8), [6] = IN_EXT4, [8] = AT(8), [9] = IN_XFS };
	const uint64_t stray[16] = { [5] = AT(8), [6] = IN_EXT4, [8] = AT(12), [9] = IN_NOTHING };
	struct ksyms *ksyms = small_kernel();
	struct sleepers *sleepers = sleepers_new(NULL, ksyms);
	uint64_t frames[16];
	bool truncated;

	ck_assert_uint_eq(unwind_words(sleepers, whole, 64, frames, &truncated), 5);
	ck_assert_uint_eq(unwind_words(sleepers, looping, 16, frames, &truncated), 2);
	ck_assert(truncated);
	ck_assert_uint_eq(unwind_words(sleepers, stray, 16, frames, &truncated), 1);
	ck_assert(truncated);
	sleepers_free(sleepers);
	ksyms_free(ksyms);
}
END_TEST

void add_sleeper_tests(TCase *tests)
{
	tcase_add_test(tests, follows_frame_pointers_through_a_fault);
	tcase_add_test(tests, a_system_calls_entry_ends_the_walk);
	tcase_add_test(tests, a_loop_or_a_stray_address_ends_the_walk);
}
