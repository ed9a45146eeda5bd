#include "util/symbol/dso/lines/split.h"

#include <dwarf.h>
#include <string.h>

#include "util/base/text.h"
#include "util/symbol/dso/lines/package.h"

enum {
	PART_STRINGS = NR_DIVIDED_PARTS,
	PART_ADDRESSES, /* these two are in the skeleton's file */
	PART_RANGES,
	NR_PARTS,
};

#define NAME_SIZE 24

static const char part_names[NR_PARTS][NAME_SIZE] = {
	[PART_INFO] = ".debug_info.dwo",
	[PART_ABBREVIATIONS] = ".debug_abbrev.dwo",
	[PART_STRING_OFFSETS] = ".debug_str_offsets.dwo",
	[PART_RANGE_LISTS] = ".debug_rnglists.dwo",
	[PART_STRINGS] = ".debug_str.dwo",
	[PART_ADDRESSES] = ".debug_addr.dwo",
	[PART_RANGES] = ".debug_ranges.dwo",
};

/* An ELF file whose sections are then pointed at memory elsewhere, so that nothing is copied. */
struct shell {
	Elf64_Ehdr header;
	Elf64_Shdr none, names, parts[NR_PARTS];
	char text[NR_PARTS][NAME_SIZE];
};

struct split_unit {
	struct shell shell;
	Elf *elf;
	Dwarf *dwarf;
};

struct quest {
	uint64_t id;
	struct slice parts[NR_PARTS];
	struct split_unit *found;
	Dwarf_Die *die;
};

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->dwarf);
	elf_end(unit->elf);
	free(unit);
}

static void make_shell(struct shell *shell, const struct slice parts[NR_PARTS])
{
	const Elf64_Shdr placeholder = { .sh_type = SHT_STRTAB,
					 .sh_offset = offsetof(struct shell, text),
					 .sh_size = sizeof(shell->text) };

	shell->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, NATIVE_ORDER,
			     EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct shell, none),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 2 + NR_PARTS,
		.e_shstrndx = 1,
	};
	shell->names = placeholder;
	memcpy(shell->text, part_names, sizeof(part_names));
	for (uint32_t i = 0; i < NR_PARTS; i++) {
		shell->parts[i] = placeholder;
		shell->parts[i].sh_name = i * NAME_SIZE;
		shell->parts[i].sh_type = parts[i].size ? SHT_PROGBITS : SHT_NOBITS;
	}
	/* The table of names needs one that is not a part's. */
	shell->names.sh_name = NAME_SIZE - 1;
}

/* Sets quest->found if the parts hold its unit. */
static void try_parts(struct quest *quest)
{
	struct split_unit *unit = must_alloc(1, sizeof(*unit));
	const struct slice *parts = quest->parts;
	bool ready;
	uint64_t id;
	uint8_t type;

	make_shell(&unit->shell, parts);
	unit->elf = elf_memory((char *)&unit->shell, sizeof(unit->shell));
	ready = unit->elf;
	for (size_t i = 0; i < NR_PARTS && ready; i++)
		ready = !parts[i].size || section_replace(elf_getscn(unit->elf, 2 + i),
							  parts[i].bytes, parts[i].size);
	unit->dwarf = ready ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
	for (Dwarf_CU *next = NULL;
	     unit->dwarf && !dwarf_get_units(unit->dwarf, next, &next, NULL, &type, NULL, NULL);) {
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(next, NULL, NULL, quest->die, NULL, &id, NULL, NULL) &&
		    id == quest->id) {
			quest->found = unit;
			return;
		}
	}
	split_unit_free(unit);
}

/* Of sections with one name, the last: type units have sections of their own before it. */
static struct slice section_of(struct image *image, const char *name)
{
	const Elf_Data *data = NULL;

	for (struct section section = { 0 }; image_next_section(image, &section);)
		if (strcmp(section.name, name) == 0)
			data = elf_getdata(section.handle, NULL);
	return data && data->d_buf ? (struct slice){ data->d_buf, data->d_size } :
				     (struct slice){ 0 };
}

static bool try_file(struct image *file, void *context)
{
	struct quest *quest = context;
	struct slice index;

	if (!image_expanded(file) || !file_begin(file->file))
		return false;
	for (size_t i = 0; i <= PART_STRINGS; i++)
		quest->parts[i] = section_of(file, part_names[i]);
	index = section_of(file, ".debug_cu_index");
	if (file_end(file->file) && (!index.size || package_narrow(index, quest->id, quest->parts)))
		try_parts(quest);
	return quest->found;
}

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned int standard, unsigned int gnu,
			       Dwarf_Attribute *room)
{
	return dwarf_attr(die, standard, room) ?: dwarf_attr(die, gnu, room);
}

/* The unit's part of one of the skeleton's own sections, which libdw has read already. */
static struct slice from_base(struct image *owner, const char *name, Dwarf_Attribute *base)
{
	struct slice whole = section_of(owner, name);
	Dwarf_Word offset = 0;

	if ((base && dwarf_formudata(base, &offset)) || offset >= whole.size)
		return (struct slice){ 0 };
	return (struct slice){ whole.bytes + offset, whole.size - offset };
}

struct split_unit *split_unit_open(struct image *image, Dwarf_Die *skeleton, Dwarf_Die *die)
{
	struct quest quest = { .die = die };
	struct image *owner = image_source_file(image);
	const char *name, *directory;
	Dwarf_Attribute room;

	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &quest.id, NULL, NULL))
		return NULL;
	quest.parts[PART_ADDRESSES] =
		from_base(owner, ".debug_addr",
			  either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &room));
	quest.parts[PART_RANGES] = from_base(owner, ".debug_ranges",
					     dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &room));
	name = dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &room));
	directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &room));
	image_find_split(image, directory ?: "", name ?: "", try_file, &quest);
	return quest.found;
}
