#include "util/symbol/search/index.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

#include "util/symbol/dso/image.h"

#define MAX_ENTRIES 1000000

static void add_path(struct search *search, const char *key, const char *path, bool has_symtab)
{
	struct strings *paths;

	(void)set_claim(&search->files, hash_string(0, key), paths);
	strings_add(paths, path);
	if (has_symtab)
		set_add_once(&search->with_symtab, hash_string(0, key),
			     paths->items[paths->nr - 1]);
}

/* It is opened as warily as a traced program's file, and let go at once. */
static void add_file(struct search *search, const char *path)
{
	struct files files;
	struct file *file;
	const struct image *image;

	files_init(&files);
	file = files_get_path(&files, path, 0);
	image = image_of(file);
	if (image && image->is_package)
		strings_add(&search->packages, path);
	else if (image && image->is_split)
		add_path(search, basename(path), path, false);
	else if (image && image->build_id.text[0])
		add_path(search, image->build_id.text, path, image->has_symtab);
	if (file)
		image_free(file->image);
	files_free(&files);
}

/* Links are followed, as a .build-id tree is made of them, but no folder is read twice. */
static enum status add_entries(struct search *search, FTS *walk, const char *folder)
{
	enum status status = STATUS_OK;
	struct set seen = { 0 };
	size_t nr = 0;

	for (FTSENT *entry; !status && (entry = fts_read(walk));) {
		bool is_unreadable = entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
				     entry->fts_info == FTS_NS;
		const struct stat *file = entry->fts_statp;
		char *mark;

		if (!entry->fts_level && (is_unreadable || entry->fts_info == FTS_SLNONE))
			status = fail_usage("cannot read '%s' for --symbols: %s", folder,
					    strerror(entry->fts_errno ?: ENOENT));
		else if (is_unreadable)
			log_warning("cannot read %s: %s", entry->fts_path,
				    strerror(entry->fts_errno));
		else if (++nr > MAX_ENTRIES)
			status = fail_usage(
				"'%s' has over %d files: give --symbols a folder further down",
				folder, MAX_ENTRIES);
		else if (entry->fts_info == FTS_F)
			add_file(search, entry->fts_path);
		else if (entry->fts_info == FTS_D &&
			 !set_claim(&seen, hash_number(file->st_dev, file->st_ino), mark) &&
			 fts_set(walk, entry, FTS_SKIP))
			status = fail_cannot("cannot read %s: %s", folder, strerror(errno));
	}
	set_free(&seen, free);
	return status;
}

static enum status add_folder(struct search *search, char *folder)
{
	FTS *walk = fts_open((char *[]){ folder, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	enum status status;

	if (!walk)
		return fail_usage("cannot read '%s' for --symbols: %s", folder, strerror(errno));
	status = add_entries(search, walk, folder);
	fts_close(walk);
	return status;
}

enum status search_prepare(struct search *search)
{
	enum status status = search->server.wanted ? debuginfod_check(&search->server) : STATUS_OK;

	vec_for_each(folder, &search->folders)
		status = status ?: add_folder(search, *folder);
	if (!status && search->folders.nr && !search->files.nr && !search->packages.nr)
		log_warning("--symbols has no ELF file with a build id, and no split DWARF");
	return status;
}
