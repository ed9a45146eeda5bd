#include "util/symbol/lock/names.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/symbol/kernel_stack.h"
#include "util/symbol/lock/facts.h"

/* The cache of callers then starts afresh, so that a long run does not grow without end. */
#define MAX_CALLERS 65536

/* The function that chose a lock. */
struct caller {
	char *function; /* without a compiler's suffix; NULL if it is not known */
	uint32_t table; /* the type that it locks in a table of them, or 0 */
};

/* One place in one kind of object, and what has been worked out about it. */
struct site {
	struct slab_cache cache;
	struct lock_members members;
	const char *name; /* whoever takes the lock */
	char *fallback;
	char *candidates;
	struct set by_caller; /* the name that a function vouches for, or else the fallback */
};

struct lock_names {
	const struct ksyms *ksyms;
	const struct lock_places *places;
	struct catalog *catalog; /* made when it is first needed, since that takes a while */
	struct set sites;
	struct set globals;
	struct set callers; /* by stack */
	size_t nr_symbols;  /* when those were found */
};

struct lock_names *lock_names_new(const struct ksyms *ksyms, const struct lock_places *places)
{
	return must_copy(&(struct lock_names){ .ksyms = ksyms, .places = places },
			 sizeof(struct lock_names));
}

static void free_site(void *item)
{
	struct site *site = item;

	set_free(&site->by_caller, NULL);
	lock_members_free(&site->members);
	free(site->fallback);
	free(site->candidates);
	free(site);
}

static void free_caller(void *item)
{
	free(((struct caller *)item)->function);
	free(item);
}

void lock_names_free(struct lock_names *names)
{
	if (!names)
		return;
	set_free(&names->sites, free_site);
	set_free(&names->globals, free);
	set_free(&names->callers, free_caller);
	catalog_free(names->catalog);
	free(names);
}

static const struct catalog *catalog_of(struct lock_names *names)
{
	if (!names->catalog)
		names->catalog = catalog_new(names->places->btf, names->places->module_directory);
	return names->catalog;
}

/* Returns whether the site is new, and so is for the caller to fill in. */
static bool find_site(struct lock_names *names, uint64_t home, uint64_t offset, enum lock_type type,
		      struct site **site)
{
	uint64_t hash = hash_number(hash_number(hash_number(0, home), offset), type);

	return set_claim(&names->sites, hash, *site);
}

static const char *name_in_type(struct lock_names *names, uint32_t id, uint64_t offset,
				enum lock_type type)
{
	struct site *site;

	if (find_site(names, id, offset, type, &site)) {
		lock_members_at(names->places->btf, id, offset, type, &site->members);
		site->name = objects_only_name(&site->members);
	}
	return site->name;
}

static int compare_members(const void *left, const void *right)
{
	const struct lock_member *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void describe_slab_site(struct lock_names *names, const struct lock_evidence *evidence,
			       struct site *site)
{
	const struct lock_places *places = names->places;
	uint32_t offset = evidence->offset & ORIGIN_OFFSET_MASK;
	struct slab_cache *cache = &site->cache;

	if (!places->read_cache(places->context, evidence->home,
				evidence->offset & ORIGIN_CHECK_MASK, cache))
		return;
	cache->shared = evidence->offset & ORIGIN_SHARED;
	objects_candidates(catalog_of(names), cache, offset, evidence->type, &site->members);
	vec_sort(&site->members, compare_members);
	vec_for_each(member, &site->members)
		if (member == site->members.items || compare_members(member - 1, member))
			text_append(&site->candidates, ", ", member->name);
	if (!cache->shared)
		site->name = objects_name_by_cache(&site->members, cache->name);
	/* A merged cache keeps the name of whichever was made first, which would mislead. */
	if (cache->shared && !slab_cache_is_kmalloc(cache))
		site->fallback = must_format("merged-%u+0x%x", cache->object_size, offset);
	else
		site->fallback = must_format("%s+0x%x", cache->name, offset);
}

static char *find_caller(const struct ksyms *ksyms, const struct lock_evidence *evidence)
{
	size_t i = kernel_stack_skip_internal(ksyms, evidence->frames, evidence->nr_frames,
					      evidence->starts_in_lock);
	size_t past = kernel_stack_skip_sleeping(ksyms, evidence->frames, evidence->nr_frames, i,
						 evidence->type);

	/* The stack has ended in the wait for a grace period, short of the lock's own function. */
	if (evidence->type == LOCK_PERCPU_WRITE && past == i && i &&
	    text_compare(kernel_frame_at(ksyms, evidence->frames, i - 1).function,
			 "percpu_down_write"))
		return NULL;
	for (i = past; i < evidence->nr_frames; i++) {
		const char *symbol = kernel_frame_at(ksyms, evidence->frames, i).function;

		if (!symbol || !fact_is_lock_helper(symbol))
			return symbol ? must(strndup(symbol, strcspn(symbol, "."))) : NULL;
	}
	return NULL;
}

/* Finding one takes microseconds, and many locks share a stack. It lasts until the next call. */
static const struct caller *caller_of(struct lock_names *names,
				      const struct lock_evidence *evidence)
{
	uint64_t hash = hash_bytes(evidence->type, evidence->frames,
				   evidence->nr_frames * sizeof(uint64_t));
	struct caller *caller;
	const char *element;

	/* A module that has come since can give an address a name, or take one away. */
	if (names->nr_symbols != names->ksyms->symbols.nr || names->callers.nr == MAX_CALLERS)
		set_free(&names->callers, free_caller);
	names->nr_symbols = names->ksyms->symbols.nr;
	if (!set_claim(&names->callers, hash, caller))
		return caller;
	caller->function = find_caller(names->ksyms, evidence);
	element = caller->function ? fact_table_locked_by(caller->function) : NULL;
	if (element && names->places) {
		int id = btf__find_by_name_kind(names->places->btf, element, BTF_KIND_STRUCT);

		caller->table = (uint32_t)MAX(id, 0);
	}
	return caller;
}

/* A table starts at a multiple of its elements' size, if that is a power of two. */
static const char *name_in_table(struct lock_names *names, uint32_t id, uint64_t place,
				 enum lock_type type)
{
	uint32_t size = btf__type_by_id(names->places->btf, id)->size;

	return size && !(size & (size - 1)) ? name_in_type(names, id, place % size, type) : NULL;
}

static const char *name_by_caller(struct lock_names *names, const struct lock_evidence *evidence,
				  struct site *site)
{
	const struct caller *caller = caller_of(names, evidence);
	uint64_t hash = hash_string(0, caller->function);
	const char *name = set_find(&site->by_caller, hash, NULL, NULL);

	if (!name && caller->function) {
		name = objects_name_by_caller(&site->members, catalog_of(names), caller->function);
		if (!name && slab_cache_is_kmalloc(&site->cache))
			name = name_in_table(names, caller->table,
					     evidence->offset & ORIGIN_OFFSET_MASK, evidence->type);
		set_add(&site->by_caller, hash, (void *)(name ?: site->fallback));
	}
	return name ?: site->fallback;
}

static struct lock_name name_in_slab(struct lock_names *names, const struct lock_evidence *evidence)
{
	struct site *site;
	const char *text;

	if (find_site(names, evidence->home, evidence->offset, evidence->type, &site))
		describe_slab_site(names, evidence, site);
	if (!site->fallback)
		return (struct lock_name){ 0 };
	text = site->name ?: name_by_caller(names, evidence, site);
	return (struct lock_name){ text, site->cache.name,
				   text == site->fallback ? site->candidates : NULL };
}

static const char *name_of_global(struct lock_names *names, uint64_t address)
{
	const struct ksym *symbol = ksyms_variable_around(names->ksyms, address);

	if (!symbol || symbol->start == address)
		return symbol ? symbol->name : NULL;
	return set_keep_text(&names->globals,
			     must_format("%s+0x%" PRIx64, symbol->name, address - symbol->start));
}

static const char *name_by_address(struct lock_names *names, const struct lock_evidence *evidence)
{
	if (!names->places)
		return name_of_global(names, evidence->address);
	vec_for_each(region, &names->places->regions)
		if (evidence->address - region->start < region->size)
			return name_in_type(names, region->type_id,
					    evidence->address - region->start, evidence->type);
	return name_of_global(names, evidence->address) ?:
		       name_in_table(names, caller_of(names, evidence)->table, evidence->address,
				     evidence->type);
}

/* The locks whose type says which member they are. */
static const char *const by_type[NR_LOCK_TYPES] = {
	[LOCK_SOCKET] = "sock.sk_lock",
	[LOCK_FOLIO] = "folio.flags",
	[LOCK_BIT] = "buffer_head.b_state",
	[LOCK_VMA] = "vm_area_struct.vm_refcnt",
};

struct lock_name lock_names_find(struct lock_names *names, const struct lock_evidence *evidence)
{
	const struct lock_places *places = names->places;
	uint64_t home = evidence->home;

	if (home == HOME_TYPE)
		return (struct lock_name){ .text = by_type[evidence->type] };
	if (!places || home == HOME_UNKNOWN)
		return (struct lock_name){ .text = name_by_address(names, evidence) };
	if (home >= NR_HOMES)
		return name_in_slab(names, evidence);
	return (struct lock_name){
		.text = name_in_type(names, places->homes[home].type_id, evidence->offset,
				     evidence->type),
		.cache = *places->homes[home].cache.name ? places->homes[home].cache.name : NULL,
	};
}

/* Without its origin, any other address may have been several slab objects' in turn. */
const char *lock_names_taker(struct lock_names *names, const struct lock_evidence *evidence)
{
	if (evidence->home != HOME_UNKNOWN || !evidence->nr_frames ||
	    !(ksyms_is_near_image(names->ksyms, evidence->address) ||
	      (names->places && names->places->finds_slabs)) ||
	    name_by_address(names, evidence))
		return NULL;
	return caller_of(names, evidence)->function;
}

bool lock_names_have_member(struct lock_names *names, const char *name)
{
	size_t length = strcspn(name, ".");
	const struct btf *btf = names->places->btf;
	int percpu = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);

	array_for_each(known, by_type)
		if (text_compare(*known, name) == 0)
			return true;
	vec_for_each(item, &catalog_of(names)->structs)
		if (name[length] && strncmp(item->name, name, length) == 0 && !item->name[length] &&
		    lock_member_exists(item->btf, item->id, name))
			return true;
	return percpu > 0 && lock_variable_exists(btf, (uint32_t)percpu, name);
}
