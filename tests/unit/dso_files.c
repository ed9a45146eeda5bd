/* Getting hold of the file that was mapped, and of no other, and surviving what is in it. */
#include "tests/unit/dso_support.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/file.h"

#define LIBRARY "-shared -fPIC -g"

/* Builds lib.so, and returns the address of its function `first`. */
static uint64_t build_library(void)
{
	build_sample("lib.so", LIBRARY);
	return nm_address("lib.so", "first");
}

/* Closes are watched too, because inotify merges events that repeat. */
static int watch(const char *path)
{
	int fd = inotify_init1(IN_NONBLOCK);

	ck_assert_int_ge(inotify_add_watch(fd, path, IN_OPEN | IN_CLOSE | IN_ACCESS), 0);
	return fd;
}

static int count_events(int watcher, uint32_t mask)
{
	struct inotify_event event;
	int count = 0;

	while (read(watcher, &event, sizeof(event)) == sizeof(event))
		count += !!(event.mask & mask);
	return count;
}

/* Uses every part of the file, and returns how many of them gave an answer. */
static int use_all(struct dso *dso, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = dso_frame_at(dso, address);
	struct source_line lines[MAX_SOURCE_LINES];
	uint64_t linked;

	return !!frame + !!dso_function_at(dso, address).name + !!dso_function_start(dso, address) +
	       !!dso_source_lines(dso, address, lines) + !!dso_build_id(dso) +
	       dso_address_of_offset(dso, address, &linked);
}

#define ALL_PARTS 6

START_TEST(a_hundred_mappings_open_and_parse_a_file_once)
{
	uint64_t first = build_library();
	struct dsos *dsos = dsos_new();
	const char *paths[] = { "lib.so", "link.so" };
	int opens, reads;

	ck_assert_int_eq(link("lib.so", "link.so"), 0);
	opens = watch("lib.so");
	reads = watch("lib.so");
	for (int i = 0; i < 100; i++) {
		struct mapped_file mapping = mapping_of(paths[i % 2]);
		struct dso *dso;

		mapping.pid = i % 3 ? getpid() : 0;
		dso = dsos_get(dsos, &mapping);
		ck_assert_str_eq(dso_path(dso), mapping.path);
		ck_assert_ptr_eq(dsos_get(dsos, &mapping), dso);
		ck_assert_int_eq(count_events(reads, IN_ACCESS), 0);
		ck_assert_int_eq(use_all(dso, first), ALL_PARTS);
		ck_assert_int_eq(count_events(reads, IN_ACCESS) > 0, i == 0);
	}
	ck_assert_int_eq(count_events(opens, IN_OPEN), 1);
	dsos_free(dsos);
}
END_TEST

START_TEST(a_held_file_outlives_deletion_and_replacement)
{
	uint64_t first = build_library();
	struct dsos *dsos = dsos_new();
	struct mapped_file mapping = mapping_of("lib.so");
	struct dso *old = dsos_get(dsos, &mapping);

	ck_assert_int_eq(unlink("lib.so"), 0);
	build_sample("lib.so", LIBRARY " -Dfirst=other");
	ck_assert_ptr_eq(dsos_get(dsos, &mapping), old);
	ck_assert_str_eq(name_at(old, first), "first");
	ck_assert_str_eq(name_at(dso_of(dsos, "lib.so"), first), "other");
	dsos_free(dsos);
}
END_TEST

START_TEST(a_replaced_file_is_found_only_through_its_mapping)
{
	uint64_t first = build_library();
	struct dsos *dsos = dsos_new();
	struct mapped_file mapping = mapping_of("lib.so");
	size_t page = (size_t)getpagesize();
	int fd = open("lib.so", O_RDONLY);
	char *mapped = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, 0);
	AUTO_FREE char *entry = must_format("/proc/self/map_files/%lx-%lx", (unsigned long)mapped,
					    (unsigned long)mapped + page);

	ck_assert_ptr_ne(mapped, MAP_FAILED);
	ck_assert_int_eq(unlink("lib.so"), 0);
	build_sample("lib.so", LIBRARY " -Dfirst=other");
	mapping.pid = getpid();
	ck_assert_int_eq(use_all(dsos_get(dsos, &mapping), first), 0);
	mapping.start = (uintptr_t)mapped;
	/* The second time, its end has been cut off since it was seen. */
	mapping.end = mapping.start + (_i ? 3 : 1) * page;
	/* Following these links takes a capability. */
	ck_assert_str_eq(name_at(dsos_get(dsos, &mapping), first),
			 access(entry, R_OK) == 0 ? "first" : "none");
	dsos_free(dsos);
}
END_TEST

static bool is_found(struct mapped_file mapping)
{
	struct dsos *dsos = dsos_new();
	struct dso *dso = dsos_get(dsos, &mapping);
	bool found = dso_size(dso);

	ck_assert_str_eq(dso_path(dso), mapping.path);
	dsos_free(dsos);
	return found;
}

START_TEST(a_path_alone_proves_nothing)
{
	struct mapped_file right, wrong;

	write_text("file", "contents");
	right = mapping_of("file");
	ck_assert(is_found(right));
	ck_assert(!is_found((struct mapped_file){ .path = right.path }));
	wrong = right;
	wrong.device++;
	ck_assert(!is_found(wrong));
	wrong.pid = right.pid = getpid();
	ck_assert(is_found(wrong));
	wrong = right;
	wrong.inode++;
	ck_assert(!is_found(wrong));
	wrong = right;
	wrong.size++;
	ck_assert(!is_found(wrong));
	right.mapped_at = 1;
	ck_assert(!is_found(right));
	right.mapped_at = UINT64_MAX;
	ck_assert(is_found(right));
}
END_TEST

START_TEST(a_fifo_is_never_opened)
{
	struct mapped_file mapping;
	int watcher;

	ck_assert_int_eq(mkfifo("lib.so", 0600), 0);
	watcher = watch("lib.so");
	mapping = mapping_of("lib.so");
	mapping.pid = getpid();
	ck_assert(!is_found(mapping));
	ck_assert_int_eq(count_events(watcher, IN_OPEN), 0);
}
END_TEST

START_TEST(a_file_rewritten_in_place_gives_no_names)
{
	uint64_t first = build_library();
	struct dsos *dsos = dsos_new();
	struct dso *dso;
	char byte;

	build_sample("other.so", LIBRARY " -Dfirst=other");
	shell("touch -d yesterday lib.so");
	dso = dso_of(dsos, "lib.so");
	if (_i)
		ck_assert(dso_read(dso, first, &byte, 1));
	shell("cat other.so > lib.so");
	ck_assert_str_eq(name_at(dso, first), "none");
	ck_assert_ptr_null(dso_frame_at(dso, first));
	ck_assert(!dso_read(dso, first, &byte, 1));
	ck_assert_str_eq(name_at(dso_of(dsos, "lib.so"), first), "other");
	dsos_free(dsos);
}
END_TEST

static void write_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	ck_assert_int_eq(write(fd, bytes, size), (ssize_t)size);
	ck_assert_int_eq(close(fd), 0);
}

START_TEST(more_files_than_descriptors)
{
	uint64_t first = build_library();
	size_t size;
	AUTO_FREE char *bytes = file_read("lib.so", SIZE_MAX, &size);
	struct dso *all[300];
	struct dsos *dsos;

	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
	dsos = dsos_new();
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		AUTO_FREE char *path = must_format("%zu.so", i);

		write_bytes(path, bytes, size);
		all[i] = dso_of(dsos, path);
		if (i == 1)
			ck_assert_int_eq(unlink(path), 0);
	}
	/* The first was closed and is now another file; the second was kept for being deleted. */
	shell("cp -p 0.so copy && mv copy 0.so");
	ck_assert_int_eq(use_all(all[0], first), 0);
	for (size_t i = 1; i < ARRAY_SIZE(all); i++)
		ck_assert(dso_has_address(all[i], first));
	for (size_t i = 1; i < ARRAY_SIZE(all); i++)
		ck_assert_int_eq(use_all(all[i], first), ALL_PARTS);
	dsos_free(dsos);
}
END_TEST

static int use_bytes(const char *bytes, size_t size, uint64_t address)
{
	struct dsos *dsos = dsos_new();
	int parts;

	write_bytes("odd.so", bytes, size);
	parts = use_all(dso_of(dsos, "odd.so"), address);
	dsos_free(dsos);
	ck_assert_int_eq(unlink("odd.so"), 0);
	return parts;
}

START_TEST(truncated_files_lose_their_names)
{
	uint64_t first = build_library();
	size_t size;
	AUTO_FREE char *bytes = file_read("lib.so", SIZE_MAX, &size);

	ck_assert_int_eq(use_bytes(bytes, size, first), ALL_PARTS);
	for (size_t length = 0; length < size; length += 61)
		ck_assert_int_lt(use_bytes(bytes, length, first), ALL_PARTS);
}
END_TEST

START_TEST(a_file_without_sections_can_still_be_unwound)
{
	uint64_t first = build_library();
	size_t size;
	AUTO_FREE char *bytes = file_read("lib.so", SIZE_MAX, &size);
	Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	/* All but the symbol and the lines. */
	ck_assert_int_eq(use_bytes(bytes, size, first), ALL_PARTS - 2);
}
END_TEST

START_TEST(corrupted_files_do_no_harm)
{
	uint64_t first, seed = 4;
	AUTO_FREE char *bytes = NULL;
	int whole = 0, rounds = 2000;
	size_t size;

	build_sample("lib.so", _i ? LIBRARY " -gz -Wl,-z,noseparate-code" :
				    LIBRARY " -Wl,-z,noseparate-code");
	first = nm_address("lib.so", "first");
	bytes = file_read("lib.so", SIZE_MAX, &size);
	for (int round = 0; round < rounds; round++) {
		AUTO_FREE char *copy = must_copy(bytes, size);

		for (int i = 0; i <= round % 40; i++)
			copy[random_next(&seed) % size] = (char)random_next(&seed);
		whole += use_bytes(copy, size, first) == ALL_PARTS;
	}
	/* The damage was neither always fatal nor always harmless. */
	ck_assert(whole > 0 && whole < rounds);
}
END_TEST

/* A sparse file can have room for any size. */
START_TEST(huge_sections_are_not_read)
{
	uint64_t first = build_library();
	size_t size;
	AUTO_FREE char *bytes = file_read("lib.so", SIZE_MAX, &size);
	const Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
	Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + header->e_shoff);
	struct rusage before, after;

	ck_assert_int_eq(getrusage(RUSAGE_SELF, &before), 0);
	for (size_t i = 1; i < header->e_shnum; i++) {
		struct dsos *dsos = dsos_new();
		uint64_t real_size = sections[i].sh_size;

		sections[i].sh_size = UINT64_C(3) << 30;
		write_bytes("huge.so", bytes, size);
		ck_assert_int_eq(truncate("huge.so", (off_t)4 << 30), 0);
		use_all(dso_of(dsos, "huge.so"), first);
		sections[i].sh_size = real_size;
		dsos_free(dsos);
	}
	ck_assert_int_eq(getrusage(RUSAGE_SELF, &after), 0);
	ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 100000);
}
END_TEST

void add_dso_files_tests(TCase *tests)
{
	tcase_add_test(tests, a_hundred_mappings_open_and_parse_a_file_once);
	tcase_add_test(tests, a_held_file_outlives_deletion_and_replacement);
	tcase_add_loop_test(tests, a_replaced_file_is_found_only_through_its_mapping, 0, 2);
	tcase_add_test(tests, a_path_alone_proves_nothing);
	tcase_add_test(tests, a_fifo_is_never_opened);
	tcase_add_loop_test(tests, a_file_rewritten_in_place_gives_no_names, 0, 2);
	tcase_add_test(tests, more_files_than_descriptors);
	tcase_add_test(tests, truncated_files_lose_their_names);
	tcase_add_test(tests, a_file_without_sections_can_still_be_unwound);
	tcase_add_loop_test(tests, corrupted_files_do_no_harm, 0, 2);
	tcase_add_test(tests, huge_sections_are_not_read);
}
