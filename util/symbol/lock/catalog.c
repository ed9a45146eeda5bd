#include "util/symbol/lock/catalog.h"

#include <dirent.h>
#include <string.h>

static void add_types(struct catalog *catalog, const struct btf *btf, uint32_t first)
{
	for (uint32_t id = first; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		struct catalog_item item = { btf__name_by_offset(btf, type->name_off), btf, id,
					     type->size };

		if (!item.name || !*item.name)
			continue;
		if (btf_is_struct(type))
			vec_push(&catalog->structs, item);
		else if (btf_is_func(type))
			vec_push(&catalog->functions, item);
	}
}

/* A module whose types cannot be read only leaves its locks without names. */
static void add_modules(struct catalog *catalog, struct btf *kernel, const char *path)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *file; (file = readdir(directory));) {
		AUTO_FREE char *name = must_format("%s/%s", path, file->d_name);
		struct btf *btf;

		if (file->d_name[0] == '.' || strcmp(file->d_name, "vmlinux") == 0)
			continue;
		btf = btf__parse_raw_split(name, kernel);
		if (!btf)
			continue;
		vec_push(&catalog->modules, btf);
		add_types(catalog, btf, btf__type_cnt(kernel));
	}
	closedir(directory);
}

struct catalog *catalog_new(struct btf *kernel, const char *module_directory)
{
	struct catalog *catalog = must_alloc(1, sizeof(*catalog));

	add_types(catalog, kernel, 1);
	if (module_directory)
		add_modules(catalog, kernel, module_directory);
	vec_for_each(function, &catalog->functions) {
		uint64_t hash = hash_string(0, function->name);
		struct catalog_item *namesake =
			set_find(&catalog->functions_by_name, hash, set_same_name, function->name);

		if (namesake)
			namesake->id = 0;
		else
			set_add(&catalog->functions_by_name, hash, function);
	}
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	set_free(&catalog->functions_by_name, NULL);
	vec_free(&catalog->functions);
	vec_free(&catalog->structs);
	vec_for_each(module, &catalog->modules)
		btf__free(*module);
	vec_free(&catalog->modules);
	free(catalog);
}

/* Without typedefs and qualifiers. NULL for void. */
static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	int plain = btf__resolve_type(btf, id);

	return plain > 0 ? btf__type_by_id(btf, (uint32_t)plain) : NULL;
}

size_t catalog_parameters(const struct catalog *catalog, const char *function,
			  const char *structs[MAX_PARAMETERS])
{
	const struct catalog_item *item = set_find(
		&catalog->functions_by_name, hash_string(0, function), set_same_name, function);
	const struct btf_type *prototype;
	size_t nr = 0;

	if (!item || !item->id)
		return 0;
	prototype = plain_type(item->btf, btf__type_by_id(item->btf, item->id)->type);
	for (uint32_t i = 0; prototype && i < btf_vlen(prototype) && nr < MAX_PARAMETERS; i++) {
		const struct btf_type *type = plain_type(item->btf, btf_params(prototype)[i].type);

		type = type && btf_is_ptr(type) ? plain_type(item->btf, type->type) : NULL;
		if (type && (btf_is_struct(type) || btf_is_fwd(type)))
			structs[nr++] = btf__name_by_offset(item->btf, type->name_off) ?: "";
	}
	return nr;
}
