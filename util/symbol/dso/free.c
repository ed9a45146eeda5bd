/* Freeing an image, which is the one step that knows all of its parts. */
#include "util/symbol/dso/go/table.h"

static void free_parts(struct image *image)
{
	if (!image)
		return;
	go_table_free(image->go_table);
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

/* MiniDebugInfo's own MiniDebugInfo is never read. */
void image_free(struct image *image)
{
	struct file *mini = image ? image->mini : NULL;

	free_parts(image);
	if (!mini)
		return;
	free_parts(mini->image);
	free(mini->memory);
	free(mini);
}
