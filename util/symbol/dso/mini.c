/*
 * MiniDebugInfo: Fedora and its relatives strip a program, and then put back an ELF file that has
 * only its function symbols, compressed with xz, as the section .gnu_debugdata.
 */
#include <lzma.h>

#include "util/symbol/dso/image.h"

#define MAX_MINI_BYTES	   (256 * MIB)
#define MAX_DECODER_MEMORY (128 * MIB) /* xz -9 takes 65 MiB */

static enum missing problem_of(lzma_ret result)
{
	if (result == LZMA_FORMAT_ERROR || result == LZMA_OPTIONS_ERROR)
		return MISSING_COMPRESSION;
	if (result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR)
		return MISSING_TOO_LARGE;
	return result == LZMA_STREAM_END ? MISSING_NONE : MISSING_DAMAGED;
}

/* Fills in the file's memory and size. */
static enum missing expand(const void *packed, size_t size, struct file *file)
{
	size_t limit = MIN(most_expanded(size), MAX_MINI_BYTES), room = 0;
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);

	stream.next_in = packed;
	stream.avail_in = size;
	while (result == LZMA_OK && stream.total_out < limit) {
		room = MIN(2 * MAX(room, size), limit);
		file->memory = must_resize(file->memory, room, 1);
		stream.next_out = (uint8_t *)file->memory + stream.total_out;
		stream.avail_out = room - stream.total_out;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	file->status.st_size = (off_t)stream.total_out;
	lzma_end(&stream);
	return problem_of(result);
}

enum missing image_read_mini(struct image *image)
{
	AUTO_FREE void *packed = NULL;
	enum missing problem;

	if (image->mini || !image->mini_section.sh_size)
		return MISSING_NONE;
	packed = image_copy_section(image, &image->mini_section);
	if (!packed)
		return MISSING_DAMAGED;
	image->mini = must_alloc(1, sizeof(*image->mini));
	problem = expand(packed, image->mini_section.sh_size, image->mini);
	if (!problem)
		return image_of(image->mini) ? MISSING_NONE : image_problem(image->mini);
	free(image->mini->memory);
	free(image->mini);
	image->mini = NULL;
	return problem;
}
