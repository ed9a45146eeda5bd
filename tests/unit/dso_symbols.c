/* Names from symbol tables, debug files, the vDSO and JIT maps. */
#include "tests/unit/dso_support.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/symbol/dso/demangle.h"

START_TEST(a_stripped_function_does_not_take_its_neighbours_name)
{
	struct dsos *dsos = dsos_new();
	struct dso_symbol symbol;
	uint64_t first, hidden, last;
	struct dso *dso;

	build_sample("full.so", "-shared -fPIC");
	shell("strip -o lib.so full.so");
	first = nm_address("full.so", "first");
	hidden = nm_address("full.so", "hidden");
	last = nm_address("full.so", "last");
	ck_assert(first < hidden && hidden < last);
	dso = dso_of(dsos, "lib.so");
	symbol = dso_function_at(dso, first + 4);
	ck_assert_pstr_eq(symbol.name, "first");
	ck_assert(symbol.address == first && symbol.size == hidden - first);
	symbol = dso_function_at(dso, hidden);
	ck_assert(!symbol.name && !symbol.address && !symbol.size);
	ck_assert_str_eq(name_at(dso, last), "last");
	ck_assert_uint_eq(dso_function_start(dso, last - 1), hidden);
	ck_assert_uint_eq(dso_function_start(dso, nm_address("full.so", "table")), 0);
	ck_assert_str_eq(name_at(dso_of(dsos, "full.so"), hidden), "hidden");
	dsos_free(dsos);
}
END_TEST

START_TEST(a_function_with_no_size_reaches_only_as_far_as_is_sure)
{
	struct dsos *dsos = dsos_new();
	struct dso *full, *without_hidden;
	uint64_t bare;

	write_text(
		"lib.s",
		".globl _bare, sized; .type _bare, @function; .type sized, @function\n"
		".type hidden, @function; .type other, @function\n"
		"_bare: .fill 8; hidden: .cfi_startproc; .fill 8; .cfi_endproc; .size hidden, 8\n"
		"sized: .fill 4; .type _inner, @function; _inner: .fill 4; .size sized, 8\n"
		".fill 8; other: .fill 8; .size other, 8\n");
	shell("cc -shared -nostdlib -o full.so lib.s && strip -x -o global.so full.so && "
	      "strip -N hidden -o less.so full.so");
	bare = nm_address("full.so", "_bare");
	full = dso_of(dsos, "full.so");
	without_hidden = dso_of(dsos, "less.so");
	ck_assert_str_eq(name_at(full, bare + 7), "_bare");
	ck_assert_str_eq(name_at(full, bare + 8), "hidden");
	ck_assert_str_eq(name_at(full, bare + 21), "sized");
	ck_assert_str_eq(name_at(full, bare + 24), "none");
	ck_assert_str_eq(name_at(without_hidden, bare + 8), "none");
	ck_assert_str_eq(name_at(dso_of(dsos, "global.so"), bare + 7), "none");
	dsos_free(dsos);
}
END_TEST

START_TEST(offsets_and_variables_of_executables)
{
	struct dsos *dsos = dsos_new();
	uint64_t address, table;
	struct dso *dso;
	char magic[4];

	build_sample("program", _i ? "-no-pie" : "-fPIE -pie");
	dso = dso_of(dsos, "program");
	ck_assert(dso_address_of_offset(dso, 0, &address));
	ck_assert_int_eq(address != 0, _i);
	ck_assert(dso_read(dso, address, magic, sizeof(magic)));
	ck_assert_mem_eq(magic, "\177ELF", sizeof(magic));
	ck_assert(!dso_address_of_offset(dso, dso_size(dso) - 1, &address));
	table = nm_address("program", "table");
	ck_assert(dso_has_address(dso, table + 255) && !dso_has_address(dso, table + 4096));
	ck_assert(!dso_read(dso, table, magic, 1));
	ck_assert_pstr_eq(dso_variable_at(dso, table + 255).name, "table");
	ck_assert_ptr_null(dso_variable_at(dso, table + 256).name);
	ck_assert_str_eq(name_at(dso, table), "none");
	ck_assert_ptr_null(dso_variable_at(dso, nm_address("program", "first")).name);
	dsos_free(dsos);
}
END_TEST

static void list_takes(struct dso_symbol symbol, void *list)
{
	if (strstr(symbol.name, "take"))
		text_append(list, " ", symbol.name);
}

START_TEST(the_public_alias_wins_without_its_version)
{
	struct dsos *dsos = dsos_new();
	char *list = NULL;
	struct dso *dso;

	write_text("versions", "V1 { global: take_lock; __take; local: *; };");
	write_text("lib.c",
		   "void ___take(void) {}\n"
		   "#define ALIAS(name) void name(void) __attribute__((alias(\"___take\")));\n"
		   "ALIAS(__take) ALIAS(__GI_take) ALIAS(take)\n"
		   "__asm__(\".symver ___take, take_lock@@V1\");\n");
	shell("cc -shared -fPIC -Wl,--version-script=versions -o lib.so lib.c");
	dso = dso_of(dsos, "lib.so");
	ck_assert_str_eq(name_at(dso, nm_address("lib.so", "take")), "take_lock");
	dso_for_each_function(dso, list_takes, &list);
	assert_made_text(list, "__GI_take ___take take __take take_lock");
	dsos_free(dsos);
}
END_TEST

static void assert_hidden_is(uint64_t hidden, const char *expected)
{
	struct source_line lines[MAX_SOURCE_LINES];
	struct dsos *dsos = dsos_new();
	struct dso *dso = dso_of(dsos, "lib.so");

	ck_assert_str_eq(name_at(dso, hidden), expected);
	ck_assert_uint_eq(dso_source_lines(dso, hidden, lines), strcmp(expected, "none") != 0);
	dsos_free(dsos);
}

START_TEST(a_debug_link_is_checked_by_build_id_or_crc)
{
	const char *id = _i ? "-Wl,--build-id=none" : "";
	AUTO_FREE char *right = must_format("-shared -fPIC -g %s", id);
	AUTO_FREE char *wrong = must_format("%s -Dhidden=forged", right);
	uint64_t hidden;

	build_sample("lib.so", right);
	build_sample("wrong.so", wrong);
	hidden = nm_address("lib.so", "hidden");
	shell("objcopy --only-keep-debug --compress-debug-sections lib.so lib.debug && "
	      "strip lib.so && objcopy --add-gnu-debuglink=lib.debug lib.so");
	assert_hidden_is(hidden, "hidden");
	shell("mv lib.debug right && objcopy --only-keep-debug wrong.so lib.debug");
	assert_hidden_is(hidden, "none");
	shell("rm lib.debug && mkfifo lib.debug && mkdir .debug && mv right .debug/lib.debug");
	assert_hidden_is(hidden, "hidden");
}
END_TEST

START_TEST(demangles_without_parameters_or_hashes)
{
	static const char *const names[][2] = {
		{ "_ZNSt5mutex4lockEv", "std::mutex::lock" },
		{ "_ZNK5Cache3getIiEET_RKS1_", "Cache::get<int>" },
		{ "_ZN5Cache3putEi.isra.0", "Cache::put" },
		{ "_ZN5Cache3putEi.cold", "Cache::put.cold" },
		{ "_ZN3app10cache_lockE", "app::cache_lock" },
		{ "_ZN3std4sync5mutex14Mutex$LT$T$GT$4lock17h0123456789abcdefE",
		  "std::sync::mutex::Mutex<T>::lock" },
		{ "_ZN3app4work17h0123456789abcdefE.llvm.123", "app::work" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_RNvC0_3foo", "::foo" },
		{ "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1c", NULL },
		{ "main", NULL },
		{ "_Z", NULL },
		{ "_Run", NULL },
	};

	array_for_each(pair, names) {
		AUTO_FREE char *name = demangle((*pair)[0]);

		ck_assert_pstr_eq(name, (*pair)[1]);
	}
}
END_TEST

START_TEST(a_name_that_doubles_at_each_step_stays_mangled)
{
	AUTO_FREE char *name = must_strdup("_Z1fI1AIiiE");

	for (const char *step = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++) {
		AUTO_FREE char *pair = must_format("S0_IS%c_S%c_E", *step, *step);
		AUTO_FREE char *whole = must_format("%sEvv", name);
		AUTO_FREE char *demangled = demangle(whole);

		ck_assert(*step > '5' || demangled);
		ck_assert(*step < 'F' || !demangled);
		text_append(&name, "", pair);
	}
}
END_TEST

static void find_clock(struct dso_symbol symbol, void *address)
{
	if (text_ends_with(symbol.name, "clock_gettime"))
		*(uint64_t *)address = symbol.address;
}

START_TEST(the_vdso_has_names)
{
	struct dsos *dsos = dsos_new();
	struct dso *vdso = dsos_vdso(dsos);
	uint64_t address = 0;

	ck_assert_ptr_eq(dsos_vdso(dsos), vdso);
	ck_assert_str_eq(dso_path(vdso), "[vdso]");
	dso_for_each_function(vdso, find_clock, &address);
	ck_assert(address && dso_has_address(vdso, address) && address < dso_size(vdso));
	ck_assert(text_ends_with(name_at(vdso, address), "clock_gettime"));
	dsos_free(dsos);
}
END_TEST

START_TEST(later_lines_of_a_jit_map_override_earlier)
{
	AUTO_FREE char *path = must_format("/tmp/perf-%d.map", getpid());
	struct dsos *dsos = dsos_new();
	uint64_t address;
	struct dso *dso;

	write_text(path,
		   "1000 100 old code\nnonsense\n\n1010 10 new \r\n0x2000 0x10 JS:*f a.js:1\n30");
	dso = dsos_jit_map(dsos, getpid());
	ck_assert(dso && dso_is_jit_map(dso) && dsos_jit_map(dsos, getpid()) == dso);
	ck_assert_str_eq(dso_path(dso), path);
	ck_assert_str_eq(name_at(dso, 0x3000), "none");
	shell("echo '00 8 late' >> %s && rm %s", path, path);
	ck_assert(dso_address_of_offset(dso, 0x1234, &address) && address == 0x1234);
	ck_assert_str_eq(name_at(dso, 0x100f), "old code");
	ck_assert_str_eq(name_at(dso, 0x1010), "new");
	ck_assert_str_eq(name_at(dso, 0x1020), "old code");
	ck_assert_str_eq(name_at(dso, 0x1100), "none");
	ck_assert_str_eq(name_at(dso, 0x200f), "JS:*f a.js:1");
	for (int i = 0; i < 1000 && !dso_function_at(dso, 0x3000).name; i++)
		usleep(10000);
	ck_assert_str_eq(name_at(dso, 0x3000), "late");
	dsos_free(dsos);
}
END_TEST

START_TEST(a_planted_jit_map_is_refused)
{
	AUTO_FREE char *path = must_format("/tmp/perf-%d.map", getpid());
	struct dsos *dsos = dsos_new();

	ck_assert_ptr_null(dsos_jit_map(dsos, getpid()));
	write_text("target", "1000 10 secret\n");
	ck_assert_int_eq(symlink(mapping_of("target").path, path), 0);
	ck_assert_ptr_null(dsos_jit_map(dsos, getpid()));
	shell("rm %s && mkfifo %s", path, path);
	ck_assert_ptr_null(dsos_jit_map(dsos, getpid()));
	shell("rm %s && cp target %s", path, path);
	ck_assert_ptr_nonnull(dsos_jit_map(dsos, getpid()));
	/* Only root can give a file away. */
	if (chown(path, getuid() + 1, getgid()) == 0)
		ck_assert_ptr_null(dsos_jit_map(dsos, getpid()));
	ck_assert_int_eq(unlink(path), 0);
	dsos_free(dsos);
}
END_TEST

START_TEST(a_hundred_thousand_functions_are_all_named)
{
	struct dsos *dsos = dsos_new();
	uint64_t start, wrong = 0;
	struct dso *dso;

	shell("seq -w 0 99999 | sed 's/.*/_ZN3app6f&Ev/; s/.*/.type &, @function; .size &, 4; "
	      "&: .long 0/' > many.s && cc -shared -nostdlib -o many.so many.s");
	start = nm_address("many.so", "_ZN3app6f00000Ev");
	dso = dso_of(dsos, "many.so");
	for (uint64_t i = 0; i < 100000; i++) {
		char expected[32];

		snprintf(expected, sizeof(expected), "app::f%05u", (unsigned int)i);
		wrong += strcmp(name_at(dso, start + 4 * i + i % 4), expected) != 0;
	}
	ck_assert_uint_eq(wrong, 0);
	dsos_free(dsos);
}
END_TEST

void add_dso_symbols_tests(TCase *tests)
{
	tcase_add_test(tests, a_stripped_function_does_not_take_its_neighbours_name);
	tcase_add_test(tests, a_function_with_no_size_reaches_only_as_far_as_is_sure);
	tcase_add_loop_test(tests, offsets_and_variables_of_executables, 0, 2);
	tcase_add_test(tests, the_public_alias_wins_without_its_version);
	tcase_add_loop_test(tests, a_debug_link_is_checked_by_build_id_or_crc, 0, 2);
	tcase_add_test(tests, demangles_without_parameters_or_hashes);
	tcase_add_test(tests, a_name_that_doubles_at_each_step_stays_mangled);
	tcase_add_test(tests, the_vdso_has_names);
	tcase_add_test(tests, later_lines_of_a_jit_map_override_earlier);
	tcase_add_test(tests, a_planted_jit_map_is_refused);
	tcase_add_test(tests, a_hundred_thousand_functions_are_all_named);
}
