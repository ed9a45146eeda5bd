/*
 * What has been parsed of one ELF file. Each part is read when first needed and then kept in
 * memory, and the image owns all that these functions return.
 */
#ifndef UTIL_SYMBOL_DSO_IMAGE_H
#define UTIL_SYMBOL_DSO_IMAGE_H

#include <gelf.h>

#include "util/base/macros.h"
#include "util/symbol/build_id.h"
#include "util/symbol/dso/files.h"

/* libelf and libdw read whole sections, so these bound what one file can make them allocate. */
#define MAX_TABLE_BYTES (512 * MIB)
#define MAX_DWARF_BYTES (2048 * MIB)

struct image {
	struct file *file;
	Elf *elf;
	VEC(GElf_Phdr) segments; /* the loadable ones */
	GElf_Phdr frame_index;	 /* .eh_frame_hdr, or all zeros */
	uint64_t table_bytes;	 /* of symbols and call frames */
	uint64_t dwarf_bytes;	 /* once decompressed */
	char *debuglink;
	uint32_t debuglink_crc;
	struct build_id build_id;
	bool usable;
	bool has_symtab;
	bool has_eh_frame;
	bool has_debug_frame;
	bool has_debug_info;

	bool sought_debug_file;
	bool sought_dwarf;
	bool sought_supplement;
	bool dwarf_is_whole;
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

/* debug_file.c. Each returns NULL if there is none. */
struct image *image_debug_file(struct image *image);
/* The file's own DWARF, good only for call frames. */
Dwarf *image_dwarf(struct image *image);
/* The DWARF that describes the source, from the file or its debug file. */
Dwarf *image_source_dwarf(struct image *image);

/* strings.c. Makes libdw's strings safe to read. Call it before file_end(). */
void image_end_strings(struct image *image);

/* symbols.c */
struct dso_symbol image_function_at(struct image *image, uint64_t address);
struct dso_symbol image_variable_at(struct image *image, uint64_t address);
void image_for_each_function(struct image *image, void (*visit)(struct dso_symbol, void *),
			     void *context);
void image_read_symbols(struct image *image);
void symbols_free(struct symbols *symbols);

/* frames.c. The caller frees the frame. */
Dwarf_Frame *image_frame_at(struct image *image, uint64_t address);
uint64_t image_frame_start(struct image *image, uint64_t address);
void image_read_frames(struct image *image);
void frames_free(struct frames *frames);

/* lines.c */
size_t image_source_lines(struct image *image, uint64_t address,
			  struct source_line lines[MAX_SOURCE_LINES]);
void lines_free(struct lines *lines);

#endif
