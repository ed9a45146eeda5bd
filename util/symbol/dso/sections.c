/* Readying a file's DWARF sections for libdw: expanding them, and making their strings safe. */
#include <string.h>
#include <zstd.h>

#include "util/base/text.h"
#include "util/symbol/dso/image.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* Some versions of libdw read a section's translated data, and others its raw data. */
bool section_replace(Elf_Scn *section, const void *bytes, size_t size)
{
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };
	GElf_Shdr header;

	if (!views[0] || !views[1] || !gelf_getshdr(section, &header))
		return false;
	array_for_each(view, views) {
		(*view)->d_buf = (void *)bytes;
		(*view)->d_size = size;
		(*view)->d_type = ELF_T_BYTE;
	}
	header.sh_size = size;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(section, &header);
}

/* libelf knows zstd only from version 0.189 on. */
static bool expand_zstd(struct image *image, Elf_Scn *section, size_t size)
{
	size_t skip = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	const Elf_Data *data = elf_getdata(section, NULL);
	char *bytes = must_alloc(size + 1, 1);

	vec_push(&image->copies, bytes);
	return data && data->d_size > skip &&
	       ZSTD_decompress(bytes, size, (char *)data->d_buf + skip, data->d_size - skip) ==
		       size &&
	       section_replace(section, bytes, size);
}

static enum missing expand(struct image *image, const struct section *section)
{
	GElf_Chdr header;
	bool expanded;

	if (!(section->header.sh_flags & SHF_COMPRESSED))
		return MISSING_NONE;
	if (!gelf_getchdr(section->handle, &header))
		return MISSING_DAMAGED;
	if (header.ch_size > most_expanded(section->header.sh_size))
		return MISSING_TOO_LARGE;
	if (header.ch_type == ELFCOMPRESS_ZLIB)
		expanded = elf_compress(section->handle, 0, 0) >= 0;
	else if (header.ch_type == COMPRESSED_BY_ZSTD)
		expanded = expand_zstd(image, section->handle, header.ch_size);
	else
		return MISSING_COMPRESSION;
	return expanded ? MISSING_NONE : MISSING_DAMAGED;
}

enum missing image_expand_dwarf(struct image *image)
{
	enum missing problem = MISSING_NONE;

	for (struct section section = { 0 }; !problem && image_next_section(image, &section);)
		if (text_starts_with(section.name, ".debug"))
			problem = expand(image, &section);
	return problem;
}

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
static bool end_with_nul(struct image *image, Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	char *copy;

	if (!data || !data->d_buf || !data->d_size || !((char *)data->d_buf)[data->d_size - 1])
		return true;
	copy = must_alloc(data->d_size + 1, 1);
	vec_push(&image->copies, copy);
	return section_replace(section, memcpy(copy, data->d_buf, data->d_size), data->d_size);
}

/* libdw has kept the sections' Elf_Data, but no pointer into them. */
bool image_end_strings(struct image *image)
{
	for (struct section section = { 0 }; image_next_section(image, &section);)
		if (holds_strings(section.name) && !end_with_nul(image, section.handle))
			return false;
	return true;
}
