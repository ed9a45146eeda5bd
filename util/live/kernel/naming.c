#include "util/live/kernel/naming.h"

#include <string.h>

#include "util/base/text.h"
#include "util/live/kernel/regions.h"
#include "util/live/kernel/slabs.h"
#include "util/probe/features.h"

static const struct {
	const char *type;
	const char *member; /* of task_struct */
} homes[NR_HOMES] = {
	[HOME_TASK] = { "task_struct", NULL },
	[HOME_MM] = { "mm_struct", "mm" },
	[HOME_FILES] = { "files_struct", "files" },
	[HOME_SIGHAND] = { "sighand_struct", "sighand" },
	[HOME_SIGNAL] = { "signal_struct", "signal" },
	[HOME_FS] = { "fs_struct", "fs" },
};

static bool read_cache(void *context, uint64_t address, uint32_t check, struct slab_cache *cache)
{
	struct live_naming *naming = context;

	if (!slabs_read_cache(&naming->peeker, address, check, cache))
		return false;
	if (slab_cache_is_kmalloc(cache) && !naming->smallest_kmalloc)
		naming->smallest_kmalloc = slabs_smallest_kmalloc(&naming->peeker, naming->task);
	cache->smallest_kmalloc = naming->smallest_kmalloc;
	return true;
}

static void find_home_types(struct live_naming *naming)
{
	const struct peeker *peeker = &naming->peeker;
	uint32_t *sizes = peeker->probe->layout->home_sizes;

	for (enum home home = HOME_TASK; home < HOME_PAGE; home++) {
		naming->places.homes[home].type_id = peek_struct_id(peeker, homes[home].type);
		sizes[home] = peek_struct_size(peeker, homes[home].type);
	}
	/* Less of its last member may be allocated than BTF says, and other objects follow. */
	peek_offset(peeker, "task_struct", "thread", &sizes[HOME_TASK]);
	naming->places.homes[HOME_PAGE].type_id = feature_page_table_type(peeker);
}

/* For -L &CACHE, since the probe does not look these objects up. */
static void find_home_caches(struct live_naming *naming)
{
	for (enum home home = HOME_TASK; home < HOME_PAGE; home++) {
		uint64_t object = naming->task;

		if (homes[home].member)
			object = peek_member(&naming->peeker, object, "task_struct",
					     homes[home].member);
		if (!slabs_cache_of(&naming->peeker, object, &naming->places.homes[home].cache))
			log_verbose("the slab cache of %s is not known", homes[home].type);
	}
}

/* Whether the item is `&CACHE`, or `CACHE+0x28` as printed. */
static bool names_a_cache(const struct live_naming *naming, const char *item)
{
	uint64_t offset;
	AUTO_FREE char *cache = filter_lock_base(item, &offset);

	if (*item == '&')
		return slabs_have_cache(&naming->peeker, naming->task, item + 1);
	if (strcmp(cache, item) == 0)
		return false;
	if (text_starts_with(cache, "merged-")) {
		const char *size = cache + strlen("merged-");

		return *size && !size[strspn(size, "0123456789")];
	}
	return slabs_have_cache(&naming->peeker, naming->task, cache);
}

/* Whether the item is `global@FUNCTION` or `heap@FUNCTION`. A compiler may have added a suffix. */
static bool names_a_taker(const struct ksyms *ksyms, const char *item)
{
	const char *function = strchr(item, '@');

	if (!text_starts_with(item, "global@") && !text_starts_with(item, "heap@"))
		return false;
	vec_for_each(symbol, &ksyms->symbols)
		if (text_starts_with(symbol->name, function + 1) &&
		    strchr(".", symbol->name[strlen(function + 1)]))
			return true;
	return false;
}

static enum status check_filter(struct live_naming *naming, const struct ksyms *ksyms,
				const char *item)
{
	struct numbers addresses = { 0 };
	bool global = request_resolve_lock(item, ksyms, &addresses);

	vec_free(&addresses);
	if (global || strcmp(item, NAME_UNNAMED) == 0 || names_a_cache(naming, item) ||
	    names_a_taker(ksyms, item) ||
	    lock_names_have_member(naming->names, filter_lock_name(item)))
		return STATUS_OK;
	if (*item == '&' && naming->slab_problem)
		return fail_cannot("-L %s needs slab caches, and %s", item, naming->slab_problem);
	if (*item == '&')
		return fail_usage(
			"unknown slab cache '%s': /proc/slabinfo lists them, and a merged one has only the name there",
			item + 1);
	return fail_usage(
		"unknown lock '%s': give -L an address or a name from -a addr (global locks have their own names only with CONFIG_KALLSYMS_ALL or --vmlinux)",
		item);
}

enum status live_naming_start(struct live_naming *naming, const struct request *request,
			      struct probe *probe, const struct ksyms *ksyms)
{
	struct peeker *peeker = &naming->peeker;
	struct lock_places *places = &naming->places;
	enum status status;

	if (!probe_notes_origins(&probe->config))
		return STATUS_OK;
	status = peek_open(peeker, probe);
	if (status)
		return status;
	*places = (struct lock_places){ .btf = peeker->btf,
					.module_directory = "/sys/kernel/btf",
					.read_cache = read_cache,
					.context = naming };
	naming->names = lock_names_new(ksyms, places);
	naming->task = probe->control->own_task;
	find_home_types(naming);
	naming->has_percpu = regions_add_percpu(peeker, naming->task, places);
	naming->has_nodes = regions_add_nodes(peeker, naming->task, ksyms, places);
	naming->slab_problem = slabs_calibrate(peeker, naming->task);
	places->finds_slabs = !naming->slab_problem;
	probe->layout->globals_need_callers = !ksyms_empty(ksyms) && !ksyms->has_variables;
	if (naming->slab_problem)
		log_verbose("locks in slab objects have no names: %s", naming->slab_problem);
	else
		find_home_caches(naming);

	/* Any name may be a user lock's. */
	if (request->locks == LOCKS_KERNEL)
		vec_for_each(item, &request->filters.locks)
			status = status ?: check_filter(naming, ksyms, *item);
	return status;
}

void live_naming_free(struct live_naming *naming)
{
	lock_names_free(naming->names);
	vec_free(&naming->places.regions);
	peek_close(&naming->peeker);
}
