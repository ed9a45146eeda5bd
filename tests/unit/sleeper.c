/* Kernels with ORC tables are covered by the live tests. These are stacks with frame pointers. */
#include "tests/unit/support.h"

#include "bpf/abi/sleeps.h"
#include "util/arch/ports.h"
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
	return arch_named("x86_64")->unwind_sleeper(
		sleepers, &(struct sleeper_copy){ words, nr, SP, 0 }, frames, 16, truncated);
}

START_TEST(follows_frame_pointers_through_a_fault)
{
	static const uint64_t expected[] = { IN_MUTEX_SLOW_PATH, IN_PIPE_LOCK, IN_EXT4,
					     IN_PIPE_WRITE, IN_SYSCALL };
	struct ksyms *ksyms = small_kernel();
	struct sleepers *sleepers = &(struct sleepers){ .ksyms = ksyms };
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
	struct sleepers *sleepers = &(struct sleepers){ .ksyms = ksyms };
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
	struct sleepers *sleepers = &(struct sleepers){ .ksyms = ksyms };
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

#define TEXT	       0xffff800080000000
#define SIGNED(offset) (0x3ab5800080000000 + (offset))

/* Two calls, a fault in the kernel, one more call, and a system call. Linux 6.13 emptied the
 * fault's record. */
START_TEST(follows_signed_return_addresses_through_a_fault_on_arm64)
{
	static const uint64_t expected[] = { TEXT + 0x110,  TEXT + 0x1010, TEXT + 0x2010,
					     TEXT + 0x3000, TEXT + 0x1020, TEXT + 0x4010 };
	uint64_t words[40] = { [2] = AT(4), SIGNED(0x110),  AT(6),	   SIGNED(0x1010),
			       AT(20),	    SIGNED(0x2010), [24] = AT(26), SIGNED(0x1020),
			       AT(36),	    SIGNED(0x4010) };
	struct sleeper_copy copy = { words, ARRAY_SIZE(words), SP, AT(2) };
	const struct arch *arch = arch_named("aarch64");
	struct ksyms *ksyms = ksyms_new();
	struct sleepers sleepers = { .ksyms = ksyms };
	uint64_t frames[16];
	bool truncated;

	words[_i ? 12 : 20] = AT(24);
	words[_i ? 15 : 21] = TEXT + 0x3000;
	kallsyms_parse(
		ksyms,
		must_strdup("ffff800080000100 T __sched_text_start\nffff800080000100 T __schedule\n"
			    "ffff800080001000 T any\nffff800080002000 T el1h_64_sync\n"
			    "ffff800080003000 T faulting\nffff800080004000 T el0t_64_sync\n"),
		false);
	ksyms_finish(ksyms);
	ck_assert_uint_eq(arch->unwind_sleeper(&sleepers, &copy, frames, 16, &truncated), 6);
	ck_assert_mem_eq(frames, expected, sizeof(expected));
	ck_assert(!truncated);
	copy.nr = 25;
	ck_assert(arch->unwind_sleeper(&sleepers, &copy, frames, 16, &truncated) == 4 && truncated);
	words[4] = AT(2);
	ck_assert(arch->unwind_sleeper(&sleepers, &copy, frames, 16, &truncated) == 2 && truncated);
	ksyms_free(ksyms);
}
END_TEST

/* Addresses from real boots. A device is mapped just after the first stacks. */
START_TEST(plain_memory_has_the_kernel_s_data_and_no_device)
{
	static const struct {
		const char *arch;
		struct kernel_places places;
		uint64_t module, device;
	} boots[] = {
		{ "x86_64",
		  { 0xffff888003a40000, 0xffffc90000200000, 0xffffffff810b0000, 0 },
		  0xffffffffc0404000,
		  0xffffc90000035000 },
		{ "aarch64",
		  { 0xffff5e3a03a40000, 0xffff800008200000, 0xffffb9a2c00b0000, 0 },
		  0xffffb9a27e404000,
		  0xffff800008035000 },
		{ "aarch64",
		  { 0xffff000003a40000, 0xffff80000a200000, 0xffff8000080b0000,
		    0xffff80000a0f0000 },
		  0xffff800000c04000,
		  0xffff80000a135000 },
	};
	const struct kernel_places *places = &boots[_i].places;
	struct code_range ranges[PLAIN_RANGES] = { 0 };

	arch_named(boots[_i].arch)->find_plain_memory(places, ranges);
	ck_assert(is_plain_memory(ranges, places->task + 1024 * MIB));
	ck_assert(is_plain_memory(ranges, places->function + 28 * MIB));
	ck_assert(is_plain_memory(ranges, boots[_i].module));
	ck_assert(!is_plain_memory(ranges, boots[_i].device));
	ck_assert(!is_plain_memory(ranges, places->stack) &&
		  !is_plain_memory(ranges, 0x7f0000000000));
}
END_TEST

void add_sleeper_tests(TCase *tests)
{
	tcase_add_loop_test(tests, follows_signed_return_addresses_through_a_fault_on_arm64, 0, 2);
	tcase_add_loop_test(tests, plain_memory_has_the_kernel_s_data_and_no_device, 0, 3);
	tcase_add_test(tests, follows_frame_pointers_through_a_fault);
	tcase_add_test(tests, a_system_calls_entry_ends_the_walk);
	tcase_add_test(tests, a_loop_or_a_stray_address_ends_the_walk);
}
