/*
 * When lockstat lets go of a traced program's files. Most are never needed, so one that can be held
 * harmlessly is left unread until nothing maps it. Any other is read at once, and closed.
 */
#include "util/symbol/dso.h"

#include "util/base/clock.h"
#include "util/symbol/dso/table.h"

#define SWEEP_INTERVAL (125 * NS_PER_MS)
/* A program that is run over and over should not be opened, or read, each time. */
#define OPEN_LINGER  (250 * NS_PER_MS)
#define SPARE_LINGER (10 * NS_PER_S)
/* Beyond this, a file that cannot be held is looked for again if it is ever needed. */
#define MAX_SPARE_BYTES (256 * MIB)

static void read_ahead(struct image *image, const struct dso_wants *wants)
{
	struct file *file = image->file;
	bool needed = file->needed;

	image_read_frames(image);
	if (file->is_program) {
		image_read_symbols(image);
		if (wants->read_code)
			wants->read_code(&(struct dso){ .path = file->origin.path, .file = file },
					 wants->context);
	}
	if (wants->lines)
		image_source_dwarf(image);
	file->needed = needed;
}

/* Returns false if there is no room for it. */
static bool add_spare(struct dsos *dsos, const struct image *image, const struct dso_wants *wants)
{
	struct spare_file spare = { image->file, image->table_bytes };

	if (wants->lines || image->has_debug_frame)
		spare.bytes += image->dwarf_bytes;
	if (spare.bytes > MAX_SPARE_BYTES - dsos->spare_bytes)
		return false;
	dsos->spare_bytes += spare.bytes;
	vec_push(&dsos->spares, spare);
	return true;
}

static void release(struct dsos *dsos, struct file *file, const struct dso_wants *wants)
{
	if (!file->read_ahead && (file->needed || file->nr_mappings)) {
		struct image *image = image_of(file);

		file->read_ahead = !image || file->needed || add_spare(dsos, image, wants);
		if (image && file->read_ahead)
			read_ahead(image, wants);
	}
	file_close(file);
}

static bool has_been_unmapped_for(struct file *file, uint64_t length, uint64_t now)
{
	if (file->nr_mappings)
		return false;
	file->unmapped_since = file->unmapped_since ?: now;
	return now - file->unmapped_since >= length;
}

static void release_files(struct dsos *dsos, const struct dso_wants *wants, uint64_t now)
{
	struct files *files = &dsos->files;
	VEC(struct file *) due = { 0 };

	/* Reading one can open its debug file, which then takes another turn. */
	do {
		files->must_close_some = false;
		vec_for_each(file, &files->open)
			if (!(*file)->handle.may_stay ||
			    has_been_unmapped_for(*file, OPEN_LINGER, now))
				vec_push(&due, *file);
		vec_for_each(file, &due)
			release(dsos, *file, wants);
		vec_free(&due);
	} while (files->must_close_some);
}

static void forget_spares(struct dsos *dsos, uint64_t now)
{
	for (size_t i = dsos->spares.nr; i--;) {
		struct spare_file *spare = &dsos->spares.items[i];
		struct file *file = spare->file;

		if (!file->needed) {
			if (!has_been_unmapped_for(file, SPARE_LINGER, now))
				continue;
			image_free(file->image);
			file->image = NULL;
			file->read_ahead = false;
		}
		dsos->spare_bytes -= spare->bytes;
		*spare = dsos->spares.items[--dsos->spares.nr];
	}
}

void dsos_let_go(struct dsos *dsos, const struct dso_wants *wants, uint64_t now)
{
	for (size_t i = dsos->jit_maps.nr; i--;)
		if (!jit_map_tend(dsos->jit_maps.items[i]))
			dsos->jit_maps.items[i] = dsos->jit_maps.items[--dsos->jit_maps.nr];
	if (!dsos->files.must_close_some && now < dsos->next_sweep)
		return;
	release_files(dsos, wants, now);
	forget_spares(dsos, now);
	dsos->next_sweep = now + SWEEP_INTERVAL;
}
