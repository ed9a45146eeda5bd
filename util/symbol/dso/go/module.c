#include "util/symbol/dso/go/module.h"

#include <string.h>

/* In a position-independent file, a pointer's value may be only in its relocation. */
static void relocate(struct image *image, const GElf_Shdr *section, char *bytes)
{
	AUTO_FREE Elf64_Rela *list = image_copy_section(image, &image->go.relocations);
	size_t nr = list ? image->go.relocations.sh_size / sizeof(*list) : 0;

	for (size_t i = 0; i < nr; i++) {
		uint64_t into = list[i].r_offset - section->sh_addr;

		if (!ELF64_R_SYM(list[i].r_info) && into <= section->sh_size - sizeof(uint64_t))
			memcpy(bytes + into, &list[i].r_addend, sizeof(uint64_t));
	}
}

/* A stripped file has no symbol for it, but it starts with pointers to the table and its names. */
struct go_module go_module_find(struct image *image, uint64_t table, const struct go_header *header)
{
	const GElf_Shdr *section = &image->go.module;
	const uint64_t start[] = { table, table + header->names };
	struct go_module module = { 0 };
	AUTO_FREE char *bytes =
		section->sh_size < sizeof(module) ? NULL : image_copy_section(image, section);
	const char *found;

	if (!bytes)
		return module;
	relocate(image, section, bytes);
	found = memmem(bytes, section->sh_size, start, sizeof(start));
	if (found)
		memcpy(&module, found,
		       MIN(sizeof(module), section->sh_size - (size_t)(found - bytes)));
	return module;
}
