/* libdw checks where a string starts, but not that it ends before its section does. */
#include <string.h>

#include "util/base/text.h"
#include "util/symbol/dso/image.h"

static bool holds_strings(const char *name)
{
	static const char *const prefixes[] = { ".debug_", ".zdebug_", ".gnu.debuglto_.debug_" };
	static const char *const kinds[] = { "str", "line_str", "info", "types" };

	array_for_each(prefix, prefixes)
		array_for_each(kind, kinds)
			if (text_starts_with(name, *prefix) &&
			    text_starts_with(name + strlen(*prefix), *kind))
				return true;
	return false;
}

/* A sound .debug_info may end in any byte, so the NUL goes after it and nothing is refused. */
static void end_with_nul(struct image *image, Elf_Data *data)
{
	char *copy;

	if (!data || !data->d_buf || !data->d_size || !((char *)data->d_buf)[data->d_size - 1])
		return;
	copy = must_alloc(data->d_size + 1, 1);
	data->d_buf = memcpy(copy, data->d_buf, data->d_size);
	vec_push(&image->copies, copy);
}

/* By now libdw has expanded the sections, and has kept their Elf_Data but no pointer into them. */
void image_end_strings(struct image *image)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(image->elf, names, header.sh_name) :
					   NULL;

		if (name && holds_strings(name))
			end_with_nul(image, elf_getdata(section, NULL));
	}
}
