/* The table of DSOs. Each is a path, and the ELF file or JIT map, if any, that was found for it. */
#include "util/symbol/dso.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "util/symbol/dso/go/table.h"
#include "util/symbol/dso/table.h"
#include "util/symbol/search/search.h"

struct dsos *dsos_new(void)
{
	struct dsos *dsos = must_alloc(1, sizeof(*dsos));

	files_init(&dsos->files);
	return dsos;
}

void dsos_set_search(struct dsos *dsos, struct search *search)
{
	dsos->files.search = search;
}

static void free_dso(void *item)
{
	struct dso *dso = item;

	jit_map_free(dso->jit_map);
	free((void *)dso->path);
	free(dso);
}

void dsos_free(struct dsos *dsos)
{
	struct file *file;

	if (!dsos)
		return;
	set_free(&dsos->all, free_dso);
	set_for_each(file, &dsos->files.all)
		image_free(file->image);
	files_free(&dsos->files);
	vec_free(&dsos->jit_maps);
	vec_free(&dsos->spares);
	free(dsos);
}

static bool same_dso(const void *item, const void *key)
{
	const struct dso *a = item, *b = key;

	return a->file == b->file && strcmp(a->path, b->path) == 0 &&
	       strcmp(a->build_id.text, b->build_id.text) == 0 &&
	       memcmp(&a->jit_id, &b->jit_id, sizeof(a->jit_id)) == 0;
}

static struct dso *intern(struct dsos *dsos, const struct dso *key)
{
	uint64_t hash = hash_string((uintptr_t)key->file + key->jit_id.pid, key->path);
	struct dso *dso = set_find(&dsos->all, hash, same_dso, key);

	if (!dso) {
		dso = must_copy(key, sizeof(*key));
		dso->path = must_strdup(key->path);
		set_add(&dsos->all, hash, dso);
	}
	return dso;
}

struct dso *dsos_get(struct dsos *dsos, const struct mapped_file *file)
{
	return intern(dsos, &(struct dso){ .path = file->path,
					   .file = files_get_mapped(&dsos->files, file) });
}

struct dso *dsos_get_build(struct dsos *dsos, const char *path, const char *build_id,
			   const char *copy)
{
	const char *const places[] = { path[0] == '/' ? path : NULL, copy };
	struct dso key = { .path = path, .files = &dsos->files };
	const struct image *found;

	array_for_each(place, places) {
		found = image_with_id(&dsos->files, *place, build_id);
		if (found)
			return intern(dsos, &(struct dso){ .path = path, .file = found->file });
	}
	found = image_search(&dsos->files, build_id);
	key.file = found ? found->file : NULL;
	snprintf(key.build_id.text, sizeof(key.build_id.text), "%s", build_id);
	return intern(dsos, &key);
}

struct dso *dsos_get_program(struct dsos *dsos, int pid, const char *path)
{
	AUTO_FREE char *link = must_format("/proc/%d/exe", pid);

	return intern(dsos, &(struct dso){ .path = path,
					   .file = files_get_path(&dsos->files, link, pid) });
}

struct dso *dsos_vdso(struct dsos *dsos)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct dso key = { .path = "[vdso]" };

	if (dsos->vdso)
		return dsos->vdso;
	/* The kernel maps the whole file, which ends with its section headers. */
	if (header && header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_shnum)
		key.file = files_add_memory(&dsos->files, header,
					    header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
	dsos->vdso = intern(dsos, &key);
	return dsos->vdso;
}

static struct dso *add_jit_map(struct dsos *dsos, int pid, bool may_come_later)
{
	struct jit_map *map = jit_map_open(pid, may_come_later);
	struct dso *dso;

	if (!map)
		return NULL;
	dso = intern(dsos, &(struct dso){ .path = map->path,
					  .jit_id = { map->status.st_dev, map->status.st_ino,
						      (uint64_t)pid } });
	if (dso->jit_map)
		jit_map_free(map);
	else
		dso->jit_map = map;
	vec_drop(&dsos->jit_maps, dso->jit_map);
	vec_push(&dsos->jit_maps, dso->jit_map);
	if (dsos->jit_maps.nr > dsos->files.budget / 4)
		jit_map_close(dso->jit_map);
	return dso;
}

struct dso *dsos_jit_map(struct dsos *dsos, int pid)
{
	return add_jit_map(dsos, pid, false);
}

struct dso *dsos_await_jit_map(struct dsos *dsos, int pid)
{
	return add_jit_map(dsos, pid, true);
}

void dso_add_mapping(struct dso *dso)
{
	if (dso->file) {
		dso->file->nr_mappings++;
		dso->file->is_program = true;
		dso->file->unmapped_since = 0;
	} else if (dso->jit_map) {
		dso->jit_map->nr_users++;
	}
}

void dso_drop_mapping(struct dso *dso)
{
	if (dso->file)
		dso->file->nr_mappings--;
	else if (dso->jit_map)
		dso->jit_map->nr_users--;
}

void dso_will_be_named(struct dso *dso)
{
	if (dso->file)
		dso->file->needed = true;
	else if (dso->jit_map)
		dso->jit_map->has_new_frames = true;
}

const void *dso_contents(const struct dso *dso)
{
	return dso->file ?: (const void *)dso;
}

/* What has been handed out of an image must last, so its file is needed from now on. */
static struct image *needed_image(struct dso *dso)
{
	if (dso->file)
		dso->file->needed = true;
	return image_of(dso->file);
}

const char *dso_path(const struct dso *dso)
{
	return dso->path;
}

const char *dso_build_id(struct dso *dso)
{
	const struct image *image = needed_image(dso);
	const char *id = image ? image->build_id.text : dso->build_id.text;

	return *id ? id : NULL;
}

bool dso_is_jit_map(const struct dso *dso)
{
	return dso->jit_map;
}

bool dso_is_absent_jit_map(const struct dso *dso)
{
	return dso->jit_map && dso->jit_map->is_absent;
}

uint64_t dso_size(const struct dso *dso)
{
	return dso->file ? (uint64_t)dso->file->status.st_size : 0;
}

uint16_t dso_machine(struct dso *dso)
{
	const struct image *image = needed_image(dso);

	return image ? image->machine : EM_NONE;
}

uint64_t dso_entry(struct dso *dso)
{
	const struct image *image = needed_image(dso);

	return image ? image->entry : 0;
}

/* One that stands in for its program has the program's segments, but at other offsets. */
static bool is_debug_file(const struct dso *dso, const struct image *image)
{
	return dso->build_id.text[0] && !image->has_code;
}

bool dso_address_of_offset(struct dso *dso, uint64_t offset, uint64_t *address)
{
	const struct image *image = needed_image(dso);
	const GElf_Phdr *best = NULL;

	if (dso->jit_map) {
		*address = offset;
		return true;
	}
	if (!image || is_debug_file(dso, image))
		return false;
	/* Two segments can load the same bytes, and only an executable one runs them. */
	vec_for_each(segment, &image->segments)
		if (offset - segment->p_offset < segment->p_filesz &&
		    (!best || (segment->p_flags & ~best->p_flags & PF_X)))
			best = segment;
	if (best)
		*address = best->p_vaddr + (offset - best->p_offset);
	return best;
}

bool dso_code_in(struct dso *dso, uint64_t *offset, uint64_t size, uint64_t *address)
{
	const struct image *image = needed_image(dso);
	uint64_t from = *offset, most = 0;

	if (!image || is_debug_file(dso, image))
		return false;
	vec_for_each(segment, &image->segments) {
		uint64_t start = MAX(from, segment->p_offset),
			 end = MIN(from + size, segment->p_offset + segment->p_filesz);

		if (!(segment->p_flags & PF_X) || start >= end || end - start <= most)
			continue;
		most = end - start;
		*offset = start + most / 2;
		*address = segment->p_vaddr + (*offset - segment->p_offset);
	}
	return most;
}

bool dso_address_of_page(struct dso *dso, uint64_t offset, size_t number, uint64_t *address)
{
	const struct image *image = needed_image(dso);

	if (!image)
		return false;
	vec_for_each(segment, &image->segments) {
		uint64_t slack = segment->p_offset % (uint64_t)getpagesize();

		if (offset + slack - segment->p_offset < segment->p_filesz + slack && !number--) {
			*address = segment->p_vaddr + (offset - segment->p_offset);
			return true;
		}
	}
	return false;
}

struct code_segment dso_code_after(struct dso *dso, uint64_t address)
{
	const struct image *image = needed_image(dso);

	if (image)
		vec_for_each(segment, &image->segments)
			if (segment->p_flags & PF_X &&
			    segment->p_vaddr + segment->p_filesz > address)
				return (struct code_segment){ segment->p_vaddr, segment->p_offset,
							      segment->p_filesz };
	return (struct code_segment){ 0 };
}

bool dso_has_address(struct dso *dso, uint64_t address)
{
	const struct image *image = needed_image(dso);

	if (!image)
		return false;
	vec_for_each(segment, &image->segments)
		if (address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

bool dso_read(struct dso *dso, uint64_t address, void *bytes, size_t size)
{
	struct image *image = needed_image(dso);

	return image && image_read(image, address, bytes, size);
}

struct dso_symbol dso_function_at(struct dso *dso, uint64_t address)
{
	struct image *image = needed_image(dso);

	if (dso->jit_map)
		return jit_map_function_at(dso->jit_map, address);
	return image ? image_function_at(image, address) : (struct dso_symbol){ 0 };
}

struct dso_symbol dso_variable_at(struct dso *dso, uint64_t address)
{
	struct image *image = needed_image(dso);

	return image ? image_variable_at(image, address) : (struct dso_symbol){ 0 };
}

struct dso_symbol dso_symbol_named(struct dso *dso, const char *name)
{
	struct image *image = needed_image(dso);

	return image ? image_symbol_named(image, name) : (struct dso_symbol){ 0 };
}

struct dso_words dso_words_around(struct dso *dso, uint64_t address)
{
	struct image *image = needed_image(dso);

	return image ? image_words_around(image, address) : (struct dso_words){ 0 };
}

enum missing dso_problem(struct dso *dso)
{
	const struct image *image = needed_image(dso);

	if (dso->jit_map)
		return MISSING_NONE;
	return image && is_debug_file(dso, image) ? MISSING_FILE : image_problem(dso->file);
}

enum missing dso_why_no_name(struct dso *dso)
{
	struct image *image = needed_image(dso);

	if (dso->jit_map)
		return MISSING_JIT_MAP;
	return image ? image_why_no_name(image) : image_problem(dso->file);
}

bool dso_fetch_debug_file(struct dso *dso)
{
	struct image *image = needed_image(dso), *fetched = NULL;
	const struct image *source;

	if (!dso->file && dso->files) {
		fetched = image_fetch(dso->files, dso->build_id.text);
		dso->file = fetched ? fetched->file : NULL;
		if (fetched)
			fetched->may_fetch = true;
		return fetched;
	}
	if (!image || image->may_fetch || !search_asks_servers(image->file->files->search))
		return false;
	image->may_fetch = true;
	source = image_source_file(image);
	if (!source || !source->has_debug_info)
		fetched = image_fetch(image->file->files, image->build_id.text);
	if (fetched) {
		image->debug_file = fetched;
		image_read_symbols_again(image);
	}
	image_read_lines_again(image);
	return true;
}

void dso_for_each_function(struct dso *dso, void (*visit)(struct dso_symbol, void *), void *context)
{
	struct image *image = needed_image(dso);

	if (dso->jit_map)
		jit_map_for_each_function(dso->jit_map, visit, context);
	else if (image)
		image_for_each_function(image, visit, context);
}

uint64_t dso_function_start(struct dso *dso, uint64_t address)
{
	struct dso_symbol function = dso_function_at(dso, address);
	struct image *image = needed_image(dso);

	return function.name || !image ? function.address : image_frame_start(image, address);
}

Dwarf_Frame *dso_frame_at(struct dso *dso, uint64_t address)
{
	struct image *image = needed_image(dso);

	return image ? image_frame_at(image, address) : NULL;
}

struct go_frame dso_go_frame_at(struct dso *dso, uint64_t address)
{
	struct image *image = needed_image(dso);

	return image ? go_frame_at(image, address) : (struct go_frame){ 0 };
}

size_t dso_source_lines(struct dso *dso, uint64_t address,
			struct source_line lines[MAX_SOURCE_LINES])
{
	struct image *image = needed_image(dso);

	if (!image)
		return 0;
	return go_source_lines(image, address, lines) ?: image_source_lines(image, address, lines);
}

enum missing dso_why_no_lines(struct dso *dso, uint64_t address, size_t nr)
{
	struct image *image = needed_image(dso);

	if (!image || (nr && go_symbol_at(image, address).name))
		return MISSING_NONE;
	return image_why_no_lines(image, address, nr);
}
