/* Call frame information, which also tells where the functions of a stripped file start. */
#include <dwarf.h>

#include "util/symbol/dso/image.h"
#include "util/symbol/dso/lines/spans.h"

struct frames {
	Dwarf_CFI *eh_frame;
	bool read_starts;
	struct numbers starts;
};

/* .eh_frame_hdr, in the one encoding that linkers use. Its addresses count from its own. */
struct index_header {
	uint8_t version;
	uint8_t frames_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t frames;
	uint32_t count;
};

struct index_entry {
	int32_t start;
	int32_t description;
};

/*
 * Where no section gives the size of .eh_frame, libdw has libelf read the whole file, and libelf
 * then never frees the sections that it had read before.
 */
static bool can_find_eh_frame(const struct image *image)
{
	return image->has_eh_frame || (!elf_nextscn(image->elf, NULL) &&
				       (uint64_t)image->file->status.st_size <= MAX_TABLE_BYTES);
}

static struct frames *frames_of(struct image *image)
{
	struct frames *frames;

	if (image->frames)
		return image->frames;
	frames = image->frames = must_alloc(1, sizeof(*frames));
	if (!can_find_eh_frame(image) || !file_begin(image->file))
		return frames;
	frames->eh_frame = dwarf_getcfi_elf(image->elf);
	if (!file_end(image->file) && frames->eh_frame) {
		dwarf_cfi_end(frames->eh_frame);
		frames->eh_frame = NULL;
	}
	return frames;
}

static Dwarf_Frame *frame_in(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

static Dwarf_Frame *debug_frame_at(struct image *image, uint64_t address)
{
	Dwarf *dwarf = image && image->has_debug_frame ? image_dwarf(image) : NULL;

	return dwarf ? frame_in(dwarf_getcfi(dwarf), address) : NULL;
}

Dwarf_Frame *image_frame_at(struct image *image, uint64_t address)
{
	return frame_in(frames_of(image)->eh_frame, address) ?:
		       debug_frame_at(image, address)	     ?:
		       debug_frame_at(image_debug_file(image), address);
}

static void read_starts(struct image *image, struct numbers *starts)
{
	const GElf_Phdr *index = &image->frame_index;
	AUTO_FREE struct index_entry *entries = NULL;
	struct index_header header;

	if (index->p_filesz < sizeof(header) || index->p_filesz > MAX_TABLE_BYTES ||
	    !image_read(image, index->p_vaddr, &header, sizeof(header)))
		return;
	if (header.version != 1 || (header.frames_encoding & 7) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !header.count ||
	    header.count > MIN(MAX_SPANS, (index->p_filesz - sizeof(header)) / sizeof(*entries)))
		return;
	entries = must_alloc(header.count, sizeof(*entries));
	if (!image_read(image, index->p_vaddr + sizeof(header), entries,
			header.count * sizeof(*entries)))
		return;
	for (size_t i = 0; i < header.count; i++)
		vec_push(starts, index->p_vaddr + (uint64_t)(int64_t)entries[i].start);
}

static const struct numbers *starts_of(struct image *image)
{
	struct frames *frames = frames_of(image);

	if (!frames->read_starts)
		read_starts(image, &frames->starts);
	frames->read_starts = true;
	return &frames->starts;
}

void image_read_frames(struct image *image)
{
	starts_of(image);
	if (image->has_debug_frame)
		image_dwarf(image);
}

uint64_t image_frame_start(struct image *image, uint64_t address)
{
	struct frames *frames = frames_of(image);
	/* The index has no ends: only this shows that the address is not past the function's. */
	AUTO_FREE Dwarf_Frame *frame = frame_in(frames->eh_frame, address);
	size_t nr = frame ? numbers_up_to(starts_of(image), address) : 0;

	return nr ? frames->starts.items[nr - 1] : 0;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	if (frames->eh_frame)
		dwarf_cfi_end(frames->eh_frame);
	vec_free(&frames->starts);
	free(frames);
}
