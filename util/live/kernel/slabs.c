#include "util/live/kernel/slabs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/probe/features.h"

/*
 * KASLR moves the direct map, and the array of struct page with it, by multiples of a huge page.
 * The smallest such step is this one, with pages of 64 KiB.
 */
#define PLACEMENT	   (UINT64_C(512) << 20)
#define ZONEINFO_MAX_BYTES (256U << 20)
#define MAX_CACHES	   65536

/* An object of lockstat's own, which a right guess at the layout must find in a slab. */
struct witness {
	uint64_t address;
	uint32_t size;
};

static bool read_name(const struct peeker *peeker, uint64_t address, char name[CACHE_NAME_SIZE])
{
	for (size_t i = 0; i < CACHE_NAME_SIZE; i++) {
		if (!probe_peek(peeker->probe, address + i, &name[i], 1))
			return false;
		if (!name[i])
			return i;
	}
	return false;
}

bool slabs_read_cache(const struct peeker *peeker, uint64_t address, uint32_t check,
		      struct slab_cache *cache)
{
	const struct memory_layout *layout = peeker->probe->layout;
	uint64_t name = peek_word(peeker, address + layout->cache_name);
	struct slab_cache found = { 0 };
	uint32_t size;

	if (!read_name(peeker, name, found.name) ||
	    !probe_peek(peeker->probe, peek_address(peeker, address, "kmem_cache", "object_size"),
			&found.object_size, sizeof(found.object_size)) ||
	    !probe_peek(peeker->probe, address + layout->cache_size, &size, sizeof(size)) ||
	    origin_check(name, peek_word(peeker, name), size) != check)
		return false;
	*cache = found;
	return true;
}

bool slabs_cache_of(const struct peeker *peeker, uint64_t object, struct slab_cache *cache)
{
	struct lock_origin origin = probe_locate(peeker->probe, object, 0).origin;

	return origin.home && !(origin.offset & ORIGIN_OFFSET_MASK) &&
	       slabs_read_cache(peeker, origin.home, origin.offset & ORIGIN_CHECK_MASK, cache);
}

/* A walk round the list of caches. Its head is among them, and is no cache, but has no name either.
 */
struct cache_walk {
	const struct peeker *peeker;
	uint64_t first, cache;
	uint32_t list, steps;
};

static struct cache_walk start_walk(const struct peeker *peeker, uint64_t object)
{
	struct cache_walk walk = { .peeker = peeker };

	if (peek_offset(peeker, "kmem_cache", "list", &walk.list))
		walk.first = walk.cache = probe_locate(peeker->probe, object, 0).origin.home;
	return walk;
}

static void step_walk(struct cache_walk *walk)
{
	uint64_t next = peek_word(walk->peeker, walk->cache + walk->list);

	walk->cache = next && next - walk->list != walk->first && ++walk->steps < MAX_CACHES ?
			      next - walk->list :
			      0;
}

static bool name_in_walk(const struct cache_walk *walk, char name[CACHE_NAME_SIZE])
{
	const struct peeker *peeker = walk->peeker;

	return read_name(peeker, peek_word(peeker, walk->cache + peeker->probe->layout->cache_name),
			 name);
}

bool slabs_have_cache(const struct peeker *peeker, uint64_t object, const char *name)
{
	char found[CACHE_NAME_SIZE];

	for (struct cache_walk walk = start_walk(peeker, object); walk.cache; step_walk(&walk))
		if (name_in_walk(&walk, found) && strcmp(found, name) == 0)
			return true;
	return false;
}

uint32_t slabs_smallest_kmalloc(const struct peeker *peeker, uint64_t object)
{
	uint32_t smallest = 0, offset;
	struct slab_cache cache;

	if (!peek_offset(peeker, "kmem_cache", "object_size", &offset))
		return 0;
	for (struct cache_walk walk = start_walk(peeker, object); walk.cache; step_walk(&walk))
		if (probe_peek(peeker->probe, walk.cache + offset, &cache.object_size,
			       sizeof(cache.object_size)) &&
		    (!smallest || cache.object_size < smallest) &&
		    name_in_walk(&walk, cache.name) && slab_cache_is_kmalloc(&cache))
			smallest = cache.object_size;
	return smallest;
}

static bool find_offsets(const struct peeker *peeker, struct memory_layout *layout)
{
	layout->page_struct_size = peek_struct_size(peeker, "page");
	return layout->page_struct_size && feature_slab_pages(peeker, layout) &&
	       peek_offset(peeker, "slab", "slab_cache", &layout->slab_cache) &&
	       peek_offset(peeker, "slab", "objects", &layout->slab_objects) &&
	       peek_offset(peeker, "kmem_cache", "size", &layout->cache_size) &&
	       peek_offset(peeker, "kmem_cache", "red_left_pad", &layout->cache_left_pad) &&
	       peek_offset(peeker, "kmem_cache", "refcount", &layout->cache_refcount) &&
	       peek_offset(peeker, "kmem_cache", "name", &layout->cache_name);
}

/* How many page frames the zones span, counted from a multiple of `step`. */
static uint64_t count_frames(uint64_t step)
{
	AUTO_FREE char *text = file_read("/proc/zoneinfo", ZONEINFO_MAX_BYTES, NULL);
	uint64_t spanned = 0, first = UINT64_MAX, end = 0;

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		const char *word;

		line += strspn(line, " ");
		word = strsep(&line, " ");
		if (line && strcmp(word, "spanned") == 0)
			spanned = strtoull(line, NULL, 10);
		if (line && strcmp(word, "start_pfn:") == 0) {
			uint64_t start = strtoull(line, NULL, 10);

			first = MIN(first, start - start % step);
			end = MAX(end, start + spanned);
		}
	}
	return end > first ? end - first : 0;
}

/* The address of some struct page: that of a pipe's first buffer. */
static uint64_t find_any_page(const struct peeker *peeker, uint64_t task)
{
	uint64_t at, page = 0;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return 0;
	if (write(ends[1], "", 1) == 1) {
		at = peek_member(peeker, task, "task_struct", "files");
		at = peek_member(peeker, at, "files_struct", "fdt");
		at = peek_member(peeker, at, "fdtable", "fd");
		at = at ? peek_word(peeker, at + (size_t)ends[0] * sizeof(uint64_t)) : 0;
		at = peek_member(peeker, at, "file", "private_data");
		at = peek_member(peeker, at, "pipe_inode_info", "bufs");
		page = peek_member(peeker, at, "pipe_buffer", "page");
	}
	close(ends[0]);
	close(ends[1]);
	return page;
}

/* The array starts at the lowest multiple of `step` in reach of one of its pages that is mapped. */
static uint64_t find_first_page(const struct peeker *peeker, uint64_t page, uint64_t size,
				uint64_t step)
{
	uint64_t last = page - page % step, word;

	for (uint64_t start = last - size / step * step; start < last; start += step)
		if (probe_peek(peeker->probe, start, &word, sizeof(word)))
			return start;
	return last;
}

static bool witnesses_agree(const struct peeker *peeker, const struct witness *witnesses, size_t nr)
{
	struct slab_cache cache;

	for (size_t i = 0; i < nr; i++)
		if (!slabs_cache_of(peeker, witnesses[i].address, &cache) ||
		    cache.object_size < witnesses[i].size)
			return false;
	return true;
}

/* Every guess reads only the array of struct page, and the caches that real slabs point to. */
static bool find_direct_map(const struct peeker *peeker, uint64_t task, uint64_t size)
{
	struct memory_layout *layout = peeker->probe->layout;
	const struct witness witnesses[] = {
		{ task, layout->home_sizes[HOME_TASK] },
		{ peek_member(peeker, task, "task_struct", "mm"), layout->home_sizes[HOME_MM] },
		{ peek_member(peeker, task, "task_struct", "sighand"),
		  layout->home_sizes[HOME_SIGHAND] },
	};
	uint64_t found = 0, matches = 0;

	layout->direct_size = size;
	for (uint64_t below = task % PLACEMENT; below < size; below += PLACEMENT) {
		layout->direct_start = task - below;
		if (witnesses_agree(peeker, witnesses, ARRAY_SIZE(witnesses))) {
			found = layout->direct_start;
			matches++;
		}
	}
	layout->direct_start = found;
	return matches == 1;
}

const char *slabs_calibrate(const struct peeker *peeker, uint64_t task)
{
	struct memory_layout *layout = peeker->probe->layout;
	uint64_t page, step, frames;

	if (!find_offsets(peeker, layout))
		return "this kernel's slab allocator is not one that lockstat knows";
	step = PLACEMENT >> peeker->probe->config.page_shift;
	frames = count_frames(step);
	if (!frames)
		return "/proc/zoneinfo cannot be read";
	page = find_any_page(peeker, task);
	layout->pages_size = frames * layout->page_struct_size;
	if (page)
		layout->pages_start = find_first_page(peeker, page, layout->pages_size,
						      step * layout->page_struct_size);
	if (page && find_direct_map(peeker, task, frames << peeker->probe->config.page_shift))
		return NULL;
	layout->direct_size = layout->pages_size = 0;
	return "this kernel's memory is not laid out as lockstat expects";
}
