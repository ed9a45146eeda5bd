/*
 * Go's table, its module and its lists of inlined calls. A real program's are too large for a
 * mutation to hit anything, so an input is only those, and this puts an ELF file around it.
 */
#include "tests/fuzz/support.h"

#include "util/runtime/user_stack.h"
#include "util/symbol/dso/go/table.h"

#define LOADED_AT 0x10000
#define TEXT	  0x400000
#define TEXT_SIZE 64

enum {
	NAMES = 1,
	TABLE,
	MODULE,
	RELOCATIONS,
	NR_SECTIONS
};

#define SECTION_NAMES "\0.gopclntab\0.noptrdata\0.rela"

struct wrapping {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[NR_SECTIONS];
	char names[32];
};

/* The table and the module are each all of the input, and its last words are a relocation. */
static struct wrapping wrap(size_t size)
{
	const Elf64_Shdr all = { .sh_type = SHT_PROGBITS,
				 .sh_addr = LOADED_AT,
				 .sh_offset = sizeof(struct wrapping),
				 .sh_size = size };
	struct wrapping made = {
		{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, NATIVE_ORDER,
			       EV_CURRENT },
		  .e_version = EV_CURRENT,
		  .e_phoff = offsetof(struct wrapping, segment),
		  .e_shoff = offsetof(struct wrapping, sections),
		  .e_phnum = 1,
		  .e_shnum = NR_SECTIONS,
		  .e_shstrndx = NAMES },
		{ PT_LOAD, PF_X, all.sh_offset, LOADED_AT, .p_filesz = size },
		{ [NAMES] = { .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct wrapping, names),
			      .sh_size = sizeof(SECTION_NAMES) },
		  all,
		  all,
		  all },
		SECTION_NAMES,
	};

	made.sections[TABLE].sh_name = 1;
	made.sections[MODULE].sh_name = 1 + sizeof(".gopclntab");
	made.sections[RELOCATIONS].sh_name = 1 + sizeof(".gopclntab") + sizeof(".noptrdata");
	made.sections[RELOCATIONS].sh_size = MIN(size, sizeof(Elf64_Rela));
	made.sections[RELOCATIONS].sh_offset += size - made.sections[RELOCATIONS].sh_size;
	return made;
}

REPLACE(struct file *, files_get_mapped, struct files *files, const struct mapped_file *mapped)
{
	return files_add_memory(files, (const void *)mapped->start, mapped->size);
}

/* Returns the most frames that any address has. */
static size_t name_all(struct input input)
{
	struct wrapping wrapping = wrap(input.size);
	AUTO_FREE char *file = must_alloc(sizeof(wrapping) + input.size, 1);
	struct dsos *dsos = dsos_new();
	struct dso *dso;
	size_t most = 0;

	take_bytes(&input, mempcpy(file, &wrapping, sizeof(wrapping)), input.size);
	dso = dsos_get(dsos, &(struct mapped_file){ .path = "program",
						    .start = (uintptr_t)file,
						    .size = sizeof(wrapping) +
							    wrapping.segment.p_filesz });
	for (uint64_t address = TEXT; address < TEXT + TEXT_SIZE; address += 7) {
		struct frame named[MAX_SOURCE_LINES];
		size_t nr = user_code_name(dso, address, false, true, named);

		for (size_t i = 0; i < nr; i++) {
			free(frame_text(&named[i]));
			user_frame_is_runtime(&named[i]);
		}
		expect(named[nr - 1].function || named[nr - 1].missing);
		dso_go_frame_at(dso, address);
		most = MAX(most, nr);
	}
	dsos_free(dsos);
	return most;
}

void fuzz_one(struct input input)
{
	name_all(input);
}

/* One function, with a call inlined into its second half. */
struct sample {
	struct go_header header;
	char names[16];
	uint32_t units[2];
	char files[8];
	uint8_t series[24];
	uint32_t index[3];
	struct go_record record;
	uint32_t rest[9];
	uint32_t calls[5];
	struct go_module module;
	Elf64_Rela relocation;
};

#define AT(member) offsetof(struct sample, member)

void fuzz_seeds(void)
{
	struct sample sample = {
		{ GO_1_20, 0, 1, 8, 1, 1, 0, AT(names), AT(units), AT(files), AT(series),
		  AT(index) },
		"\0main.f\0os.g",
		{ 1, 1 },
		"\0a.go",
		{ 0, 2, 4, 16, 60, 0, 2, 64, 0, 20, 32, 4, 32, 0, 0, 32, 2, 32, 0 },
		{ 0, AT(record) - AT(index), TEXT_SIZE },
		{ .name = 1, .frame_sizes = 1, .files = 6, .lines = 9, .nr_series = 3 },
		{ 7, 4 << 24, 0, 0, 14, UINT32_MAX, UINT32_MAX, UINT32_MAX, 0 },
		{ 0, 8, 4, 0 },
		{ { 0,
		    LOADED_AT + AT(names), [GO_TEXT_WORD] = TEXT, [40] = LOADED_AT + AT(calls) } },
		{ LOADED_AT + AT(module), R_X86_64_RELATIVE, LOADED_AT },
	};

	expect(name_all((struct input){ (const uint8_t *)&sample, sizeof(sample) }) == 2);
	seed_add(&sample, sizeof(sample));
	seed_end();
}
