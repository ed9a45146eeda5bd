/* Source lines, inlined calls and call frames, as each compiler writes them. */
#include "tests/unit/dso_support.h"

#include <dwarf.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/text.h"

/* The label marks an instruction that is two inlined calls deep. */
static const char inlining[] =
	"#define INLINE inline __attribute__((always_inline))\n"
	"namespace app { struct Lock {\n"
	"INLINE void take(int) { asm volatile(\"marker: nop\"); }\n"
	"}; namespace { struct Guard { static INLINE void enter(Lock &lock) {\n"
	"lock.take(1);\n"
	"} }; }\n"
	"void work(Lock &lock) {\n"
	"Guard::enter(lock);\n"
	"} }\n";

static const char *const compilers[] = {
	"g++ -gdwarf-4",	 "g++ -gdwarf-5",	  "g++ -g -flto",
	"clang -xc++ -gdwarf-4", "clang -xc++ -gdwarf-5",
};

static uint64_t build_inlining(const char *compiler)
{
	shell("mkdir src");
	write_text("src/lib.cc", inlining);
	shell("%s -O2 -shared -fPIC -nostdlib -o lib.so src/lib.cc", compiler);
	return nm_address("lib.so", "marker");
}

START_TEST(inlined_calls_have_qualified_names_and_call_lines)
{
	uint64_t marker = build_inlining(compilers[_i]);
	struct source_line lines[MAX_SOURCE_LINES];
	struct dsos *dsos = dsos_new();
	struct dso *dso = dso_of(dsos, "lib.so");

	ck_assert_str_eq(name_at(dso, marker), "app::work");
	ck_assert_uint_eq(dso_source_lines(dso, marker, lines), 3);
	ck_assert_pstr_eq(lines[0].function, "app::Lock::take");
	ck_assert_pstr_eq(lines[1].function, "app::(anonymous namespace)::Guard::enter");
	ck_assert_ptr_null(lines[2].function);
	ck_assert(lines[0].line == 3 && lines[1].line == 5 && lines[2].line == 8);
	for (int i = 0; i < 3; i++)
		ck_assert_str_eq(lines[i].file, mapping_of("src/lib.cc").path);
	ck_assert_uint_eq(dso_source_lines(dso, 8, lines), 0);
	dsos_free(dsos);
}
END_TEST

START_TEST(of_too_many_inlined_calls_the_outer_are_kept)
{
	struct source_line lines[MAX_SOURCE_LINES];
	struct dsos *dsos = dsos_new();

	write_text("deep.c", "#define INLINE static inline __attribute__((always_inline)) void\n"
			     "INLINE f2(void) { __asm__ volatile(\"marker: nop\"); }\n");
	shell("for i in $(seq 3 50); do echo \"INLINE f$i(void) { f$((i - 1))(); }\"; done >> deep.c;"
	      "echo 'void top(void) { f50(); }' >> deep.c; cc -g -shared -fPIC -o lib.so deep.c");
	ck_assert_uint_eq(
		dso_source_lines(dso_of(dsos, "lib.so"), nm_address("lib.so", "marker"), lines),
		MAX_SOURCE_LINES);
	ck_assert_pstr_eq(lines[0].function, "f20");
	ck_assert_uint_eq(lines[0].line, 20);
	ck_assert_uint_eq(lines[MAX_SOURCE_LINES - 1].line, 51);
	dsos_free(dsos);
}
END_TEST

/* libdw would wait for ever if it were left to open either of these. */
START_TEST(files_that_dwarf_names_are_not_opened_unchecked)
{
	uint64_t marker = build_inlining(_i ? "g++ -g -gsplit-dwarf" : "g++ -g");
	struct source_line lines[MAX_SOURCE_LINES];
	struct dsos *dsos = dsos_new();
	struct dso *dso;

	if (_i)
		shell("name=$(ls *.dwo) && rm $name && mkfifo $name");
	else
		shell("mkfifo fifo && printf '%%s/fifo\\000abcd' \"$PWD\" > link && "
		      "objcopy --add-section .gnu_debugaltlink=link lib.so");
	dso = dso_of(dsos, "lib.so");
	/* A skeleton has the lines, but not what was inlined. */
	ck_assert_uint_eq(dso_source_lines(dso, marker, lines), (size_t)_i);
	ck_assert_int_eq(dso_why_no_lines(dso, marker, (size_t)_i),
			 _i ? MISSING_DWO : MISSING_STRIPPED);
	ck_assert_str_eq(name_at(dso, marker), "app::work");
	dsos_free(dsos);
}
END_TEST

/* A unit and its one line, whose directory is the last thing in a section and has no NUL. */
static const char unended[] =
	".text; marker: nop; end:\n"
	".section .debug_abbrev; .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 1, 0x1b, %d, 0, 0, 0\n"
	".section .debug_line; .long 2f - 0f; 0: .short 3; .long 1f - 0f\n"
	"0: .byte 1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0; .asciz \"a.c\"; .byte 0, 0, 0, 0\n"
	"1: .byte 0, 9, 2; .quad marker; .byte 1, 2, 4, 0, 1, 1; 2:\n"
	".section .debug_info; .long 1f - 0f; 0: .short 4; .long 0; .byte 8, 1; .long 0\n"
	".quad marker, end; %s; .ascii \"/twenty-four/bytes/of/it\"; 1:\n";

START_TEST(a_string_ends_where_its_section_does)
{
	static const struct {
		int form;
		const char *place;
	} strings[] = {
		{ DW_FORM_string, "" },
		{ DW_FORM_strp, ".long 0; 1: .section .debug_str" },
		{ DW_FORM_line_strp, ".long 0; 1: .section .debug_line_str" },
	};
	AUTO_FREE char *source = must_format(unended, strings[_i].form, strings[_i].place);
	struct source_line lines[MAX_SOURCE_LINES];
	struct dsos *dsos = dsos_new();

	write_text("lib.s", source);
	shell("cc -shared -nostdlib -o lib.so lib.s");
	ck_assert_uint_eq(
		dso_source_lines(dso_of(dsos, "lib.so"), nm_address("lib.so", "marker"), lines), 1);
	ck_assert_str_eq(lines[0].file, "/twenty-four/bytes/of/it/a.c");
	dsos_free(dsos);
}
END_TEST

START_TEST(call_frames_come_from_debug_frame_too)
{
	struct dsos *dsos = dsos_new();
	AUTO_FREE Dwarf_Frame *frame = NULL;
	uint64_t first;

	build_sample("lib.so",
		     "-shared -fPIC -g -fno-asynchronous-unwind-tables -fno-unwind-tables");
	first = nm_address("lib.so", "first");
	shell("objcopy --only-keep-debug lib.so lib.debug && strip -o bare.so lib.so && "
	      "objcopy --add-gnu-debuglink=lib.debug bare.so linked.so");
	ck_assert_ptr_null(dso_frame_at(dso_of(dsos, "bare.so"), first));
	frame = dso_frame_at(dso_of(dsos, _i ? "linked.so" : "lib.so"), first);
	ck_assert_ptr_nonnull(frame);
	ck_assert_int_ge(dwarf_frame_info(frame, NULL, NULL, NULL), 0);
	dsos_free(dsos);
}
END_TEST

/* A stopped child whose root is this directory, or 0 where the system allows no such thing. */
static pid_t start_contained(void)
{
	pid_t child = fork();
	int status;

	ck_assert_int_ge(child, 0);
	if (!child) {
		if (chroot(".") == 0 || (unshare(CLONE_NEWUSER) == 0 && chroot(".") == 0))
			raise(SIGSTOP);
		_exit(0);
	}
	ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
	return WIFSTOPPED(status) ? child : 0;
}

START_TEST(a_containers_debug_file_is_found_by_build_id_after_it_exits)
{
	struct dsos *dsos = dsos_new();
	struct mapped_file mapping;
	struct dso *dso;

	build_sample("full.so", "-shared -fPIC -g -Wl,--build-id=0xabcdef0123456789");
	build_sample("wrong.so", "-shared -fPIC -g -Dhidden=forged");
	shell("strip -o lib.so full.so && d=usr/lib/debug/.build-id/ab && mkdir -p $d && "
	      "objcopy --only-keep-debug %s $d/cdef0123456789.debug",
	      _i ? "wrong.so" : "full.so");
	mapping = mapping_of("lib.so");
	mapping.path = "/lib.so";
	mapping.pid = start_contained();
	dso = dsos_get(dsos, &mapping);
	if (mapping.pid) {
		ck_assert_int_eq(kill(mapping.pid, SIGKILL), 0);
		ck_assert_int_eq(waitpid(mapping.pid, NULL, 0), mapping.pid);
	}
	ck_assert_pstr_eq(dso_build_id(dso), mapping.pid ? "abcdef0123456789" : NULL);
	ck_assert_str_eq(name_at(dso, nm_address("full.so", "hidden")),
			 mapping.pid && !_i ? "hidden" : "none");
	dsos_free(dsos);
}
END_TEST

void add_dso_dwarf_tests(TCase *tests)
{
	tcase_add_loop_test(tests, inlined_calls_have_qualified_names_and_call_lines, 0,
			    ARRAY_SIZE(compilers));
	tcase_add_test(tests, of_too_many_inlined_calls_the_outer_are_kept);
	tcase_add_loop_test(tests, files_that_dwarf_names_are_not_opened_unchecked, 0, 2);
	tcase_add_loop_test(tests, a_string_ends_where_its_section_does, 0, 3);
	tcase_add_loop_test(tests, call_frames_come_from_debug_frame_too, 0, 2);
	tcase_add_loop_test(tests, a_containers_debug_file_is_found_by_build_id_after_it_exits, 0,
			    2);
}
