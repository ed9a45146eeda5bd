#include "tests/unit/support.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/output/output.h"

#define SIZE_LIMIT 65536

static void write_text(FILE *stream, const void *text)
{
	fputs(text, stream);
}

static void write_too_much(FILE *stream, const void *text)
{
	fprintf(stream, "%*s", 2 * SIZE_LIMIT, (const char *)text);
}

static void save(const char *path, bool secret, const char *text)
{
	struct output *output = NULL;

	ck_assert_int_eq(output_open(path, &output), STATUS_OK);
	ck_assert_int_eq(output_write(output, secret, write_text, text), STATUS_OK);
	output_free(output);
}

static void assert_file(const char *path, const char *text, mode_t mode)
{
	struct stat file;

	assert_made_text(must(file_read(path, SIZE_MAX, NULL)), text);
	ck_assert_int_eq(stat(path, &file), 0);
	ck_assert_uint_eq(file.st_mode & 07777, mode);
}

static void assert_directory_holds(const char *expected)
{
	char *names = NULL;
	glob_t found;

	ck_assert_int_eq(glob("*", GLOB_PERIOD, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!text_ends_with(found.gl_pathv[i], "."))
			text_append(&names, " ", found.gl_pathv[i]);
	globfree(&found);
	assert_made_text(names ?: must_strdup(""), expected);
}

START_TEST(opening_leaves_no_trace)
{
	struct output *output = NULL;

	ck_assert_int_eq(output_open("report", &output), STATUS_OK);
	assert_directory_holds("");
	output_free(output);
}
END_TEST

START_TEST(only_a_secret_file_is_private)
{
	umask(022);
	save("report", false, "names");
	assert_file("report", "names", 0644);
	save("report", true, "addresses");
	assert_file("report", "addresses", 0600);
	assert_directory_holds("report");
}
END_TEST

START_TEST(a_replaced_file_keeps_its_mode)
{
	umask(022);
	save("report", false, "old");
	ck_assert_int_eq(chmod("report", 0640), 0);
	save("report", false, "new");
	assert_file("report", "new", 0640);
}
END_TEST

START_TEST(a_failed_write_keeps_the_old_file)
{
	struct output *output = NULL;
	struct rlimit limit;

	save("report", true, "old");
	ck_assert_int_eq(output_open("report", &output), STATUS_OK);
	signal(SIGXFSZ, SIG_IGN);
	ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = SIZE_LIMIT;
	ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
	assert_fails(output_write(output, false, write_too_much, "new"), STATUS_CANNOT, "'report'");
	assert_file("report", "old", 0600);
	assert_directory_holds("report");
	output_free(output);
}
END_TEST

static void write_and_die(FILE *stream, const void *text)
{
	write_too_much(stream, text);
	raise(SIGKILL);
}

START_TEST(a_killed_write_leaves_nothing)
{
	struct output *output = NULL;
	pid_t child;
	int status;

	save("report", true, "old");
	ck_assert_int_eq(output_open("report", &output), STATUS_OK);
	child = fork();
	if (!child)
		_exit((int)output_write(output, false, write_and_die, "new"));
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert(WIFSIGNALED(status));
	assert_file("report", "old", 0600);
	assert_directory_holds("report");
	output_free(output);
}
END_TEST

START_TEST(writes_through_a_link)
{
	struct output *link = NULL, *target = NULL, *other = NULL;

	save("target", true, "old");
	ck_assert_int_eq(symlink("target", "link"), 0);
	save("link", true, "new");
	assert_file("target", "new", 0600);

	ck_assert_int_eq(output_open("link", &link), STATUS_OK);
	ck_assert_int_eq(output_open("./target", &target), STATUS_OK);
	ck_assert_int_eq(output_open("other", &other), STATUS_OK);
	ck_assert(output_is_same(link, target));
	ck_assert(!output_is_same(link, other));
	output_free(link);
	output_free(target);
	output_free(other);
}
END_TEST

START_TEST(bad_paths_are_found_on_opening)
{
	struct output *output = NULL;

	assert_fails(output_open("absent/report", &output), STATUS_CANNOT, "create its directory");
	assert_fails(output_open("absent/", &output), STATUS_CANNOT, "create its directory");
	assert_fails(output_open(".", &output), STATUS_CANNOT, "name a file in it");
	assert_fails(output_open("/dev/full", &output), STATUS_CANNOT, "free some space");
	ck_assert_ptr_null(output);
}
END_TEST

void add_output_tests(TCase *tests)
{
	tcase_add_test(tests, opening_leaves_no_trace);
	tcase_add_test(tests, only_a_secret_file_is_private);
	tcase_add_test(tests, a_replaced_file_keeps_its_mode);
	tcase_add_test(tests, a_failed_write_keeps_the_old_file);
	tcase_add_test(tests, a_killed_write_leaves_nothing);
	tcase_add_test(tests, writes_through_a_link);
	tcase_add_test(tests, bad_paths_are_found_on_opening);
}
