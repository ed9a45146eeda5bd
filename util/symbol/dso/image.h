/*
 * What has been parsed of one ELF file. Each part is read when first needed and then kept in
 * memory, and the image owns all that these functions return.
 */
#ifndef UTIL_SYMBOL_DSO_IMAGE_H
#define UTIL_SYMBOL_DSO_IMAGE_H

#include <endian.h>
#include <gelf.h>
#include <string.h>

#include "util/base/macros.h"
#include "util/symbol/build_id.h"
#include "util/symbol/dso/files.h"

/* libelf and libdw read whole sections, so these bound what one file can make them allocate. */
#define MAX_TABLE_BYTES (512 * MIB)
#define MAX_DWARF_BYTES (2048 * MIB)

#define NATIVE_ORDER (__BYTE_ORDER == __LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

/* zlib can do little better than this, and no real symbols or DWARF come near it. */
static inline uint64_t most_expanded(uint64_t compressed_size)
{
	return MIN(compressed_size, MAX_DWARF_BYTES) * 1100 + MIB;
}

struct image {
	struct file *file;
	Elf *elf;
	VEC(GElf_Phdr) segments; /* the loadable ones */
	GElf_Phdr frame_index;	 /* .eh_frame_hdr, or all zeros */
	uint64_t entry;
	uint16_t machine;
	uint64_t table_bytes; /* of symbols and call frames */
	uint64_t dwarf_bytes; /* once decompressed */
	char *debuglink;
	uint32_t debuglink_crc;
	struct build_id build_id;
	GElf_Shdr mini_section; /* this and the next three are all zeros if there is none */
	GElf_Shdr relocations;
	struct {
		GElf_Shdr table, module;
	} go;
	enum missing problem; /* why it is of no use at all */
	bool has_lost_sections;
	bool is_go;
	bool is_split; /* a .dwo file or a package of them */
	bool is_package;
	bool has_code; /* a debug file has only the addresses of its program's */
	bool has_symtab;
	bool has_eh_frame;
	bool has_debug_frame;
	bool has_debug_info;

	bool sought_debug_file;
	bool sought_supplement;
	bool dwarf_is_whole;
	bool was_expanded;
	bool may_fetch;
	enum missing dwarf_problem;
	struct file *mini; /* in memory, and the image's own */
	struct go_table *go_table;
	struct image *debug_file;
	Dwarf *dwarf;
	struct strings copies; /* of sections, which libdw reads instead */
	struct symbols *symbols;
	struct frames *frames;
	struct lines *lines;
};

/* free.c */
void image_free(struct image *image);

/* elf.c. NULL if the file is NULL or no usable ELF file. */
struct image *image_of(struct file *file);
bool image_read(struct image *image, uint64_t address, void *bytes, size_t size);
/* Why image_of() gives NULL. */
enum missing image_problem(const struct file *file);
/* A section as it is in the file, with a NUL after it, for the caller to free. Or NULL. */
void *image_copy_section(struct image *image, const GElf_Shdr *section);
/* The same with its pointers filled in, as if the file were loaded where it was linked for. */
void *image_copy_relocated(struct image *image, const GElf_Shdr *section);
struct dso_words image_words_around(struct image *image, uint64_t address);

/* All zeros comes before the first. */
struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

/* Moves on to the next section that has a name and contents, if there is one. */
bool image_next_section(struct image *image, struct section *section);

/* mini.c. Sets image->mini if it has MiniDebugInfo, or says why that cannot be read. */
enum missing image_read_mini(struct image *image);

/* debug_file.c. Each returns NULL if there is none. */
struct image *image_debug_file(struct image *image);
/* The file's own DWARF, good only for call frames. */
Dwarf *image_dwarf(struct image *image);
/* The DWARF that describes the source, from the file or its debug file. */
Dwarf *image_source_dwarf(struct image *image);
/* The file that it is in. */
struct image *image_source_file(struct image *image);
/* The file at this path, which may be NULL, if it has this build id. */
struct image *image_with_id(struct files *files, const char *path, const char *build_id);
/* The program that has this build id, or else its debug file. */
struct image *image_search(struct files *files, const char *build_id);
/* The same from a server, which has only debug files. */
struct image *image_fetch(struct files *files, const char *build_id);
/* Whether the file's DWARF sections are in memory, expanded and safe to read. */
bool image_expanded(struct image *image);
/* Calls visit() with each file that may hold that unit of split DWARF, until it returns true. */
void image_find_split(struct image *image, const char *directory, const char *name,
		      bool (*visit)(struct image *, void *), void *context);

/* sections.c. The first two are for between file_begin() and file_end(). */
enum missing image_expand_dwarf(struct image *image);
/* libdw checks where a string starts, but not that it ends before its section does. */
bool image_end_strings(struct image *image);
/* Makes libelf give those bytes as the section's. They must outlive its Elf. */
bool section_replace(Elf_Scn *section, const void *bytes, size_t size);

/* symbols.c */
struct dso_symbol image_function_at(struct image *image, uint64_t address);
struct dso_symbol image_variable_at(struct image *image, uint64_t address);
struct dso_symbol image_symbol_named(struct image *image, const char *name);
void image_for_each_function(struct image *image, void (*visit)(struct dso_symbol, void *),
			     void *context);
enum missing image_why_no_name(struct image *image);
void image_read_symbols(struct image *image);
/* For when it has been given a debug file. The names that it has handed out stay. */
void image_read_symbols_again(struct image *image);
void symbols_free(struct symbols *symbols);

/* frames.c. The caller frees the frame. */
Dwarf_Frame *image_frame_at(struct image *image, uint64_t address);
uint64_t image_frame_start(struct image *image, uint64_t address);
void image_read_frames(struct image *image);
void frames_free(struct frames *frames);

/* lines.c */
size_t image_source_lines(struct image *image, uint64_t address,
			  struct source_line lines[MAX_SOURCE_LINES]);
enum missing image_why_no_lines(struct image *image, uint64_t address, size_t nr);
/* The same as for symbols. */
void image_read_lines_again(struct image *image);
void lines_free(struct lines *lines);

/* If there are too many, the outer ones are kept: they are the program's own code. */
static inline size_t keep_outer_lines(struct source_line kept[MAX_SOURCE_LINES],
				      const struct source_line *all, size_t nr)
{
	size_t count = MIN(nr, MAX_SOURCE_LINES);

	memcpy(kept, all + nr - count, count * sizeof(*all));
	return count;
}

#endif
