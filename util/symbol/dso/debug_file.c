/* Finding a file's separate debug file and its DWARF. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "util/symbol/dso/image.h"
#include "util/symbol/search/search.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CRC_CHUNK	65536

/* What proves that a file is the right one. */
struct wanted {
	struct build_id build_id;
	const uint32_t *crc; /* for where either side has no build id; may be NULL */
	bool (*visit)(struct image *, void *); /* for split DWARF, which has ids of its own */
	void *context;
};

static bool has_crc(struct file *file, uint32_t expected)
{
	AUTO_FREE unsigned char *chunk = must_alloc(CRC_CHUNK, 1);
	uint64_t size = (uint64_t)file->status.st_size;
	uLong crc = 0;

	if (size > MAX_DWARF_BYTES)
		return false;
	for (uint64_t at = 0; at < size; at += CRC_CHUNK) {
		size_t length = MIN(CRC_CHUNK, size - at);

		if (!file_read_at(file, at, chunk, length))
			return false;
		crc = crc32_z(crc, chunk, length);
	}
	return crc == expected;
}

static bool is_wanted(struct image *image, const struct wanted *wanted)
{
	if (wanted->visit)
		return image->is_split && wanted->visit(image, wanted->context);
	if (wanted->build_id.text[0] && image->build_id.text[0])
		return strcmp(image->build_id.text, wanted->build_id.text) == 0;
	return wanted->crc && has_crc(image->file, *wanted->crc);
}

/* `root` is a link in procfs, or empty for lockstat's own. */
static struct image *find_under(struct image *image, const char *root, int pid, const char *path,
				const struct wanted *wanted)
{
	AUTO_FREE char *place = must_format("%s%s", root, path);
	struct image *other = image_of(files_get_path(image->file->files, place, pid));

	if (other && other != image && (other->has_symtab || other->dwarf_bytes) &&
	    is_wanted(other, wanted))
		return other;
	return NULL;
}

/* Tries a path, which it frees, under the root of the image's process and then under lockstat's. */
static struct image *find(struct image *image, char *path, const struct wanted *wanted)
{
	const struct file *file = image->file;
	int pid = file->origin.pid;
	AUTO_FREE char *living = must_format("/proc/%d/root", pid);
	struct image *found = pid > 0 ? find_under(image, living, pid, path, wanted) : NULL;

	if (!found && file->root) {
		AUTO_FREE char *kept = must_format("/proc/self/fd/%d", file->root->handle.fd);

		found = find_under(image, kept, 0, path, wanted);
	}
	found = found ?: find_under(image, "", 0, path, wanted);
	free(path);
	return found;
}

struct image *image_with_id(struct files *files, const char *path, const char *build_id)
{
	struct image *image = image_of(files_get_path(files, path, 0));

	return image && strcmp(image->build_id.text, build_id) == 0 ? image : NULL;
}

static int worth_as_debug_file(const struct image *image)
{
	return image ? 4 * image->has_debug_info + 2 * image->has_symtab + !!image->dwarf_bytes : 0;
}

static int worth_as_program(const struct image *image)
{
	return image ? 1 + 8 * image->has_code + worth_as_debug_file(image) : 0;
}

/* A folder may have a program, its stripped copy and its debug file, all with one build id. */
static struct image *best_found(struct files *files, const char *build_id,
				int (*worth)(const struct image *))
{
	const struct strings *paths = search_files(files->search, build_id);
	struct image *best = NULL;

	vec_for_each(path, paths) {
		struct image *image = image_with_id(files, *path, build_id);

		if (worth(image) > worth(best))
			best = image;
	}
	return best;
}

struct image *image_search(struct files *files, const char *build_id)
{
	return best_found(files, build_id, worth_as_program);
}

struct image *image_fetch(struct files *files, const char *build_id)
{
	const char *path = search_fetch(files->search, build_id);
	struct image *image = image_with_id(files, path, build_id);

	if (path && !image)
		search_reject(files->search, build_id);
	return image;
}

static struct image *find_by_build_id(struct image *image, const struct wanted *wanted)
{
	const char *id = wanted->build_id.text;
	struct image *given, *installed;

	if (!id[0])
		return NULL;
	given = best_found(image->file->files, id, worth_as_debug_file);
	if (given && given != image && given->has_debug_info)
		return given;
	installed = find(image, must_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2),
			 wanted);
	return installed ?: given == image ? NULL : given;
}

/* Looks for a name relative to the directory that `beside` is in. */
static struct image *find_near(struct image *image, const char *prefix, const char *beside,
			       const char *middle, const char *name, const struct wanted *wanted)
{
	const char *slash = strrchr(beside, '/');

	if (beside[0] != '/' || !slash)
		return NULL;
	return find(image,
		    must_format("%s%.*s/%s%s", prefix, (int)(slash - beside), beside, middle, name),
		    wanted);
}

/* In the order that gdb looks. */
static struct image *find_by_link(struct image *image)
{
	const struct wanted wanted = { .build_id = image->build_id, .crc = &image->debuglink_crc };
	const char *path = image->file->origin.path, *link = image->debuglink;

	if (!link)
		return NULL;
	return find_near(image, "", path, "", link, &wanted)		    ?:
		       find_near(image, "", path, ".debug/", link, &wanted) ?:
		       find_near(image, DEBUG_DIRECTORY, path, "", link, &wanted);
}

struct image *image_debug_file(struct image *image)
{
	if (!image->sought_debug_file && !(image->has_symtab && image->has_debug_info))
		image->debug_file =
			find_by_build_id(image, &(struct wanted){ .build_id = image->build_id }) ?:
				find_by_link(image);
	image->sought_debug_file = true;
	return image->debug_file;
}

/* Calls libdw too if `for_libdw`, since that expands GNU's older kind of compressed section. */
static void expand(struct image *image, bool for_libdw)
{
	enum missing problem = MISSING_TOO_LARGE;

	if (image->was_expanded || !image->dwarf_bytes || !file_begin(image->file))
		return;
	image->was_expanded = true;
	if (image->dwarf_bytes <= MAX_DWARF_BYTES)
		problem = image_expand_dwarf(image);
	if (!problem && for_libdw)
		image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	if (!problem && ((for_libdw && !image->dwarf) || !image_end_strings(image)))
		problem = MISSING_DAMAGED;
	image->dwarf_problem = file_end(image->file) ? problem : MISSING_FILE;
}

bool image_expanded(struct image *image)
{
	expand(image, false);
	return image->was_expanded && !image->dwarf_problem;
}

Dwarf *image_dwarf(struct image *image)
{
	expand(image, true);
	return image->dwarf_problem ? NULL : image->dwarf;
}

/*
 * dwz moves what several files share into a supplement. Unless it is given one, libdw opens
 * whatever path the file names, with no checks, so DWARF that lacks its supplement is not used.
 */
static bool add_supplement(struct image *image, struct image *owner)
{
	struct wanted wanted = { 0 };
	struct image *supplement;
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(owner->dwarf, &name, &id);

	if (size <= 0 || size > BUILD_ID_MAX)
		return size == 0;
	wanted.build_id = build_id_of_bytes(id, (size_t)size);
	supplement = find_by_build_id(image, &wanted);
	if (!supplement && name[0] == '/')
		supplement = find(image, must_strdup(name), &wanted);
	else if (!supplement)
		supplement = find_near(image, "", owner->file->origin.path, "", name, &wanted);
	if (!supplement && image->may_fetch)
		supplement = image_fetch(image->file->files, wanted.build_id.text);
	if (!supplement || !image_dwarf(supplement) ||
	    dwelf_dwarf_gnu_debugaltlink(supplement->dwarf, &name, &id) != 0)
		return false;
	dwarf_setalt(owner->dwarf, supplement->dwarf);
	return true;
}

struct image *image_source_file(struct image *image)
{
	return image->has_debug_info ? image : image_debug_file(image);
}

Dwarf *image_source_dwarf(struct image *image)
{
	struct image *owner = image_source_file(image);

	if (!owner || !image_dwarf(owner))
		return NULL;
	if (!owner->sought_supplement)
		owner->dwarf_is_whole = add_supplement(image, owner);
	owner->sought_supplement = true;
	return owner->dwarf_is_whole ? owner->dwarf : NULL;
}

static bool find_among(struct image *image, const struct strings *paths,
		       const struct wanted *wanted)
{
	vec_for_each(path, paths)
		if (find_under(image, "", 0, *path, wanted))
			return true;
	return false;
}

void image_find_split(struct image *image, const char *directory, const char *name,
		      bool (*visit)(struct image *, void *), void *context)
{
	const struct wanted wanted = { .visit = visit, .context = context };
	const struct search *search = image->file->files->search;
	const char *path = image->file->origin.path;
	const char *prefix = name[0] == '/' ? "" : directory;

	if (find(image, must_format("%s.dwp", path), &wanted) ||
	    (search && find_among(image, &search->packages, &wanted)) ||
	    find_among(image, search_files(search, basename(name)), &wanted) ||
	    ((!*prefix || *prefix == '/') &&
	     find(image, must_format("%s/%s", prefix, name), &wanted)))
		return;
	find_near(image, "", path, "", basename(name), &wanted);
}
