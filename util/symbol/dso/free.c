/* Freeing an image, which is the one step that knows all of its parts. */
#include "util/symbol/dso/image.h"

void image_free(struct image *image)
{
	if (!image)
		return;
	symbols_free(image->symbols);
	frames_free(image->frames);
	lines_free(image->lines);
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	strings_free(&image->copies);
	vec_free(&image->segments);
	free(image->debuglink);
	free(image);
}
