#include "util/symbol/dso/go/module.h"

#include <string.h>

/* A stripped file has no symbol for it, but it starts with pointers to the table and its names. */
struct go_module go_module_find(struct image *image, uint64_t table, const struct go_header *header)
{
	const GElf_Shdr *section = &image->go.module;
	const uint64_t start[] = { table, table + header->names };
	struct go_module module = { 0 };
	AUTO_FREE char *bytes =
		section->sh_size < sizeof(module) ? NULL : image_copy_relocated(image, section);
	const char *found;

	if (!bytes)
		return module;
	found = memmem(bytes, section->sh_size, start, sizeof(start));
	if (found)
		memcpy(&module, found,
		       MIN(sizeof(module), section->sh_size - (size_t)(found - bytes)));
	return module;
}
