/* Keeping a process's code mappings, from events and from procfs. */
#include "tests/unit/dso_support.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/symbol/address_space.h"
#include "util/symbol/proc_maps.h"
#include "util/symbol/processes.h"

#define PAGE  UINT64_C(4096)
#define PAGES 64

/* glibc's copy of what /proc/PID/stat calls startstack. */
extern void *__libc_stack_end;

static int set_variable = 1;
static char zeroed_variable[1 << 20];

static struct dso *missing_file(struct dsos *dsos, const char *path)
{
	return dsos_get(dsos, &(struct mapped_file){ .path = path });
}

static void assert_pages(struct address_space *space, const struct place *expected)
{
	for (uint64_t page = 0; page < PAGES; page++) {
		struct place first = address_space_code(space, page * PAGE);
		struct place last = address_space_code(space, (page + 1) * PAGE - 1);

		ck_assert(first.dso == expected[page].dso && first.at == expected[page].at &&
			  last.dso == first.dso && last.at == (last.dso ? first.at + PAGE - 1 : 0));
	}
}

START_TEST(a_mapping_replaces_what_it_overlaps)
{
	struct dsos *dsos = dsos_new();
	struct dso *files[] = { NULL, missing_file(dsos, "/no/a"), missing_file(dsos, "/no/b") };
	struct address_space *space = address_space_new(dsos, 0), *child;
	struct place model[PAGES] = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		uint64_t start = random_next(&seed) % PAGES,
			 offset = random_next(&seed) % 99 * PAGE;
		uint64_t wanted = start + random_next(&seed) % 12, end = MIN(wanted, PAGES);
		struct dso *dso = files[random_next(&seed) % ARRAY_SIZE(files)];

		address_space_map(space, start * PAGE, end * PAGE, offset, dso);
		for (uint64_t page = start; page < end; page++)
			model[page] =
				(struct place){ dso, dso ? offset + (page - start) * PAGE : 0 };
		assert_pages(space, model);
	}
	child = address_space_fork(space, 0);
	address_space_map(space, 0, UINT64_MAX, 0, NULL);
	assert_pages(child, model);
	assert_pages(space, (struct place[PAGES]){ 0 });
	ck_assert(!address_space_read_proc(space, 0));
	address_space_free(child);
	address_space_free(space);
	dsos_free(dsos);
}
END_TEST

static uint64_t map_code(int fd, int flags, off_t offset)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, flags, fd, offset);

	ck_assert(code != MAP_FAILED);
	return (uintptr_t)code;
}

START_TEST(reads_every_kind_of_line_in_procfs)
{
	const char *name = "two  words\nand a line";
	int fd = open(name, O_RDWR | O_CREAT, 0600);
	uint64_t deleted = map_code(fd, MAP_PRIVATE, 1 << 16);
	uint64_t private = map_code(-1, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	uint64_t shared = map_code(-1, MAP_SHARED | MAP_ANONYMOUS, 0);
	AUTO_FREE char *path = realpath(name, NULL);
	struct dsos *dsos = dsos_new();
	struct address_space *space = address_space_new(dsos, getpid());
	struct place place;

	ck_assert_int_eq(unlink(name), 0);
	ck_assert(address_space_read_proc(space, 0));
	place = address_space_code(space, deleted + 5);
	ck_assert(place.dso && place.at == (1 << 16) + 5);
	ck_assert_str_eq(dso_path(place.dso), path);
	ck_assert_ptr_null(address_space_code(space, private).dso);
	ck_assert_ptr_null(address_space_code(space, shared).dso);
	ck_assert_ptr_null(address_space_code(space, (uintptr_t)&set_variable).dso);
	ck_assert_ptr_eq(address_space_code(space, getauxval(AT_SYSINFO_EHDR)).dso,
			 dsos_vdso(dsos));
	address_space_free(space);
	dsos_free(dsos);
	close(fd);
}
END_TEST

static const char *variable_at(struct address_space *space, const void *address)
{
	struct place place = address_space_data(space, (uintptr_t)address);

	return place.dso ? dso_variable_at(place.dso, place.at).name : "nowhere";
}

START_TEST(finds_globals_from_the_code_mappings)
{
	struct dsos *dsos = dsos_new();
	struct address_space *space = address_space_new(dsos, getpid());

	ck_assert(address_space_read_proc(space, 0));
	ck_assert_pstr_eq(variable_at(space, &set_variable), "set_variable");
	ck_assert_pstr_eq(variable_at(space, &zeroed_variable[sizeof(zeroed_variable) - 1]),
			  "zeroed_variable");
	ck_assert_pstr_eq(variable_at(space, stdin), "_IO_2_1_stdin_");
	ck_assert_pstr_eq(variable_at(space, space), "nowhere");
	ck_assert_pstr_eq(variable_at(space, &space), "nowhere");
	address_space_free(space);
	dsos_free(dsos);
}
END_TEST

/* The dynamic linker maps the whole of such a file as code, and then its data over the end of that.
 */
START_TEST(finds_the_globals_of_a_small_library_that_starts_with_its_code)
{
	static const char *const pages[] = { "0x1000", "0x10000" };
	AUTO_FREE char *flags =
		must_format("-shared -fPIC -Wl,-z,noseparate-code,-z,max-page-size=%s", pages[_i]);
	struct dsos *dsos = dsos_new();
	struct address_space *space = address_space_new(dsos, 0);
	uint64_t base = 1 << 30, table;

	build_sample("small.so", flags);
	table = nm_address("small.so", "table");
	address_space_map(space, base, base + table + 2 * PAGE, 0, dso_of(dsos, "small.so"));
	ck_assert_uint_eq(address_space_data(space, base + table).at, table);
	address_space_free(space);
	dsos_free(dsos);
}
END_TEST

static void *stay(void *unused)
{
	pause();
	return unused;
}

static bool is_zombie(int pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/stat", pid);
	AUTO_FREE char *stat = file_read_line(path);

	ck_assert_ptr_nonnull(stat);
	return strstr(stat, ") Z ");
}

START_TEST(reads_a_live_thread_of_the_process_that_was_meant)
{
	uint64_t start_stack = (uintptr_t)__libc_stack_end, code = (uintptr_t)stay;
	int pid = fork();
	struct address_space *space;
	struct dsos *dsos;
	pthread_t thread;

	if (!pid) {
		if (pthread_create(&thread, NULL, stay, NULL) == 0)
			syscall(SYS_exit, 0);
		_exit(1);
	}
	ck_assert_int_gt(pid, 0);
	while (!is_zombie(pid))
		clock_sleep(NS_PER_MS);
	dsos = dsos_new();
	space = address_space_new(dsos, pid);
	ck_assert(!address_space_read_proc(space, start_stack + 16));
	ck_assert_ptr_null(address_space_code(space, code).dso);
	ck_assert(address_space_read_proc(space, start_stack));
	ck_assert_int_eq(kill(pid, SIGKILL), 0);
	ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
	ck_assert(!address_space_read_proc(space, 0));
	ck_assert_pstr_eq(variable_at(space, &set_variable), "set_variable");
	address_space_free(space);
	dsos_free(dsos);
}
END_TEST

/* No child has a PID, like one that has already gone. The second case's parent has called exec. */
START_TEST(children_inherit_from_a_parent_that_was_distrusted)
{
	uint64_t start_stack = (uint64_t)__libc_stack_end, code = (uint64_t)stay;
	struct process_id parent = { 1, getpid(), start_stack };
	struct process_id child = { 2, 0, start_stack + (_i ? 16 : 0) };
	struct processes *processes = processes_new(NULL);
	struct address_space *space;

	ck_assert_ptr_nonnull(address_space_code(processes_of(processes, parent)->space, code).dso);
	processes_distrust(processes);
	processes_distrust(processes);
	processes_settle(processes, &(struct dso_wants){ 0 });
	processes_fork(processes, child, parent.id);
	space = processes_of(processes, child)->space;
	ck_assert_int_eq(!address_space_code(space, code).dso, _i);
	ck_assert_int_eq(address_space_excuse(space), _i ? MISSING_MAPPINGS : MISSING_JIT_MAP);
	processes_free(processes);
}
END_TEST

static enum missing excuse_of(struct processes *processes, uint64_t id)
{
	return address_space_excuse(
		processes_of(processes, (struct process_id){ .id = id })->space);
}

START_TEST(only_processes_that_a_gap_has_touched_blame_it)
{
	struct processes *processes = processes_new(NULL);

	processes_exec(processes, (struct process_id){ .id = 1 }, 0);
	processes_distrust(processes);
	processes_exec(processes, (struct process_id){ .id = 2 }, 0);
	processes_fork(processes, (struct process_id){ .id = 3 }, 2);
	ck_assert_int_eq(excuse_of(processes, 3), MISSING_MAPPINGS);
	ck_assert_int_eq(excuse_of(processes, 4), MISSING_MAPPINGS);
	processes_settle(processes, &(struct dso_wants){ 0 });
	ck_assert_int_eq(excuse_of(processes, 1), MISSING_MAPPINGS);
	ck_assert_int_eq(excuse_of(processes, 5), MISSING_PROCESS);
	processes_free(processes);
}
END_TEST

void add_address_space_tests(TCase *tests)
{
	tcase_add_test(tests, a_mapping_replaces_what_it_overlaps);
	tcase_add_test(tests, reads_every_kind_of_line_in_procfs);
	tcase_add_test(tests, finds_globals_from_the_code_mappings);
	tcase_add_loop_test(tests, finds_the_globals_of_a_small_library_that_starts_with_its_code,
			    0, 2);
	tcase_add_test(tests, reads_a_live_thread_of_the_process_that_was_meant);
	tcase_add_loop_test(tests, children_inherit_from_a_parent_that_was_distrusted, 0, 2);
	tcase_add_test(tests, only_processes_that_a_gap_has_touched_blame_it);
}
