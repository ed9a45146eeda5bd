/* Reading kallsyms, and looking addresses up in it. */
#include "tests/unit/support.h"

#include <errno.h>
#include <inttypes.h>

#include "util/symbol/kallsyms.h"

static const char *function_at(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbol = ksyms_function_at(ksyms, address);

	return symbol ? symbol->name : "none";
}

static const char *variable_at(const struct ksyms *ksyms, uint64_t address)
{
	const struct ksym *symbol = ksyms_variable_at(ksyms, address);

	return symbol ? symbol->name : "none";
}

static void update_modules(struct ksyms *ksyms, const char *kallsyms)
{
	struct ksyms *later = ksyms_new();

	kallsyms_parse(later, must_strdup(kallsyms), true);
	ksyms_update_modules(ksyms, later);
}

START_TEST(hidden_addresses_give_an_empty_table)
{
	struct ksyms *ksyms = ksyms_new();
	struct kallsyms_summary summary = kallsyms_parse(
		ksyms, must_strdup("0000000000000000 T _stext\n0000000000000000 t f\t[m]\n"),
		false);

	ck_assert(summary.symbols == 2 && !summary.bad_line);
	ck_assert(ksyms_empty(ksyms));
	ck_assert_str_eq(ksyms_finish(ksyms), "__sched_text_start");
	ck_assert_str_eq(function_at(ksyms, IN_PIPE_IOCTL), "none");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(names_the_section_marker_that_is_missing)
{
	struct ksyms *ksyms = ksyms_of("1000 T __sched_text_start\n2000 T __sched_text_end\n"
				       "3000 T __lock_text_start\n");

	ck_assert_str_eq(ksyms_finish(ksyms), "__lock_text_end");
	ck_assert(!ksyms_is_lock_code(ksyms, 0x3010));
	ksyms_free(ksyms);
	ksyms = small_kernel();
	ck_assert_ptr_null(ksyms_finish(ksyms));
	ksyms_free(ksyms);
}
END_TEST

START_TEST(a_modules_own_copy_of_a_lock_function_is_lock_code)
{
	struct ksyms *ksyms = ksyms_of("1000 t percpu_down_read_internal.constprop.0\t[ext4]\n"
				       "1100 t start_write\t[ext4]\n1200 t last\t[ext4]\n");

	ksyms_finish(ksyms);
	ck_assert(ksyms_is_lock_code(ksyms, 0x1010));
	ck_assert(!ksyms_is_lock_code(ksyms, 0x1110));
	ksyms_free(ksyms);
}
END_TEST

/* With a second tracer, and on arm64 always, these stand between a tracepoint and its handler. */
START_TEST(the_iterator_of_each_tracepoint_in_use_is_tracing_code)
{
	static const char *const events[] = { "contention_begin",  "contention_end",
					      "contended_release", "mmap_lock_released",
					      "sched_switch",	   "sched_waking" };

	array_for_each(event, events) {
		AUTO_FREE char *name = must_format("__traceiter_%s", *event);

		ck_assert_msg(ksym_is_tracing_code(&(struct ksym){ .name = name }), "%s", name);
	}
}
END_TEST

START_TEST(reports_the_first_bad_line)
{
	static const char *const bad[] = { "xyz T f", "1000 T", "1000 TT f", "1000 T f g", "1000" };
	struct ksyms *ksyms = ksyms_new();
	struct kallsyms_summary summary;

	array_for_each(line, bad) {
		summary =
			kallsyms_parse(ksyms, must_format("1000 T f\n\n%s\nworse\n", *line), false);
		ck_assert(summary.symbols == 1 && summary.bad_line == 3);
	}
	ck_assert_int_eq(kallsyms_read(ksyms, "absent", false, &summary), ENOENT);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(reads_a_copy_made_on_windows)
{
	struct ksyms *ksyms = ksyms_of("\xef\xbb\xbf"
				       "1000 T first\r\n2000 t second\t[m]\r\n3000 t last");

	ck_assert_str_eq(function_at(ksyms, 0x1000), "first");
	ck_assert_str_eq(ksyms_function_at(ksyms, 0x2000)->module, "[m]");
	ck_assert_str_eq(function_at(ksyms, 0x3000), "last");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(aliases_get_one_name_in_any_order)
{
	static const char *const aliases[] = { "T _stext", "t a", "W b", "T __x64_sys_call",
					       "T sys_call" };

	for (size_t first = 0; first < ARRAY_SIZE(aliases); first++) {
		struct ksyms *ksyms = ksyms_new();

		for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
			kallsyms_parse(
				ksyms,
				must_format("1000 %s", aliases[(first + i) % ARRAY_SIZE(aliases)]),
				false);
		ksyms_finish(ksyms);
		ck_assert_str_eq(function_at(ksyms, 0x1010), "sys_call");
		ksyms_free(ksyms);
	}
}
END_TEST

START_TEST(the_order_of_the_lines_does_not_matter)
{
	static const char *const lines[] = { "1000 T first", "2000 t alias", "2000 T second",
					     "3000 T third", "4000 T _etext" };
	enum {
		NR = ARRAY_SIZE(lines),
		ORDERS = 5 * 4 * 3 * 2
	};

	for (size_t order = 0; order < ORDERS; order++) {
		struct ksyms *ksyms = ksyms_new();
		const char *left[NR];

		memcpy(left, lines, sizeof(left));
		for (size_t nr = NR, choice = order; nr; choice /= nr--) {
			kallsyms_parse(ksyms, must_strdup(left[choice % nr]), false);
			left[choice % nr] = left[nr - 1];
		}
		ksyms_finish(ksyms);
		ck_assert_str_eq(function_at(ksyms, 0x1fff), "first");
		ck_assert_str_eq(function_at(ksyms, 0x2000), "second");
		ck_assert_str_eq(function_at(ksyms, 0x3fff), "third");
		ksyms_free(ksyms);
	}
}
END_TEST

START_TEST(a_function_ends_at_the_next_symbol)
{
	struct ksyms *ksyms = ksyms_of("1000 T big\n1010 t .Llabel\n1020 A absolute\n"
				       "4ff0 t __pfx_next\n5000 t next\n5100 T _etext\n");

	ck_assert_str_eq(function_at(ksyms, 0xfff), "none");
	ck_assert_str_eq(function_at(ksyms, 0x4fef), "big");
	ck_assert_str_eq(function_at(ksyms, 0x4ff0), "none");
	ck_assert_str_eq(function_at(ksyms, 0x50ff), "next");
	ck_assert_str_eq(function_at(ksyms, 0x5100), "none");
	ck_assert_str_eq(function_at(ksyms, UINT64_MAX), "none");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(reads_lines_across_pieces_of_a_file)
{
	const unsigned int count = 20000;
	struct ksyms *ksyms = ksyms_new();
	struct kallsyms_summary summary;
	FILE *file = fopen("kallsyms", "w");

	ck_assert_ptr_nonnull(file);
	for (unsigned int i = 1; i <= count; i++)
		fprintf(file, "%x t __cfi_f%u\n%x t f%u\n", i * 64 - 16, i, i * 64, i);
	fprintf(file, "%0100000d t too_long\n", 1);
	ck_assert_int_eq(fclose(file), 0);
	ck_assert_int_eq(kallsyms_read(ksyms, "kallsyms", false, &summary), 0);
	ck_assert_uint_eq(summary.symbols, 2UL * count);
	ck_assert_uint_eq(summary.bad_line, 2UL * count + 1);
	/* Only the first padding has no function before it to end. */
	ck_assert_uint_eq(ksyms->symbols.nr, count + 1);
	ksyms_finish(ksyms);
	for (uint64_t i = 1; i < count; i++) {
		AUTO_FREE char *name = must_format("f%" PRIu64, i);

		ck_assert(strcmp(function_at(ksyms, i * 64 + 47), name) == 0 &&
			  !ksyms_function_at(ksyms, i * 64 + 48));
	}
	ksyms_free(ksyms);
}
END_TEST

START_TEST(an_update_that_adds_nothing_keeps_nothing)
{
	struct ksyms *ksyms = ksyms_of("1000 T f\n2000 t g\t[m]\n");
	size_t blocks = ksyms->storage.nr, spare = ksyms->spare_bytes;

	update_modules(ksyms, "1000 T f\n2000 t g\t[m]\n");
	ck_assert(ksyms->storage.nr == blocks && ksyms->spare_bytes == spare);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(functions_named_like_markers_keep_their_names)
{
	struct ksyms *ksyms =
		ksyms_of("1000 T __start_tty\n1100 t __stop_tx\n1200 t __end_swap_bio_read\n"
			 "1300 t __sb_start\n1400 T __end_entry\n1400 t a_longer_function\n"
			 "1500 T __entry_text_end\n2000 D __start_rodata\n");

	ck_assert_str_eq(function_at(ksyms, 0x1010), "__start_tty");
	ck_assert_str_eq(function_at(ksyms, 0x1110), "__stop_tx");
	ck_assert_str_eq(function_at(ksyms, 0x1210), "__end_swap_bio_read");
	ck_assert_str_eq(function_at(ksyms, 0x1310), "__sb_start");
	ck_assert_str_eq(function_at(ksyms, 0x1410), "a_longer_function");
	ck_assert_str_eq(function_at(ksyms, 0x1510), "none");
	ck_assert_str_eq(variable_at(ksyms, 0x2000), "none");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(the_last_function_of_a_module_ends_with_its_page)
{
	struct ksyms *ksyms = small_kernel();

	ck_assert_str_eq(function_at(ksyms, 0xffffffffc0100fff), "sync_file");
	ck_assert_str_eq(function_at(ksyms, 0xffffffffc0101000), "none");
	ck_assert_str_eq(function_at(ksyms, 0xffffffffc0201000), "none");
	ck_assert_str_eq(function_at(ksyms, IN_BPF_PROGRAM), "none");
	ck_assert_uint_eq(ksyms_address_of(ksyms, "sync_file", "[xfs]"), 0xffffffffc0200000);
	ck_assert_uint_eq(ksyms_address_of(ksyms, "sync_file", NULL), 0);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(a_variable_is_named_only_at_its_start)
{
	struct ksyms *ksyms = small_kernel();

	ck_assert_str_eq(variable_at(ksyms, AT_TASKLIST_LOCK), "tasklist_lock");
	ck_assert_str_eq(variable_at(ksyms, AT_TASKLIST_LOCK + 8), "none");
	ck_assert_str_eq(variable_at(ksyms, 0xffffffff81400000), "none");
	ck_assert_str_eq(function_at(ksyms, AT_TASKLIST_LOCK), "none");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(an_address_that_changed_modules_has_no_name)
{
	struct ksyms *ksyms =
		ksyms_of("1000 T kernel\n10000 t stays\t[a]\n20000 t goes\t[b]\n"
			 "30000 t old\t[c]\n30100 t old_too\t[c]\n31000 d old_lock\t[c]\n");

	for (int reading = 0; reading < 2; reading++) {
		update_modules(ksyms,
			       "1000 T kernel\n10000 t stays\t[a]\n30000 t new\t[d]\n"
			       "30080 t new_too\t[d]\n31000 d new_lock\t[d]\n8000 t comes\t[e]\n");
		ck_assert_str_eq(function_at(ksyms, 0x1010), "kernel");
		ck_assert_str_eq(function_at(ksyms, 0x8010), "comes");
		ck_assert_str_eq(function_at(ksyms, 0x10010), "stays");
		ck_assert_str_eq(function_at(ksyms, 0x20010), "goes");
		for (uint64_t address = 0x30000; address < 0x31000; address += 0x40)
			ck_assert_str_eq(function_at(ksyms, address), "none");
		ck_assert_str_eq(variable_at(ksyms, 0x31000), "none");
	}
	ksyms_free(ksyms);
}
END_TEST

START_TEST(relocation_moves_the_kernel_and_drops_modules)
{
	struct ksyms *ksyms = ksyms_new();

	kallsyms_parse(ksyms, must_strdup("501000 T f\n501100 T g\n900000 t h\t[m]\n"), false);
	ksyms_relocate(ksyms, -UINT64_C(0x200000));
	ksyms_finish(ksyms);
	ck_assert_str_eq(function_at(ksyms, 0x3010ff), "f");
	ck_assert_str_eq(function_at(ksyms, 0x501000), "none");
	ck_assert_uint_eq(ksyms->symbols.nr, 2);
	ksyms_free(ksyms);
}
END_TEST

START_TEST(data_that_is_listed_as_code_is_data)
{
	struct ksyms *ksyms = ksyms_of("1000 T first\n2000 T _sdata\n2040 T tasklist_lock\n"
				       "2080 t pidmap_lock\n3000 T _edata\n4000 t init_code\n");

	ck_assert_str_eq(variable_at(ksyms, 0x2040), "tasklist_lock");
	ck_assert_str_eq(variable_at(ksyms, 0x2080), "pidmap_lock");
	ck_assert_str_eq(function_at(ksyms, 0x2041), "none");
	ck_assert_str_eq(function_at(ksyms, 0x1001), "first");
	ck_assert_str_eq(function_at(ksyms, 0x4001), "init_code");
	ksyms_free(ksyms);
}
END_TEST

void add_ksyms_tests(TCase *tests)
{
	tcase_add_test(tests, data_that_is_listed_as_code_is_data);
	tcase_add_test(tests, hidden_addresses_give_an_empty_table);
	tcase_add_test(tests, names_the_section_marker_that_is_missing);
	tcase_add_test(tests, a_modules_own_copy_of_a_lock_function_is_lock_code);
	tcase_add_test(tests, the_iterator_of_each_tracepoint_in_use_is_tracing_code);
	tcase_add_test(tests, reports_the_first_bad_line);
	tcase_add_test(tests, reads_a_copy_made_on_windows);
	tcase_add_test(tests, aliases_get_one_name_in_any_order);
	tcase_add_test(tests, the_order_of_the_lines_does_not_matter);
	tcase_add_test(tests, a_function_ends_at_the_next_symbol);
	tcase_add_test(tests, reads_lines_across_pieces_of_a_file);
	tcase_add_test(tests, an_update_that_adds_nothing_keeps_nothing);
	tcase_add_test(tests, functions_named_like_markers_keep_their_names);
	tcase_add_test(tests, the_last_function_of_a_module_ends_with_its_page);
	tcase_add_test(tests, a_variable_is_named_only_at_its_start);
	tcase_add_test(tests, an_address_that_changed_modules_has_no_name);
	tcase_add_test(tests, relocation_moves_the_kernel_and_drops_modules);
}
