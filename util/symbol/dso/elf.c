/* An ELF file's headers, and the checks that it passes before anything else of it is read. */
#include <elfutils/libdwelf.h>
#include <string.h>

#include "util/base/text.h"
#include "util/symbol/dso/image.h"

/*
 * Counts too large for the header are kept elsewhere, and libelf allocates by them unasked. Only
 * object files and core dumps need them.
 */
static bool has_plain_header(struct file *file)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!file_read_at(file, 0, &header, sizeof(header)) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.wide.e_ident[EI_DATA] != NATIVE_ORDER)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

/* libelf refuses what is not in the file, and the cap keeps sums from overflowing. */
static uint64_t cost_of(const struct image *image, uint64_t size)
{
	return size > (uint64_t)image->file->status.st_size ? 0 : MIN(size, MAX_DWARF_BYTES + 1);
}

/* The memory that reading a section takes. */
static uint64_t section_cost(const struct image *image, const GElf_Shdr *section, const char *name)
{
	uint64_t expanded = 0;
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
	} header = { .wide = { 0 } };
	bool is_compressed = section->sh_flags & SHF_COMPRESSED;

	if (section->sh_type == SHT_NOBITS)
		return 0;
	if ((is_compressed || text_starts_with(name, ".z")) &&
	    file_read_at(image->file, section->sh_offset, &header,
			 MIN(sizeof(header), section->sh_size))) {
		if (!is_compressed) {
			memcpy(&expanded, (char *)&header + strlen("ZLIB"), sizeof(expanded));
			expanded = be64toh(expanded);
		} else if (gelf_getclass(image->elf) == ELFCLASS32) {
			expanded = header.narrow.ch_size;
		} else {
			expanded = header.wide.ch_size;
		}
	}
	return cost_of(image, section->sh_size) + MIN(expanded, MAX_DWARF_BYTES + 1);
}

/* Each of the next three returns how much memory the tables that it has seen will take. */
static uint64_t read_segments(struct image *image)
{
	uint64_t cost = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			vec_push(&image->segments, segment);
		if (segment.p_type == PT_GNU_EH_FRAME)
			image->frame_index = segment;
		if (segment.p_type == PT_GNU_EH_FRAME || segment.p_type == PT_NOTE)
			cost += cost_of(image, segment.p_filesz);
	}
	return cost;
}

static uint64_t read_section_types(struct image *image)
{
	uint64_t cost = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		image->has_symtab |= header.sh_type == SHT_SYMTAB;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
		    header.sh_type == SHT_STRTAB || header.sh_type == SHT_NOTE ||
		    header.sh_type == SHT_GROUP)
			cost += section_cost(image, &header, "");
	}
	return cost;
}

bool image_next_section(struct image *image, struct section *section)
{
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return false;
	while ((section->handle = elf_nextscn(image->elf, section->handle))) {
		section->name = gelf_getshdr(section->handle, &section->header) ?
					elf_strptr(image->elf, names, section->header.sh_name) :
					NULL;
		if (section->name && section->header.sh_type != SHT_NOBITS)
			return true;
	}
	return false;
}

/* The table has a section of its own unless an external linker has merged it into another. */
static void note_go_section(struct image *image, const struct section *section)
{
	const char *name = section->name;
	bool is_table = text_ends_with(name, ".gopclntab");

	image->is_go |= is_table || !strcmp(name, ".go.buildinfo") || !strcmp(name, ".go_export");
	if (is_table || (!strcmp(name, ".data.rel.ro") && !image->go.table.sh_size))
		image->go.table = section->header;
	if (!strcmp(name, ".go.module") ||
	    (!strcmp(name, ".noptrdata") && !image->go.module.sh_size))
		image->go.module = section->header;
}

static uint64_t read_section_names(struct image *image)
{
	uint64_t cost = 0;

	for (struct section section = { 0 }; image_next_section(image, &section);) {
		const char *name = section.name;

		if (text_starts_with(name, ".eh_frame") || text_starts_with(name, ".gnu_debug"))
			cost += section_cost(image, &section.header, name);
		else if (text_starts_with(name, ".debug") || text_starts_with(name, ".zdebug") ||
			 text_starts_with(name, ".gnu.debuglto"))
			image->dwarf_bytes += section_cost(image, &section.header, name);
		if (strcmp(name, ".gnu_debugdata") == 0)
			image->mini_section = section.header;
		if (!strcmp(name, ".rela") || !strcmp(name, ".rela.dyn"))
			image->relocations = section.header;
		note_go_section(image, &section);
		image->has_lost_sections = false;
		image->has_code |= section.header.sh_flags & SHF_EXECINSTR;
		image->has_eh_frame |= strcmp(name, ".eh_frame") == 0;
		image->has_debug_frame |=
			!strcmp(name, ".debug_frame") || !strcmp(name, ".zdebug_frame");
		image->has_debug_info |=
			!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info");
		image->is_split |= strcmp(name, ".debug_info.dwo") == 0;
		image->is_package |= strcmp(name, ".debug_cu_index") == 0;
	}
	return cost + (image->is_go ? cost_of(image, image->go.table.sh_size) : 0);
}

static enum missing read_headers(struct image *image)
{
	struct file *file = image->file;
	GElf_Ehdr header;
	const char *link;
	uint64_t cost;

	if (!has_plain_header(file) || elf_version(EV_CURRENT) == EV_NONE)
		return MISSING_DAMAGED;
	/* A file that is mapped raises SIGBUS when it is truncated. */
	image->elf = file->memory ? elf_memory(file->memory, (size_t)file->status.st_size) :
				    elf_begin(file->files->window, ELF_C_READ, NULL);
	if (!image->elf || elf_kind(image->elf) != ELF_K_ELF || !gelf_getehdr(image->elf, &header))
		return MISSING_DAMAGED;
	image->entry = header.e_entry;
	image->machine = header.e_ident[EI_CLASS] == ELFCLASS64 ? header.e_machine : EM_NONE;
	image->has_lost_sections = header.e_shnum; /* until one is found */
	/* The names are in one of the tables, so they wait until its size has been checked. */
	cost = read_segments(image) + read_section_types(image);
	image->table_bytes = cost > MAX_TABLE_BYTES ? cost : cost + read_section_names(image);
	if (image->table_bytes > MAX_TABLE_BYTES)
		return MISSING_TOO_LARGE;
	image->build_id = build_id_of_elf(image->elf);
	link = dwelf_elf_gnu_debuglink(image->elf, &image->debuglink_crc);
	if (link && !strchr(link, '/'))
		image->debuglink = must_strdup(link);
	return MISSING_NONE;
}

struct image *image_of(struct file *file)
{
	if (file && !file->image && file_begin(file)) {
		enum missing problem;

		file->image = must_alloc(1, sizeof(*file->image));
		file->image->file = file;
		problem = read_headers(file->image);
		file->image->problem = file_end(file) ? problem : MISSING_FILE;
	}
	return image_problem(file) ? NULL : file->image;
}

enum missing image_problem(const struct file *file)
{
	return file && file->image ? file->image->problem : MISSING_FILE;
}

void *image_copy_section(struct image *image, const GElf_Shdr *section)
{
	char *bytes;

	if (!cost_of(image, section->sh_size) || section->sh_size > MAX_TABLE_BYTES)
		return NULL;
	bytes = must_alloc(section->sh_size + 1, 1);
	if (file_read_at(image->file, section->sh_offset, bytes, section->sh_size))
		return bytes;
	free(bytes);
	return NULL;
}

/* In a position-independent file, a pointer's value may be only in its relocation. */
void *image_copy_relocated(struct image *image, const GElf_Shdr *section)
{
	char *bytes =
		section->sh_size < sizeof(uint64_t) ? NULL : image_copy_section(image, section);
	AUTO_FREE Elf64_Rela *list = bytes ? image_copy_section(image, &image->relocations) : NULL;
	size_t nr = list ? image->relocations.sh_size / sizeof(*list) : 0;

	for (size_t i = 0; i < nr; i++) {
		uint64_t into = list[i].r_offset - section->sh_addr;

		if (!ELF64_R_SYM(list[i].r_info) && into <= section->sh_size - sizeof(uint64_t))
			memcpy(bytes + into, &list[i].r_addend, sizeof(uint64_t));
	}
	return bytes;
}

struct dso_words image_words_around(struct image *image, uint64_t address)
{
	struct dso_words words = { 0 };
	GElf_Shdr found = { 0 };

	if (!file_begin(image->file))
		return words;
	for (struct section section = { 0 }; image_next_section(image, &section);)
		if (section.header.sh_flags & SHF_ALLOC &&
		    address - section.header.sh_addr < section.header.sh_size)
			found = section.header;
	if (file_end(image->file))
		words.items = image_copy_relocated(image, &found);
	words.nr = words.items ? found.sh_size / sizeof(*words.items) : 0;
	words.address = found.sh_addr;
	return words;
}

bool image_read(struct image *image, uint64_t address, void *bytes, size_t size)
{
	vec_for_each(segment, &image->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz && size <= segment->p_filesz - into)
			return file_read_at(image->file, segment->p_offset + into, bytes, size);
	}
	return false;
}
