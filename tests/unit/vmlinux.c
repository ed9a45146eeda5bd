#include "tests/unit/support.h"

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "util/symbol/vmlinux.h"

#define TEXT  UINT64_C(0xffffffff81000000)
#define DATA  UINT64_C(0xffffffff82000000)
#define SLIDE UINT64_C(0x1e00000)
#define NAMES "\0sized\0unsized\0big_lock\0absolute"

enum {
	NO_SECTION,
	TEXT_SECTION,
	DATA_SECTION,
	SYMBOL_SECTION,
	NAME_SECTION,
	NOTE_SECTION,
	SECTIONS
};

struct image {
	Elf64_Ehdr header;
	Elf64_Sym symbols[6];
	Elf64_Nhdr note;
	char note_text[8];
	char names[sizeof(NAMES)];
	Elf64_Shdr sections[SECTIONS];
};

#define GLOBAL(type)	ELF64_ST_INFO(STB_GLOBAL, type)
#define HOLDING(member) .sh_offset = offsetof(struct image, member), .sh_size = sizeof(image.member)

static const struct image image = {
	.header = {
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64,
			     __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
	},
	.symbols = {
		{ 0 },
		{ 1, GLOBAL(STT_FUNC), 0, TEXT_SECTION, TEXT, 0x20 },
		{ 7, GLOBAL(STT_NOTYPE), 0, TEXT_SECTION, TEXT + 0x100, 0 },
		{ 15, GLOBAL(STT_OBJECT), 0, DATA_SECTION, DATA, 8 },
		{ 24, GLOBAL(STT_NOTYPE), 0, SHN_ABS, TEXT + 0x10, 0 },
		{ 9999, GLOBAL(STT_FUNC), 0, TEXT_SECTION, TEXT + 0x40, 0x10 },
	},
	.note = { 4, 4, NT_GNU_BUILD_ID },
	.note_text = { 'G', 'N', 'U', 0, 0x01, 0x23, 0x4a, 0x0f },
	.names = NAMES,
	.sections = {
		[TEXT_SECTION] = { .sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR },
		[DATA_SECTION] = { .sh_type = SHT_NOBITS, .sh_flags = SHF_ALLOC | SHF_WRITE },
		[SYMBOL_SECTION] = { .sh_type = SHT_SYMTAB, HOLDING(symbols), .sh_link = NAME_SECTION },
		[NAME_SECTION] = { .sh_type = SHT_STRTAB, HOLDING(names) },
		[NOTE_SECTION] = { .sh_type = SHT_NOTE, .sh_offset = offsetof(struct image, note),
				   .sh_size = sizeof(image.note) + sizeof(image.note_text), .sh_addralign = 4 },
	},
};

static const char *file_of(const void *bytes, size_t size)
{
	int fd = creat("vmlinux", 0600);

	ck_assert(write(fd, bytes, size) == (ssize_t)size);
	close(fd);
	return "vmlinux";
}

START_TEST(reads_and_relocates_symbols_with_their_sizes)
{
	struct ksyms *ksyms = ksyms_new();
	struct build_id id;

	ck_assert_int_eq(vmlinux_read(ksyms, file_of(&image, sizeof(image)), &id), STATUS_OK);
	ck_assert_str_eq(id.text, "01234a0f");
	ck_assert_uint_eq(ksyms->symbols.nr, 3);
	ksyms_relocate(ksyms, SLIDE);
	ksyms_finish(ksyms);
	ck_assert_ptr_null(ksyms_function_at(ksyms, TEXT));
	ck_assert_str_eq(ksyms_function_at(ksyms, TEXT + SLIDE + 0x1f)->name, "sized");
	ck_assert_ptr_null(ksyms_function_at(ksyms, TEXT + SLIDE + 0x20));
	ck_assert_str_eq(ksyms_function_at(ksyms, TEXT + SLIDE + 0x180)->name, "unsized");
	ck_assert_str_eq(ksyms_variable_at(ksyms, DATA + SLIDE)->name, "big_lock");
	ksyms_free(ksyms);
}
END_TEST

START_TEST(refuses_only_a_build_that_is_known_to_differ)
{
	const struct build_id none = { "" }, one = { "01" }, other = { "02" };

	ck_assert_int_eq(vmlinux_check_build("file", &one, &one, "it"), STATUS_OK);
	ck_assert_int_eq(vmlinux_check_build("file", &none, &one, "it"), STATUS_OK);
	ck_assert_int_eq(vmlinux_check_build("file", &one, &none, "it"), STATUS_OK);
	assert_fails(vmlinux_check_build("file", &one, &other, "it"), STATUS_CANNOT,
		     "'file' has build id 01, and it has 02");
}
END_TEST

START_TEST(refuses_what_is_not_a_whole_kernel)
{
	struct ksyms *ksyms = ksyms_new();
	struct image stripped = image, unlinked = image;
	struct build_id id;

	stripped.sections[SYMBOL_SECTION].sh_type = SHT_NULL;
	unlinked.sections[SYMBOL_SECTION].sh_link = 99;
	assert_fails(vmlinux_read(ksyms, "absent", &id), STATUS_CANNOT, "check the path");
	assert_fails(vmlinux_read(ksyms, ".", &id), STATUS_CANNOT, "not an ELF file");
	assert_fails(vmlinux_read(ksyms, file_of("MZ", 2), &id), STATUS_CANNOT, "not vmlinuz");
	assert_fails(vmlinux_read(ksyms, file_of(&stripped, sizeof(image)), &id), STATUS_CANNOT,
		     "no symbols");
	assert_fails(vmlinux_read(ksyms, file_of(&unlinked, sizeof(image)), &id), STATUS_CANNOT,
		     "no symbols");
	for (size_t size = 0; size < sizeof(image); size += 7)
		assert_fails(vmlinux_read(ksyms, file_of(&image, size), &id), STATUS_CANNOT,
			     "'vmlinux'");
	ksyms_free(ksyms);
}
END_TEST

void add_vmlinux_tests(TCase *tests)
{
	tcase_add_test(tests, reads_and_relocates_symbols_with_their_sizes);
	tcase_add_test(tests, refuses_only_a_build_that_is_known_to_differ);
	tcase_add_test(tests, refuses_what_is_not_a_whole_kernel);
}
